"""Real processes: killed, resumed, and joined by `jax.distributed` on the loopback interface."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
import xarray as xr

import jaxteach
from tests.helpers import ROOT

# A process given a last argument stalls once it has saved a chunk, so that it dies in mid-run.
SCRIPT = """
import pathlib, sys, time
import jax
from jaxteach.cli.common import start_jax

start_jax(1)
out, port, rank, *stall = sys.argv[1:]
if port:
    address = f"127.0.0.1:{port}"
    jax.distributed.initialize(
        address, 2, int(rank), cluster_detection_method="deactivate",
        coordinator_bind_address=address, heartbeat_timeout_seconds=10,
    )
import jaxteach

calls = []
def progress(done, total):
    calls.append(done)
    if stall and done and len(calls) < 3:
        time.sleep(1.1)
    elif stall and done:
        pathlib.Path(stall[0]).touch()
        time.sleep(600)

scenario = jaxteach.make_scenario(jaxteach.load_problem("examples/fractions.json"), [0.8, 0.2])
teacher = jaxteach.RandomTeacher()
results = jaxteach.sweep(scenario, teacher, seeds=30_001, out=out, progress=progress)
print(results.episodes_resumed, float(results.cost.sum()))
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def started(out, count, marker=None):
    port = free_port() if count > 1 else ""
    commands = [[sys.executable, "-c", SCRIPT, out, port, str(rank)] for rank in range(count)]
    commands[-1] += [marker] if marker else []
    return running(commands, [os.environ] * count)


@contextmanager
def running(commands, environments):
    processes = [
        subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True)
        for command, environment in zip(commands, environments, strict=True)
    ]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.communicate()


@pytest.mark.optimised
@pytest.mark.parametrize("count", [1, 2])
def test_a_killed_job_resumes_to_the_same_answer(tmp_path, count):
    out, marker = tmp_path / "out", tmp_path / "stalled"
    with started(out, count, marker) as processes:
        deadline = time.monotonic() + 300
        while not marker.exists():
            assert processes[-1].poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.05)
        processes[-1].kill()
    assert not (out / "results.nc").exists()

    with started(out, count) as processes:
        reports = [process.communicate(timeout=300)[0].split()[-2:] for process in processes]
        assert [process.returncode for process in processes] == [0] * count
    scenario = jaxteach.make_scenario(
        jaxteach.load_problem(ROOT / "examples/fractions.json"), [0.8, 0.2]
    )
    expected = jaxteach.sweep(scenario, jaxteach.RandomTeacher(), seeds=30_001)
    xr.testing.assert_equal(jaxteach.load_results(out), expected)
    assert 0 < int(reports[-1][0]) < expected.cost.size
    assert all(float(total) == expected.cost.sum() for _, total in reports)


@pytest.mark.smoke
def test_run_distributed_finds_its_peers_as_under_slurm(tmp_path):
    path, address = tmp_path / "experiment.toml", f"127.0.0.1:{free_port()}"
    path.write_text(
        f'problem.file = "{ROOT.as_posix()}/examples/fractions.json"\n'
        'learner.theta = [0.8, 0.2]\nteacher.kind = "random"'
    )
    job = os.environ | {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
    job |= {"SLURM_JOB_ID": "1", "SLURM_STEP_NODELIST": "127.0.0.1", "SLURM_NTASKS": "2"}
    tasks = [job | {"SLURM_PROCID": rank, "SLURM_LOCALID": rank} for rank in "01"]
    options = "--out", tmp_path, "--devices", "1", "--distributed"
    with running([[sys.executable, "-m", "jaxteach", "run", path, *options]] * 2, tasks) as both:
        printed = [process.communicate(timeout=300)[0] for process in both]
        assert [process.returncode for process in both] == [0, 0]
    assert ["150 episodes" in text for text in printed] == [True, False]
    saved = jaxteach.load_results(tmp_path)
    assert saved.device.startswith("2 ×")
    xr.testing.assert_equal(saved, jaxteach.run_experiment(path))

"""Real processes: killed, resumed, and joined by `jax.distributed` on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
import xarray as xr

import jaxteach
from jaxteach.host.files.lock import sole_writer
from tests.helpers import ROOT
from tests.workflows.sweeps.folders import EPISODES_A_SEED, as_released, contents, run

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
        with pytest.raises(jaxteach.InputError, match="another jaxteach is writing"):
            run(out)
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


# The second host has more devices, and rounds differently. Each prints what became of each sweep.
UNEQUAL = """
import json, pathlib, sys, time, warnings
import jax, jaxteach

out, address, rank = pathlib.Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
jaxteach.use_all_cores(1 + rank)
jax.distributed.initialize(
    address, 2, rank, cluster_detection_method="deactivate", coordinator_bind_address=address
)
from jaxteach.workflows.sweeps import hosts, messages, store
from tests.workflows.sweeps.folders import SCENARIO, rounded, run, with_components

def attempt(name, seeds=7, folder=None, **options):
    scenario = with_components(SCENARIO, rounded) if rank else SCENARIO
    try:
        results = run(folder or out / name, seeds, scenario, **options)
        saved = (out / name / "summary.csv").exists()
        report[name] = float(results.cost.sum()), results.episodes_resumed, results.device, saved
    except Exception as error:
        report[name] = f"{type(error).__name__}: {error}"

def slowly(*arguments, write=store.write_csv):
    time.sleep(0.5)
    write(*arguments)

report, store.write_csv, messages._WAIT_MS, hosts._EPISODES_A_ROUND = {}, slowly, 50, 50
warnings.simplefilter("ignore", jaxteach.TeachingWarning)
attempt("held")
attempt("different", root_seed=rank)
attempt("failing", progress=lambda done, total: 1 / (1 - rank))
attempt("fresh")
attempt("outdated", seeds=2)
attempt("apart", folder=out / "elsewhere" if rank else None)
print(json.dumps(report))
"""


def test_unequal_hosts_finish_together_and_fail_together(tmp_path):
    expected = run(tmp_path / "outdated", 7)
    as_released(tmp_path / "outdated", wrong_row=1)
    (tmp_path / "held").mkdir()
    address = f"127.0.0.1:{free_port()}"
    commands = [[sys.executable, "-c", UNEQUAL, tmp_path, address, rank] for rank in "01"]
    with sole_writer(tmp_path / "held"), running(commands, [os.environ] * 2) as both:
        reports = [json.loads(process.communicate(timeout=300)[0]) for process in both]
        assert [process.returncode for process in both] == [0, 0]
    for report in reports:
        assert report["held"].startswith("InputError")
        assert "another jaxteach is writing" in report["held"]
        assert "different experiments" in report["different"]
        assert "ZeroDivisionError" in report["failing"]
        total = pytest.approx(expected.cost.sum().item())
        assert report["fresh"] == report["apart"] == [total, 0, "3 × cpu", True]
        assert report["outdated"][:2] == [
            pytest.approx(expected.cost[..., :2].sum().item()),
            EPISODES_A_SEED,
        ]
    assert not contents(tmp_path / "held")
    assert not (tmp_path / "failing/results.nc").exists()
    for name in ("fresh", "outdated", "apart"):
        xr.testing.assert_allclose(jaxteach.load_results(tmp_path / name), expected)
    (tmp_path / "fresh/results.nc").unlink()
    assert run(tmp_path / "fresh", 7).episodes_resumed == expected.cost.size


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
    options = "--out", tmp_path, "--devices", "1", "--distributed", "--json"
    with running([[sys.executable, "-m", "jaxteach", "run", path, *options]] * 2, tasks) as both:
        printed = [process.communicate(timeout=300)[0] for process in both]
        assert [process.returncode for process in both] == [0, 0]
    assert (json.loads(printed[0])["results"][0]["episodes"], printed[1]) == (150, "")
    assert (tmp_path / "costs.png").exists()
    saved = jaxteach.load_results(tmp_path)
    assert saved.device.startswith("2 ×")
    xr.testing.assert_equal(saved, jaxteach.run_experiment(path))

import errno
import os

import pytest
import xarray as xr

import jaxteach
from jaxteach import InputError
from jaxteach.workflows.sweeps import store
from tests.helpers import chain

SCENARIO = jaxteach.make_scenario(chain(12), [[0.9, 0.1], [0.2, 0.8]])
EPISODES_A_SEED = 2 * 2 * 11


def run(out, seeds=4, scenario=SCENARIO, **options):
    return jaxteach.sweep(
        scenario,
        [jaxteach.OptimalTeacher(), jaxteach.RandomTeacher()],
        seeds=seeds,
        out=out,
        **options,
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("options", [{}, {"trajectories": True}])
def test_more_seeds_run_only_the_new_ones(tmp_path, options):
    assert run(tmp_path, 4, **options).episodes_resumed == 0
    for seeds, resumed in ((7, 4), (7, 7), (2, 2)):
        results = run(tmp_path, seeds, **options)
        assert results.episodes_resumed == resumed * EPISODES_A_SEED
        xr.testing.assert_equal(results, run(None, seeds, **options))
        xr.testing.assert_equal(results, jaxteach.load_results(tmp_path))


def test_ctrl_c_loses_nothing(tmp_path):
    def interrupt(done, total):
        if done > total // 2:
            seen.append(done)
            raise KeyboardInterrupt

    seen = []
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, 500, progress=interrupt)
    results = run(tmp_path, 500)
    assert results.episodes_resumed == seen[0] < 500 * EPISODES_A_SEED
    xr.testing.assert_equal(results, run(None, 500))


def test_a_full_disk_keeps_finished_chunks(tmp_path, monkeypatch):
    def fsync(_):
        if list(tmp_path.glob("chunks/*.npz")):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(store, "_SECONDS_AT_RISK", 0)
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space"):
            run(tmp_path)
    assert len(contents(tmp_path)) == 1
    results = run(tmp_path)
    assert 0 < results.episodes_resumed < 4 * EPISODES_A_SEED
    xr.testing.assert_equal(results, run(None))


@pytest.mark.parametrize("damage", ["emptied", "cut short", "one bit"])
def test_a_damaged_chunk_runs_again(tmp_path, damage):
    expected = run(tmp_path)
    for path in (max(tmp_path.glob("chunks/*"), key=os.path.getsize), tmp_path / "results.nc"):
        data = bytearray(path.read_bytes())
        data[max(data.find(b"cost.npy"), 0) + 200] ^= 1
        path.write_bytes(
            {"emptied": b"", "cut short": data[: len(data) // 2], "one bit": data}[damage]
        )
    with pytest.warns(jaxteach.TeachingWarning, match="damaged"):
        assert run(tmp_path).episodes_resumed < 4 * EPISODES_A_SEED
    xr.testing.assert_equal(jaxteach.load_results(tmp_path), expected)


@pytest.mark.parametrize("keep_chunks", [True, False])
def test_another_experiments_folder_is_refused(tmp_path, keep_chunks):
    run(tmp_path)
    for path in () if keep_chunks else tmp_path.glob("chunks/*"):
        path.unlink()
    before = contents(tmp_path)
    for change in (
        {"max_steps": 9999},
        {"root_seed": 1},
        {"dtype": "float64"},
        {"scenario": SCENARIO.replace(problem=chain(12, seed=1), learner=SCENARIO.learner.theta)},
        {"scenario": SCENARIO.replace(learner=[[0.9, 0.1], [0.3, 0.7]])},
    ):
        with pytest.raises(InputError, match="another experiment"):
            run(tmp_path, **change)
    assert contents(tmp_path) == before


def test_a_job_too_large_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"88,000,000,000 episodes would need about 8\.8 TB"):
        run(None, 2 * 10**9)
    with pytest.raises(InputError, match="lower max_steps"):
        run(None, 1000, trajectories=True, max_steps=10**8)

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import xarray as xr

import jaxteach
from jaxteach import InputError
from jaxteach.host.files.results import save_results
from jaxteach.workflows.sweeps import store
from tests.helpers import ROOT, chain
from tests.workflows.sweeps.folders import EPISODES_A_SEED, SCENARIO, contents, run


@pytest.mark.parametrize("options", [{}, {"trajectories": True}])
def test_more_seeds_run_only_the_new_ones(tmp_path, options):
    assert run(tmp_path, 4, **options).episodes_resumed == 0
    for seeds, resumed in ((7, 4), (7, 7), (2, 2)):
        results = run(tmp_path, seeds, **options)
        assert results.episodes_resumed == resumed * EPISODES_A_SEED
        xr.testing.assert_equal(results, run(None, seeds, **options))
    xr.testing.assert_equal(jaxteach.load_results(tmp_path), run(None, 7, **options))


@pytest.mark.parametrize("lost", ["nothing", "chunks", "a chunk", "results.nc"])
def test_a_smaller_run_leaves_the_folder_with_the_larger(tmp_path, lost):
    larger = run(tmp_path, 7)
    for path in {
        "chunks": list(tmp_path.glob("chunks/*")),
        "a chunk": [min(tmp_path.glob("chunks/*"))],
        "results.nc": [tmp_path / "results.nc"],
    }.get(lost, []):
        path.unlink()
    smaller = run(tmp_path, 2)
    assert smaller.episodes_resumed == 2 * EPISODES_A_SEED
    assert smaller.configuration == run(None, 2).configuration
    xr.testing.assert_equal(smaller, run(None, 2))
    xr.testing.assert_equal(jaxteach.load_results(tmp_path), larger)
    assert pd.read_csv(tmp_path / "summary.csv").episodes.sum() == 7 * EPISODES_A_SEED


@pytest.mark.parametrize("options", [{}, {"trajectories": True, "repeats": 2}])
def test_results_alone_are_enough_to_resume_from(tmp_path, options):
    uneven = [SCENARIO.replace(starts=[5, 0, 3]), SCENARIO.replace(starts=[3, 7], learner=[1, 0])]
    first = run(tmp_path, 4, uneven, **options)
    shutil.rmtree(tmp_path / "chunks")
    results = run(tmp_path, 7, uneven, **options)
    assert results.episodes_resumed == (first.status > 0).sum()
    xr.testing.assert_equal(results, run(None, 7, uneven, **options))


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
    assert run(tmp_path).episodes_resumed == 4 * EPISODES_A_SEED


def test_results_stand_in_for_a_damaged_chunk(tmp_path):
    expected = run(tmp_path, 7)
    min(tmp_path.glob("chunks/*")).write_bytes(b"")
    with pytest.warns(jaxteach.TeachingWarning, match="damaged"):
        assert run(tmp_path, 2).episodes_resumed == 2 * EPISODES_A_SEED
    xr.testing.assert_equal(jaxteach.load_results(tmp_path), expected)


@pytest.mark.parametrize("damage", ["cut short", "a selection"])
def test_damaged_results_are_rebuilt_in_full_and_kept(tmp_path, damage):
    expected, path = run(tmp_path, 7), tmp_path / "results.nc"
    if damage == "cut short":
        path.write_bytes(path.read_bytes()[:-999])
    else:
        save_results(expected.isel(seed=slice(3, None)), path)
    damaged = path.read_bytes()
    with pytest.warns(jaxteach.TeachingWarning, match=r"results\.nc.*is kept in"):
        run(tmp_path, 2)
    xr.testing.assert_equal(jaxteach.load_results(tmp_path), expected)
    assert damaged in contents(tmp_path / "set-aside").values()

    path.write_bytes(damaged)
    shutil.rmtree(tmp_path / "chunks")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="No chunks are left"):
        run(tmp_path)
    assert contents(tmp_path) == before


def test_a_folder_has_one_writer_until_its_summary_is_saved(tmp_path, monkeypatch):
    def intrude(*_):
        before = contents(tmp_path)
        refusals.append(ThreadPoolExecutor().submit(run, tmp_path, root_seed=1).exception())
        assert contents(tmp_path) == before

    refusals = []
    monkeypatch.setattr(store, "write_csv", intrude)
    run(tmp_path, progress=intrude)
    assert len(refusals) >= 2
    assert all("another jaxteach is writing" in str(refusal) for refusal in refusals)
    monkeypatch.undo()
    assert ThreadPoolExecutor().submit(run, tmp_path).result().episodes_resumed > 0


@pytest.mark.parametrize("blocked", ["out", "out/chunks", "out/results.nc/x", "out/summary.csv/x"])
def test_a_folder_that_cannot_be_written_is_refused_before_the_work(tmp_path, blocked):
    (tmp_path / blocked).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / blocked).touch()
    with pytest.raises(InputError, match="a directory"):
        run(tmp_path / "out", progress=pytest.fail)
    assert list(contents(tmp_path)) == [tmp_path / blocked]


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


def test_the_command_draws_the_larger_run_while_it_holds_the_folder(tmp_path, cli, monkeypatch):
    def draw(results, folder):
        refusal = ThreadPoolExecutor().submit(run, folder).exception()
        drawn.append((results.sizes["seed"], "another jaxteach is writing" in str(refusal)))

    def command(seeds):
        (tmp_path / "e.toml").write_text(
            f'problem.file = "{ROOT.as_posix()}/examples/fractions.json"\n'
            f'learner.theta = [0.8, 0.2]\nteacher.kind = "random"\nrun.seeds = {seeds}'
        )
        return cli("run", tmp_path / "e.toml", "--out", tmp_path / "out", "--json")

    drawn = []
    monkeypatch.setattr(jaxteach.plots, "save_all", draw)
    assert [command(seeds).json["results"][0]["episodes"] for seeds in (60, 50)] == [180, 150]
    assert drawn == [(60, True)] * 2
    (tmp_path / "out/costs.png").mkdir()
    assert (command(70).status, len(drawn)) == (2, 2)

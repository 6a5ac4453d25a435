"""Episodes from before a correction are kept if they come out the same, and never mixed in."""

import itertools
import shutil
from pathlib import Path

import pytest
import xarray as xr

import jaxteach
from jaxteach import InputError, TeachingWarning
from jaxteach.workflows.sweeps import replays
from jaxteach.workflows.sweeps.fingerprints import REVISION
from tests.helpers import SMALL, Wrapper
from tests.workflows.sweeps.folders import EPISODES_A_SEED, as_released, contents, run


@pytest.mark.parametrize("lost", ["nothing", "results.nc", "chunks/*"])
@pytest.mark.parametrize("seeds", [2, 7])
def test_only_the_block_that_differs_runs_again(tmp_path, monkeypatch, lost, seeds):
    run(tmp_path, 4)
    as_released(tmp_path, wrong_row=1, wrong_from=3)
    for path in tmp_path.glob(lost):
        path.unlink()
    before = set(contents(tmp_path).values())
    with pytest.warns(TeachingWarning, match="random: this release gives other episodes"):
        results = run(tmp_path, seeds)
    assert results.episodes_resumed == min(seeds, 4) * EPISODES_A_SEED // 2
    xr.testing.assert_equal(results, run(None, seeds))
    xr.testing.assert_equal(jaxteach.load_results(tmp_path), run(None, max(seeds, 4)))
    lost_files = before - set(contents(tmp_path).values())
    assert all(data.startswith(b"teacher,") for data in lost_files)  # a summary of the chunks

    monkeypatch.setattr(replays, "_replays_alike", pytest.fail)
    assert run(tmp_path, seeds).episodes_resumed == seeds * EPISODES_A_SEED


def test_blocks_that_come_out_the_same_are_replayed_once(tmp_path, monkeypatch):
    expected = run(tmp_path)
    as_released(tmp_path)
    assert run(tmp_path).episodes_resumed == expected.cost.size
    assert not (tmp_path / "set-aside").exists()
    monkeypatch.setattr(replays, "_replays_alike", pytest.fail)
    (tmp_path / "results.nc").unlink()
    xr.testing.assert_equal(run(tmp_path), expected)


def test_the_sample_reaches_the_last_seeds(tmp_path, monkeypatch):
    monkeypatch.setattr(replays, "_REPLAYED", 40)
    expected = run(tmp_path, 7)
    as_released(tmp_path, wrong_row=0, wrong_from=5)
    with pytest.warns(TeachingWarning, match="optimal: this release"):
        xr.testing.assert_equal(run(tmp_path, 7), expected)


@pytest.mark.filterwarnings("ignore:.*this release gives other episodes")
def test_a_kill_at_any_change_to_the_folder_mixes_nothing(tmp_path, monkeypatch):
    def replace(path, target):
        if next(changes) >= allowed:
            raise KeyboardInterrupt
        return really(path, target)

    run(tmp_path / "old", 2)
    expected, really = run(tmp_path / "old", 4), Path.replace
    as_released(tmp_path / "old", wrong_row=1, wrong_from=3)
    for allowed in itertools.count():
        folder, changes = (
            shutil.copytree(tmp_path / "old", tmp_path / str(allowed)),
            itertools.count(),
        )
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replace)
            try:
                run(folder)
                break
            except KeyboardInterrupt:
                pass
        xr.testing.assert_equal(run(folder), expected)
        kept = contents(folder / "set-aside").values()
        assert (tmp_path / "old/results.nc").read_bytes() in kept
        assert len(list(folder.glob("set-aside/*/teacher-1-instance-0/*.npz"))) >= 2
    assert allowed >= 8


def test_a_correction_reaches_a_users_teacher_through_one_of_ours(tmp_path):
    teacher = Wrapper(jaxteach.RandomTeacher())
    expected = jaxteach.sweep(SMALL, teacher, out=tmp_path)
    as_released(tmp_path, wrong_row=0)
    with pytest.warns(TeachingWarning, match="this release gives other episodes"):
        xr.testing.assert_equal(jaxteach.sweep(SMALL, teacher, out=tmp_path), expected)


def test_a_refusal_comes_before_any_block_is_marked_or_set_aside(tmp_path):
    class Own(jaxteach.Teacher):
        def act(self, key, shared, state, position):
            return action, state

    teachers, action = [jaxteach.RandomTeacher(), Own()], 0
    jaxteach.sweep(SMALL, teachers, out=tmp_path)
    as_released(tmp_path, wrong_row=0)
    before, action = contents(tmp_path), 1
    with pytest.raises(InputError, match="other code"):
        jaxteach.sweep(SMALL, teachers, out=tmp_path)
    assert contents(tmp_path) == before


def test_a_later_revision_is_refused(tmp_path):
    run(tmp_path)
    path = min(tmp_path.glob("chunks/*"))
    path.rename(path.with_name(path.name.replace(f"-r{REVISION}-", "-r99-")))
    with pytest.raises(InputError, match="upgrade jaxteach"):
        run(tmp_path)

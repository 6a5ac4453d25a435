import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import jaxteach
from jaxteach.cli.common import with_error
from jaxteach.host.files.lock import sole_writer
from tests.helpers import ROOT

LOG, PROBLEM = ROOT / "examples/simulated_log.csv", ROOT / "examples/fractions.json"
FILES = {
    "fit": ("fit", LOG, "--out"),
    "bench": ("bench", "--out"),
    "teach": ("teach", PROBLEM, "--lesson"),
}
FOLDERS = {
    "compare": ("compare", LOG, "--out"),
    "apprentice": ("apprentice", "cliff", "--out"),
    "demo": ("demo", "--out"),
}
COMMANDS = FILES | FOLDERS


@pytest.fixture
def refusal(cli, tmp_path, monkeypatch):
    """Run a command that must end before its work, and leave the folder as it was."""
    monkeypatch.chdir(tmp_path)
    Path("file").touch(0o444)
    Path("folder").mkdir()
    Path("nowhere").symlink_to("missing/too")

    def work(*_, **__):
        pytest.fail("the work began")

    for name in ("fit", "compare", "apprentice", "Lesson", "sweep"):
        monkeypatch.setattr(jaxteach, name, work)
    monkeypatch.setattr("jaxteach.workflows.benchmarks.reports.measure", work)

    def refusal(*arguments):
        before = set(tmp_path.rglob("*"))
        ran = cli(*arguments)
        assert (ran.status, ran.out, set(tmp_path.rglob("*"))) == (2, "", before)
        return ran.err

    return refusal


@pytest.mark.parametrize("command", COMMANDS)
def test_a_path_that_cannot_be_made(refusal, command):
    for out, cause in (
        ("file/out", "file is not a directory"),
        ("file/deep/out", "file is not a directory"),
        ("nowhere/out", "nowhere is not a directory"),
        ("nowhere", "nowhere: cannot"),
        ("n" * 256, "too long"),
        (f"new/{'n' * 256}/out", "too long"),
    ):
        assert cause in refusal(*COMMANDS[command], out)


@pytest.mark.parametrize("command", FILES)
def test_what_is_in_the_way_of_a_file(refusal, command):
    for out, cause in (
        ("folder", "is a directory"),
        (".", "is a directory"),
        ("file", "read-only"),
    ):
        assert cause in refusal(*FILES[command], out)


@pytest.mark.parametrize("command", FOLDERS)
def test_a_file_in_the_way_of_a_folder(refusal, command):
    assert "file is not a directory" in refusal(*FOLDERS[command], "file")


@pytest.mark.parametrize("command", COMMANDS)
def test_no_permission(refusal, monkeypatch, command):
    def denied(*_, **__):  # a mode would not stop root
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    monkeypatch.setattr("tempfile.TemporaryFile", denied)
    assert "Permission denied" in refusal(*COMMANDS[command], "folder/out")


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ((*FOLDERS["compare"], "folder"), "savings.csv"),
        ((*FOLDERS["compare"], "folder"), "calibration.png"),
        ((*FOLDERS["apprentice"], "folder"), "apprentice.png"),
        ((*FILES["bench"], "folder/b.json"), "b.png"),
        (("plot", "folder"), "distribution.png"),
        (("plot", "folder/results.nc"), "cost_by_learner.png"),
    ],
)
def test_a_directory_with_the_name_of_one_output(refusal, arguments, name):
    shutil.copy(ROOT / "tests/release/format-1/results/results.nc", "folder")
    Path("folder", name).mkdir()
    assert f"{name}: cannot write it: it is a directory" in refusal(*arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        ("fit", "missing.csv", "--out", "new/model.json"),
        ("compare", LOG, "--columns", "missing", "--out", "new/deep"),
        ("apprentice", "missing.json", "--out", "new/deep"),
        ("teach", PROBLEM, "--teacher", "missing", "--lesson", "lesson.json"),
        ("teach", PROBLEM, "--lesson", "missing/lesson.json"),
    ],
)
def test_a_check_that_passes_leaves_nothing(refusal, arguments):
    assert "missing" in refusal(*arguments)


def test_plots_are_not_redrawn_in_a_folder_that_a_run_holds(refusal):
    shutil.copy(ROOT / "tests/release/format-1/results/results.nc", "folder")
    with sole_writer(Path("folder")), ThreadPoolExecutor() as other:
        assert "another jaxteach" in other.submit(refusal, "plot", "folder").result()


@pytest.mark.parametrize(
    ("mean", "error", "text"),
    [
        (4.5312, 0.0123, "4.531 ± 0.012"),
        (4.5312e-6, 1.23e-8, "0.000004531 ± 0.000000012"),
        (1e6 + 4.5312, 0.123, "1000004.53 ± 0.12"),
        (4.5, 1e-15, "4.5 ± 0"),
    ],
)
def test_an_error_is_shown_in_any_units_and_beside_a_large_mean(mean, error, text):
    assert with_error(mean, error) == text

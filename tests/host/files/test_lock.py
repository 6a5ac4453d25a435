import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from jaxteach.errors import InputError
from jaxteach.host.files.lock import sole_writer

HOLDER = """
import sys
from jaxteach.host.files.lock import sole_writer
with sole_writer(sys.argv[1]):
    print("held", flush=True)
    input()
"""


def take(path):
    with sole_writer(path):
        pass


def take_in_a_thread(path):
    with ThreadPoolExecutor() as pool:
        pool.submit(take, path).result()


@pytest.mark.parametrize("name", ["folder", "file.json", "é" * 127], ids=["folder", "file", "long"])
def test_it_nests_and_refuses_other_threads_by_any_spelling(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to(name)
    with sole_writer(tmp_path / name):
        for spelling in (name, "link", f"folder/../{name}"):
            take(spelling)
            with pytest.raises(InputError, match=f"^{spelling}: another jaxteach is writing"):
                take_in_a_thread(spelling)
        take_in_a_thread("other.json")
    take_in_a_thread(name)
    assert {path.name for path in tmp_path.rglob("*")} == {"folder", "link"}


def test_a_kill_releases_it_and_anyone_may_take_it_next(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], umask=0o77, **pipes) as holder:
        assert holder.stdout.readline() == "held\n"
        with pytest.raises(InputError, match="another jaxteach"):
            take(tmp_path)
        holder.kill()
    assert (tmp_path / ".lock").stat().st_mode & 0o777 == 0o666
    take(tmp_path)


@pytest.mark.parametrize("parent", ["file", "missing"])
def test_a_path_that_cannot_be_locked_is_named(tmp_path, parent):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=f"{parent}/lesson: cannot lock it"):
        take(tmp_path / parent / "lesson")


def test_no_two_hold_it_while_its_marker_comes_and_goes(tmp_path):
    def contend(_):
        wins = 0
        while wins < 30:
            with suppress(InputError), sole_writer(tmp_path):
                (tmp_path / "inside").touch(exist_ok=False)
                (tmp_path / "inside").unlink()
                wins += 1
        return wins

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(contend, range(4))) == 120

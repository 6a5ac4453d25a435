import os
import stat

import pytest

from jaxteach.host.files.atomic import replacing


def save(path, content=b"new"):
    with replacing(path) as file:
        file.write(content)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_bytes(b"old")
    return tmp_path / "old"


@pytest.fixture
def other_group(old):
    groups = {12345} if os.geteuid() == 0 else set(os.getgroups()) - {old.stat().st_gid}
    if not groups:
        pytest.skip("this user is in one group")
    os.chown(old, -1, min(groups))
    return min(groups)


@pytest.mark.parametrize("wanted", [0o600, 0o640, 0o666, 0o755])
def test_the_mode_is_kept_and_the_time_is_not(old, wanted):
    old.chmod(wanted)
    os.utime(old, (0, 0))
    save(old)
    assert (mode(old), old.read_bytes(), old.stat().st_mtime > 0) == (wanted, b"new", True)


def test_a_new_file_has_the_usual_mode(old):
    save(new := old.with_name("n" * 255))
    assert mode(new) == mode(old)


def test_a_private_file_is_private_from_its_first_moment(old, monkeypatch):
    old.chmod(0o600)
    modes, real = [], os.open

    def watched(*arguments, **options):
        modes.append(os.fstat(opened := real(*arguments, **options)).st_mode & 0o777)
        return opened

    monkeypatch.setattr(os, "open", watched)
    save(old)
    assert modes == [0o600]


def test_the_group_is_kept(old, other_group):
    old.chmod(0o660)
    save(old)
    assert (old.stat().st_gid, mode(old)) == (other_group, 0o660)


@pytest.mark.parametrize(("before", "after"), [(0o660, 0o600), (0o664, 0o644)])
def test_another_group_gains_nothing(old, other_group, monkeypatch, before, after):
    def refuse(*_):
        raise PermissionError

    old.chmod(before)
    monkeypatch.setattr(os, "chown", refuse)
    save(old)
    assert mode(old) == after


@pytest.mark.parametrize("name", ["old", "missing"])
def test_a_link_is_written_through(old, name):
    (link := old.with_name("link")).symlink_to(name)
    save(link)
    assert (link.is_symlink(), old.with_name(name).read_bytes()) == (True, b"new")


def test_what_is_refused_or_interrupted_changes_nothing(old, tmp_path):
    with pytest.raises(TypeError):
        save(old, "not bytes")
    old.chmod(0o444)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "folder").mkdir()
    (tmp_path / "loop").symlink_to("loop")
    causes = {"old": "read-only", "pipe": "regular", "folder": "a directory", "loop": "links"}
    for name, cause in causes.items():
        with pytest.raises(OSError, match=f"{cause}.*{name}"):
            save(tmp_path / name)
    assert (old.read_bytes(), {path.name for path in tmp_path.iterdir()}) == (b"old", set(causes))

"""The compilation cache, in a folder that the user gave JAX."""

import errno
from pathlib import Path

import jax
import numpy as np
import pytest
from jax._src import compilation_cache

import jaxteach

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[-1, 10**6], ids=["unlimited", "limited"])
def folder(request, tmp_path, monkeypatch):
    options = {
        "jax_compilation_cache_dir": str(tmp_path),
        "jax_compilation_cache_max_size": request.param,
    }
    before = {name: jax.config.values[name] for name in options}
    monkeypatch.setattr(compilation_cache, "LRUCache", compilation_cache.LRUCache)
    for name, value in options.items():
        jax.config.update(name, value)
    jaxteach.start_jax(2)
    yield tmp_path
    for name, value in before.items():
        jax.config.update(name, value)
    compilation_cache.reset_cache()


def run(factor=3):
    """Each call has a new function, so it looks on the disk as a new process would."""
    assert float(jax.jit(lambda x: factor * x)(np.float32(2))) == 2 * factor


@pytest.mark.parametrize(
    "damage",
    [lambda whole: b"", lambda whole: whole[:-9], lambda whole: bytes(len(whole))],
    ids=["empty", "torn", "zeroed"],
)
def test_a_damaged_entry_heals_quietly(folder, damage, monkeypatch):
    run()
    (entry,) = folder.glob("*-cache")
    entry.write_bytes(damage(entry.read_bytes()))
    run()
    monkeypatch.setattr("jax._src.compiler.backend_compile_and_load", None)
    run()


def test_an_entry_appears_only_when_it_is_whole(folder, monkeypatch):
    left_by_a_kill = []

    def fill_the_disk(path, data):
        with path.open("wb") as file:
            file.write(data[:100])
        left_by_a_kill.extend(folder.glob("*-cache"))
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.warns(UserWarning, match="No space left"):
        run()
    assert not left_by_a_kill
    assert {path.name for path in folder.iterdir()} <= {".lockfile"}


def test_a_limit_on_the_folders_size_still_holds(folder):
    run()
    (first,) = folder.glob("*-cache")
    jax.config.update("jax_compilation_cache_max_size", first.stat().st_size * 3 // 2)
    for path in folder.iterdir():
        path.unlink()
    jaxteach.start_jax(2)
    run()
    assert first.exists()
    run(5)
    assert [path != first for path in folder.glob("*-cache")] == [True]

"""Set-up for the tests, and the names that the examples in docstrings use."""

import gc
import os
import sys
import time
from pathlib import Path

import jax
import pytest

import jaxteach
from jaxteach.host.runtime import programs

ROOT = Path(__file__).parent

# Most tests wait for the compiler, so it takes shortcuts. CI sets XLA_FLAGS itself for one of its
# runs, which so tests the programs that users get.
_FLAGS = "--xla_cpu_parallel_codegen_split_count=1"
_FLAGS += " --xla_cpu_use_fusion_emitters=false" * (jax.__version_info__ < (0, 11))
_SHORTCUTS = os.environ.setdefault("XLA_FLAGS", _FLAGS) == _FLAGS
os.environ |= {"MPLBACKEND": "agg", "OPENBLAS_NUM_THREADS": "1"}


def _configure(**options):
    for name, value in options.items():
        jax.config.update(name, value)
        os.environ[name.upper()] = str(value)  # for the processes that tests start


# Programs are kept between runs. A changed one misses the cache, so no check is lost.
_configure(
    jax_compilation_cache_dir=str(ROOT / ".jax_cache"),
    jax_persistent_cache_min_compile_time_secs=0,
    jax_traceback_in_locations_limit=0,
)
jaxteach.use_all_cores(2)
gc.set_threshold(100_000)


@pytest.fixture(autouse=True)
def _quick_compiler(request):
    slow = request.node.get_closest_marker("optimised")
    _configure(jax_disable_most_optimizations=_SHORTCUTS and not slow)


@pytest.fixture(autouse=True)
def _small_heap():
    """JAX's caches only grow, and scanning them again at each collection doubles a late test."""
    began = time.monotonic()
    gc.freeze()
    yield
    if time.monotonic() - began < 0.3:
        return  # it compiled nothing
    # Compiled programs would also use up the 65,530 memory maps that Linux allows.
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > 45_000:
        programs._PROGRAMS.clear()
        jax.clear_caches()
        gc.unfreeze()
    gc.collect()


@pytest.fixture(autouse=True)
def _closed_figures():
    """Matplotlib warns once 20 are open, in whichever test comes then."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(autouse=True)
def _example_names(request, doctest_namespace):
    if not isinstance(request.node, pytest.DoctestItem):
        return
    from tests.helpers import code_blocks  # which must wait until JAX is configured

    monkeypatch, tmp_path = map(request.getfixturevalue, ("monkeypatch", "tmp_path"))
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    # The examples get just what a reader of the reference is told to run first.
    (setup,) = code_blocks(ROOT / "docs/api.md", "python")
    exec(setup, doctest_namespace)

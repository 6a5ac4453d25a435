"""Set-up for the tests, and the names that the examples in docstrings use."""

import gc
import os
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxteach
from jaxteach import stopwatch

# The tests mostly wait for the compiler, and JAX 0.10's older code generator takes half as long.
# CI sets XLA_FLAGS itself, so it tests the programs that users get.
if jax.__version_info__ < (0, 11):
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")
jaxteach.use_all_cores(2)
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Share compiled programs between this run's processes, and leave the user's cache alone."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    os.environ["XDG_CACHE_HOME"] = str(home)
    jax.config.update("jax_compilation_cache_dir", str(home / "jaxteach"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


@pytest.fixture(autouse=True)
def _small_heap():
    """JAX's caches only grow, and scanning them again at each collection doubles a late test."""
    # Compiled programs would also use up the 65,530 memory maps that Linux allows.
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > 25_000:
        stopwatch._PROGRAMS.clear()
        jax.clear_caches()
        gc.unfreeze()
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _example_names(request, doctest_namespace):
    if not isinstance(request.node, pytest.DoctestItem):
        return
    request.getfixturevalue("monkeypatch").chdir(Path(__file__).parent)
    # Two levels and a goal. Each kind of learner responds to one of the two instructions.
    rates = (0.9, 0.1), (0.1, 0.9)
    components = [
        [[[1 - p, p, 0] for p in kind], [[0, 1 - p, p] for p in kind], [[0, 0, 1]] * 2]
        for kind in rates
    ]
    problem = jaxteach.make_problem(components=components, goal=[2])
    doctest_namespace.update(
        jax=jax,
        jnp=jax.numpy,
        np=np,
        jaxteach=jaxteach,
        problem=problem,
        learner=jaxteach.make_learner(problem, [0.8, 0.2]),
        scenario=jaxteach.make_scenario(problem, [0.8, 0.2]),
        tmp_path=request.getfixturevalue("tmp_path"),
    )

"""Compiled programs: made in the background, and kept for their next call."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax

from jaxteach.core.numerics.platform import on_gpu
from jaxteach.core.numerics.pytree import signature
from jaxteach.host.runtime import progress
from jaxteach.host.runtime.machine import cores

# JAX keeps no program that was compiled ahead of its call. The least recently used comes first.
_PROGRAMS: dict[Any, Future[Any]] = {}
# A CPU program holds hundreds of memory maps, and Linux allows a process 65,530.
_MOST_PROGRAMS = 48
_QUICKLY: set[Any] = set()
_COMPILERS = ThreadPoolExecutor(min(cores(), 8), "jaxteach-compile")


def compile_quickly(jitted: Any) -> Any:
    """Mark a jitted function as one that takes far longer to compile than to run."""
    _QUICKLY.add(jitted)
    return jitted


def start_compiling(jitted: Any, *arguments: Any) -> Future[Any]:
    """Compile in the background for such arrays or shapes, unless that has been done."""
    key = jitted, signature(arguments), jax.dtypes.canonicalize_dtype(float), on_gpu()
    if (program := _PROGRAMS.pop(key, None)) is None:
        with progress.meanwhile("compiling"):
            program = _COMPILERS.submit(jitted.lower(*arguments).compile, _options(jitted))
    _PROGRAMS[key] = program
    if len(_PROGRAMS) > _MOST_PROGRAMS:
        del _PROGRAMS[next(iter(_PROGRAMS))]
    return program


def _options(jitted: Any) -> dict[str, Any]:
    if jax.default_backend() != "cpu" or jax.config.values["jax_disable_most_optimizations"]:
        return {}
    # The higher levels take a fifth longer to compile, and give programs no faster.
    options = {"xla_backend_optimization_level": 1}
    # JAX 0.10's older code generator takes half as long, and its programs are a little slower.
    older = jitted in _QUICKLY and jax.__version_info__ < (0, 11)
    return options | ({"xla_cpu_use_fusion_emitters": False} if older else {})

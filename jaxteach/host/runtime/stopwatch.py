"""Wall time, with compilation kept apart from running."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

import jax

from jaxteach.host.runtime.machine import cores

# JAX keeps no program that was compiled ahead of its call. The least recently used comes first.
_PROGRAMS: dict[Any, Future[Any]] = {}
# A CPU program holds hundreds of memory maps, and Linux allows a process 65,530.
_MOST_PROGRAMS = 48
_QUICKLY: set[Any] = set()
_COMPILERS = ThreadPoolExecutor(min(cores(), 8), "jaxteach-compile")


@dataclass
class Stopwatch:
    """Seconds spent so far."""

    compile: float = 0.0
    run: float = 0.0

    def running(self) -> AbstractContextManager[None]:
        """Count the time inside as running, but for what is counted inside already."""
        return self._counting("run")

    def compiling(self) -> AbstractContextManager[None]:
        """Count the time inside as compilation, likewise."""
        return self._counting("compile")

    def compiled(self, jitted: Any, *arguments: Any) -> Any:
        """Return a jitted function's program for such arguments."""
        with self.compiling():
            return start_compiling(jitted, *arguments).result()

    def call(self, jitted: Any, *arguments: Any) -> Any:
        """Compile a jitted function, run it and wait for its result."""
        with self.running():
            return jax.block_until_ready(self.compiled(jitted, *arguments)(*arguments))

    @contextmanager
    def _counting(self, name: str) -> Iterator[None]:
        began = time.perf_counter() - self.compile - self.run
        try:
            yield
        finally:
            setattr(
                self,
                name,
                getattr(self, name) + time.perf_counter() - self.compile - self.run - began,
            )


def compile_quickly(jitted: Any) -> Any:
    """Mark a jitted function as one that takes far longer to compile than to run."""
    _QUICKLY.add(jitted)
    return jitted


def start_compiling(jitted: Any, *arguments: Any) -> Future[Any]:
    """Compile in the background for such arrays or shapes, unless that has been done."""
    leaves, structure = jax.tree.flatten(arguments)
    types = ((kind.shape, kind.dtype, kind.weak_type) for kind in map(jax.typeof, leaves))
    key = jitted, structure, *types, jax.dtypes.canonicalize_dtype(float)
    known = _PROGRAMS.pop(key, None)
    _PROGRAMS[key] = known or _COMPILERS.submit(jitted.lower(*arguments).compile, _options(jitted))
    if len(_PROGRAMS) > _MOST_PROGRAMS:
        del _PROGRAMS[next(iter(_PROGRAMS))]
    return _PROGRAMS[key]


def _options(jitted: Any) -> dict[str, Any]:
    if jax.default_backend() != "cpu" or "optimization_level" in os.environ.get("XLA_FLAGS", ""):
        return {}
    # The higher levels take a fifth longer to compile, and give programs no faster.
    options = {"xla_backend_optimization_level": 1}
    # JAX 0.10's older code generator takes half as long, and its programs are a little slower.
    older = jitted in _QUICKLY and jax.__version_info__ < (0, 11)
    return options | ({"xla_cpu_use_fusion_emitters": False} if older else {})

"""Wall time, with compilation kept apart from running."""

import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import jax

from jaxteach.host.runtime import progress
from jaxteach.host.runtime.programs import start_compiling


@dataclass
class Stopwatch:
    """Seconds spent so far."""

    compile: float = 0.0
    run: float = 0.0

    def running(self) -> AbstractContextManager[None]:
        """Count the time inside as running, but for what is counted inside already."""
        return self._counting("run")

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Count the time inside as compilation, likewise."""
        with progress.meanwhile("compiling"), self._counting("compile"):
            yield

    def awaited(self, program: Future[Any]) -> Any:
        """Return a program, once it has compiled."""
        with nullcontext() if program.done() else self.compiling():
            return program.result()

    def compiled(self, jitted: Any, *arguments: Any) -> Any:
        """Return a jitted function's program for such arguments."""
        with self._counting("compile"):
            return self.awaited(start_compiling(jitted, *arguments))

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
            spent = time.perf_counter() - self.compile - self.run - began
            setattr(self, name, getattr(self, name) + spent)

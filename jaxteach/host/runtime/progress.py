"""What a long call is doing now, as one line of plain text for a terminal or a notebook."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from jaxteach.errors import InputError
from jaxteach.host.checks import values

Progress = bool | Callable[[int, int], object] | None
"""Whether to show a bar, or a function to call with the work done and its total."""

_COUNTED = "{desc}: {percentage:3.0f}%|{bar}| {n:,}/{total:,} [{elapsed}<{remaining}{postfix}]"
_UNCOUNTED = "{desc}{postfix}"

# Whoever asked for the innermost call's reports; and the bar of any call round it.
_LISTENER: ContextVar[Callable[[str, int, int | None], object] | None] = ContextVar(
    "listener", default=None
)
_BAR: ContextVar[Any] = ContextVar("bar", default=None)


@contextmanager
def shown(progress: Progress) -> Iterator[None]:
    """Send the reports that are made inside to `progress`."""
    with ExitStack() as stack:
        listener: Any = None
        if callable(progress):

            def listener(phase: str, done: int, total: int | None) -> object:
                return None if total is None else progress(done, total)
        elif not isinstance(progress, int | None):
            raise InputError(
                f"progress must be True, False or a function, not {values.shown(progress)}"
            )
        elif progress:
            from tqdm import tqdm  # slow to import

            bar = stack.enter_context(tqdm(desc="starting", bar_format=_UNCOUNTED, leave=False))
            stack.callback(_BAR.reset, _BAR.set(bar))
            listener = _move
        stack.callback(_LISTENER.reset, _LISTENER.set(listener))
        yield


def followed() -> bool:
    """Return whether anyone hears a `report`."""
    return _LISTENER.get() is not None


def report(phase: str, done: int = 0, total: int | None = None) -> None:
    """Say what the call is doing and, if that can be counted, how far it is."""
    if listener := _LISTENER.get():
        listener(phase, done, total)


@contextmanager
def meanwhile(doing: str) -> Iterator[None]:
    """Say on any bar what the time inside goes on, and leave its count as it is."""
    if (bar := _BAR.get()) is None or bar.postfix:
        yield
        return
    bar.set_postfix_str(doing)
    try:
        yield
    finally:
        bar.set_postfix_str("")


def _move(phase: str, done: int, total: int | None) -> None:
    bar = _BAR.get()
    if (phase, total) != (bar.desc, bar.total) or done < bar.n:
        bar.desc, bar.total, bar.bar_format = phase, total, _COUNTED if total else _UNCOUNTED
        bar.reset()
    bar.update(done - bar.n)

"""What the host raises and warns with. Compiled code returns a status instead."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the place and the cause."""


class ConvergenceError(RuntimeError):
    """A solver stopped short, so it has no answer to give."""


class TeachingWarning(UserWarning):
    """A result stands, but means less than it seems to."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of the message of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None

"""What the host raises and warns with. Compiled code returns a status instead."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the place and the cause.

    Example:
        >>> try:
        ...     jaxteach.make_learner(problem, [0.5])
        ... except jaxteach.InputError as error:
        ...     print(error)
        theta needs 2 numbers, one for each component, not 1
    """


class ConvergenceError(RuntimeError):
    """A solver stopped short, so it has no answer to give.

    Example:
        >>> try:
        ...     solution = jaxteach.solve(problem, learner)
        ... except jaxteach.ConvergenceError:
        ...     solution = None
    """


class TeachingWarning(UserWarning):
    """A result stands, but means less than it seems to.

    Example:
        >>> import warnings
        >>> with warnings.catch_warnings(action="ignore", category=jaxteach.TeachingWarning):
        ...     results = jaxteach.sweep(scenario, jaxteach.RandomTeacher(), max_steps=1)
    """


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of the message of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None

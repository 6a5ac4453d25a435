"""Warnings that a call may have cause for many times over, and gives once."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

from jaxteach.errors import TeachingWarning

_P = ParamSpec("_P")
_T = TypeVar("_T")
_MOST_NAMED = 4

# The subjects of each message.
_Notes = dict[str, list[str]]
_HELD: ContextVar[_Notes | None] = ContextVar("held", default=None)


def add(message: str, *subjects: str) -> None:
    """Warn with `message`, whose `{}` stands for the subjects, unless notes are being held."""
    if (notes := _HELD.get()) is not None:
        notes.setdefault(message, []).extend(subjects)
        return
    names = list(dict.fromkeys(subjects))
    more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    listed = ", ".join(names[:_MOST_NAMED]) + more
    warnings.warn(message.format(listed), TeachingWarning, stacklevel=3)


@contextmanager
def held() -> Iterator[_Notes]:
    """Yield the notes that are added inside, and warn of none."""
    notes: _Notes = {}
    token = _HELD.set(notes)
    try:
        yield notes
    finally:
        _HELD.reset(token)


def once(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Make `function` give each message once as it returns, with all of its subjects."""

    @wraps(function)
    def gathering(*arguments: _P.args, **options: _P.kwargs) -> _T:
        with held() as notes:
            result = function(*arguments, **options)
        for message, subjects in notes.items():
            add(message, *subjects)
        return result

    return gathering

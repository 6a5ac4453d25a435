"""A wrapper that keeps just what the teacher inside it keeps inherits its optional methods."""

from functools import cache
from typing import Any

from jaxteach.core.numerics.pytree import field_values, parts
from jaxteach.core.teachers.protocol import Teacher


def passing_on(wrapper: Teacher) -> Teacher:
    """Return `wrapper`, with those it does not write passed to the one teacher that it holds."""
    kind: Any = type(wrapper)
    return _passing_class(kind)(**field_values(wrapper))


def _passed(method: str) -> Any:
    return lambda self, *arguments: getattr(parts(self, Teacher)[0], method)(*arguments)


class _PassingOn(Teacher):
    plan = _passed("plan")
    recall = _passed("recall")
    estimate = _passed("estimate")
    inspect = _passed("inspect")
    ready = _passed("ready")


@cache
def _passing_class(kind: type[Teacher]) -> type[Teacher]:
    return type(kind.__name__, (kind, _PassingOn), {"__module__": kind.__module__})

"""Numbers and lists inside sentences."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in 2 states."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def audience(kind: str, typed: bool) -> str:
    """Say whom the advice for a type, or for `"all"`, is for. `typed` is whether types get any."""
    if kind != "all":
        return f"For type {kind}"
    return "While the type is unknown" if typed else "For every learner"


def listed(items: Iterable[str]) -> str:
    """Join one item or more, as in a, b and c."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last

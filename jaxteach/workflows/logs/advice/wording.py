"""Numbers and lists inside sentences."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in 2 states."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: Iterable[str]) -> str:
    """Join one item or more, as in a, b and c."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last

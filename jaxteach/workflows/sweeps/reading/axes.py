"""Tables whose lists and ranges are axes of a sweep."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from jaxteach.errors import InputError, located
from jaxteach.host.checks import values

MOST_COMBINATIONS = 10_000

Table = dict[str, Any]


def table_of(content: Mapping[str, Any], name: str, keys: Collection[str] | None) -> Table:
    """Return the table `name`, which may have only these `keys`."""
    table = content.get(name, {})
    if not isinstance(table, dict):
        raise InputError(f"{name} must be a table, written [{name}], not {values.shown(table)}")
    with located(f"[{name}]"):
        values.known_keys(table, table if keys is None else keys)
    return dict(table)


def range_of(key: str, value: Any) -> range | None:
    """Return the whole numbers of `{from = 0, to = 99}`, with both ends; or None for no range."""
    if not isinstance(value, dict) or not value.keys() & {"from", "to"}:
        return None
    with located(key):
        values.known_keys(value, ("from", "to", "step"))
        if "from" not in value or "to" not in value:
            raise InputError("a range needs both ends, as in {from = 0, to = 99}")
        first = values.whole("from", value["from"], least=-(2**31))
        last = values.whole("to", value["to"], least=first)
        return range(first, last + 1, values.whole("step", value.get("step", 1), least=1))


def listed(table: Mapping[str, Any]) -> Table:
    """Return `table` with each range written out as a list."""
    ranges = {key: span for key, value in table.items() if (span := range_of(key, value))}
    for key, span in ranges.items():
        if len(span) > MOST_COMBINATIONS:
            raise InputError(
                f"{key} is a range of {len(span):,} numbers, and the limit is {MOST_COMBINATIONS:,}"
            )
    return {**table, **{key: list(span) for key, span in ranges.items()}}


def combinations(table: Mapping[str, Any], is_axis: Callable[[str, Any], bool]) -> Iterator[Table]:
    """Yield a table for each choice from the lists that are axes; the last varies fastest."""
    axes = {
        key: value if isinstance(value, list) and is_axis(key, value) else [value]
        for key, value in listed(table).items()
    }
    count = 1
    for key, axis in axes.items():
        count *= len(axis)
        if not 0 < count <= MOST_COMBINATIONS:
            cause = f"makes over {MOST_COMBINATIONS:,} combinations" if axis else "is an empty list"
            raise InputError(f"{key} {cause}")
    return (dict(zip(axes, chosen, strict=True)) for chosen in itertools.product(*axes.values()))


def depth(value: Any) -> int:
    """Return how deeply lists are nested in `value`."""
    return 1 + (depth(value[0]) if value else 0) if isinstance(value, list | tuple) else 0

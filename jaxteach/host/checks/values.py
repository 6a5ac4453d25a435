"""Checks on single values. Each returns the value in the one type that the library uses."""

import difflib
import math
import numbers
import reprlib
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxteach.errors import InputError

Floats = NDArray[Any]
Mask = NDArray[np.bool_]

_LARGEST_INTEGER = 2**31 - 1


class NumberedNames(tuple[str, ...]):
    """Names of which some were given as numbers, so that a number may be a name or a position."""

    given: list[Any]
    positions: dict[float, int]


class Position(int):
    """A number that is known to be a position, whatever the names are."""


def number(
    name: str,
    value: Any,
    *,
    least: float | None = None,
    above: float | None = None,
    most: float | None = None,
    below: float | None = None,
) -> float:
    """Return a finite number within the bounds given."""
    value = _plain(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e308:
        raise InputError(f"{name} must be a finite number, not {shown(value)}")
    result = float(value)
    for bound, words, holds in (
        (least, "at least", least is None or result >= least),
        (above, "above", above is None or result > above),
        (most, "at most", most is None or result <= most),
        (below, "below", below is None or result < below),
    ):
        if not holds:
            raise InputError(f"{name} must be {words} {bound:.12g}, not {value}")
    return result


def whole(name: str, value: Any, *, least: int = 0, most: int = _LARGEST_INTEGER) -> int:
    """Return a whole number within bounds; 50.0 will do for 50."""
    result = number(name, value, least=least, most=most)
    if not result.is_integer():
        raise InputError(f"{name} must be a whole number, not {value}")
    return int(result)


def flag(name: str, value: Any) -> bool:
    """Return true or false."""
    value = _plain(value)
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, not {shown(value)}")
    return value


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """Return one of `options`, or name the nearest."""
    if isinstance(value, str) and value in options:
        return value
    spelt = {option.casefold(): option for option in options}
    close = difflib.get_close_matches(str(value).casefold(), spelt, n=1, cutoff=0.5)
    hint = f"; did you mean {spelt[close[0]]!r}?" if close else "."
    listing = f" Choose from: {', '.join(options)}" if 0 < len(options) <= 24 else ""
    raise InputError(f"unknown {name} {shown(value)}{hint}{listing}")


def float_type(value: Any) -> str:
    """Return `"float32"` or `"float64"`, given by name or as a type."""
    name = value if isinstance(value, str) else getattr(value, "__name__", str(value))
    return choice("dtype", name, ("float32", "float64"))


def known_keys(given: Iterable[str], valid: Collection[str], name: str = "key") -> None:
    """Refuse any key that is not `valid`."""
    for key in given:
        choice(name, key, valid)


def floats(name: str, value: Any) -> Floats:
    """Return a new array of numbers. `None` becomes NaN, for a later check to place."""
    try:
        array = np.asarray(value.toarray() if is_sparse(value) else value)
        if array.dtype.kind in "biuf":
            return np.array(array, np.float64, order="C")
    except (ValueError, TypeError):
        pass
    _locate_irregularity(name, value)
    try:
        return np.array(value, np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None


def finite(name: str, value: Any) -> Floats:
    """Return a new array of finite numbers."""
    array = floats(name, value)
    if (place := first(~np.isfinite(array))) is not None:
        raise InputError(f"{name}{brackets(place)} is {array[place]}, not a finite number")
    return array


def names(name: str, value: Any, count: int) -> tuple[str, ...] | None:
    """Return `count` distinct names, or None for none."""
    if value is None:
        return None
    if not is_list(value) or len(value) != count:
        raise InputError(f"{name} must be a list of {count} names, not {shown(value)}")
    items = [_plain(item) for item in value]
    result = tuple(map(str, items))
    seen: set[str] = set()
    for item in result:
        if item in seen:
            raise InputError(f"{name} has {item!r} twice")
        seen.add(item)
    if positions := {item: place for place, item in enumerate(items) if _is_number(item)}:
        result = NumberedNames(result)
        result.given = [item if _is_number(item) else str(item) for item in items]
        result.positions = positions
    return result


def index(name: str, value: Any, count: int, labels: Sequence[str] | None) -> int:
    """Return the position of one of `count` things, given by position or by its label."""
    value = _plain(value)
    if isinstance(value, str) and labels is not None:
        return labels.index(choice(name, value, labels))
    if isinstance(labels, NumberedNames) and _is_number(value) and value in labels.positions:
        named = labels.positions[value]
        if value != named and 0 <= value < len(labels) and value == int(value):
            raise InputError(
                f"{name} {value} could be a name or a position, counted from 0; write "
                f'"{labels[named]}" for the one of that name, '
                f'or "{labels[int(value)]}" for the one at that position'
            )
        return named
    return whole(name, value, most=count - 1)


def first(mask: Mask) -> tuple[int, ...] | None:
    """Return where `mask` first holds, or None."""
    return tuple(map(int, np.unravel_index(mask.argmax(), mask.shape))) if mask.any() else None


def brackets(numbers: Iterable[object]) -> str:
    """Write a shape or an index as `[3][2]`."""
    return "".join(f"[{item}]" for item in numbers)


def shape_of(array: Floats) -> str:
    """Write an array's shape."""
    return brackets(array.shape) or "one number"


def shown(value: Any) -> str:
    """Write a value briefly."""
    return reprlib.repr(value.tolist() if isinstance(value, np.ndarray) else value)


def is_list(value: Any) -> bool:
    """Return whether `value` is a list or a dense array with an axis."""
    return isinstance(value, list | tuple | range) or (
        getattr(value, "ndim", 0) > 0 and not is_sparse(value)
    )


def one_or_several(given: Any) -> list[Any]:
    """Return the items of a collection, or else the one thing given. Text is one thing."""
    return list(given) if hasattr(given, "__iter__") and not isinstance(given, str) else [given]


def is_sparse(value: Any) -> bool:
    """Return whether `value` is a sparse matrix or array of SciPy's, which is slow to import."""
    return hasattr(value, "tocoo")


def _plain(value: Any) -> Any:
    return value.item() if getattr(value, "shape", None) == () else value


def _is_number(value: Any) -> bool:
    """By exact type, which leaves out booleans and a `Position`."""
    return type(value) in (int, float) and abs(value) < math.inf


def _locate_irregularity(name: str, value: Any) -> None:
    shape, probe = list[int](), value
    while is_list(probe) and len(shape) < 8:
        shape.append(len(probe))
        probe = probe[0] if len(probe) else math.nan

    def visit(item: Any, place: tuple[int, ...]) -> None:
        where = name + brackets(place)
        if len(place) == len(shape):
            if item is not None and not isinstance(_plain(item), numbers.Real):
                raise InputError(f"{where} is {shown(item)}, not a number")
        elif not is_list(item) or len(item) != shape[len(place)]:
            found = f"has {len(item)} entries" if is_list(item) else f"is {shown(item)}"
            raise InputError(f"{where} {found}, where the first such list has {shape[len(place)]}")
        else:
            for position, inner in enumerate(item):
                visit(inner, (*place, position))

    visit(value, ())

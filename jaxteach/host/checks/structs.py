"""Tables from files, checked by the `msgspec.Struct` that declares their keys."""

from typing import Any, TypeVar

import msgspec

from jaxteach.errors import InputError

_T = TypeVar("_T")


def as_struct(name: str, value: Any, kind: type[_T], *, strict: bool = True) -> _T:
    """Return `value` as a `kind`, or refuse it with `name` in front of the cause."""
    try:
        return msgspec.convert(value, kind, strict=strict)
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: {error}") from None

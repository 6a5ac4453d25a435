"""Reprs that fit a notebook's cell: a large array shows as its dtype and shape."""

import dataclasses
import reprlib
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from jax.core import Tracer

_MOST_SHOWN = 8


def brief_repr(node: Any) -> str:
    """Write a dataclass, less the fields that are at their defaults."""
    values = {
        field.name: value
        for field in dataclasses.fields(node)
        if field.repr and not _is_default(value := getattr(node, field.name), field.default)
    }
    return call_text(type(node).__name__, values)


def call_text(name: str, values: Mapping[str, Any]) -> str:
    """Write `name(key=value, …)`, with each value in brief."""
    return f"{name}({', '.join(f'{key}={_BRIEF.repr(one)}' for key, one in values.items())})"


class _Brief(reprlib.Repr):
    def repr_function(self, x: Any, level: int) -> str:
        return str(x.__name__)

    def repr_float(self, x: float, level: int) -> str:
        return f"{x:.6g}"

    def repr_instance(self, x: Any, level: int) -> str:
        if dataclasses.is_dataclass(x) and not isinstance(x, type):
            return repr(x)
        if not (hasattr(x, "dtype") and isinstance(getattr(x, "shape", None), tuple)):
            return super().repr_instance(x, level)
        numeric = isinstance(x.dtype, np.dtype) and hasattr(x, "__array__")
        if x.size > _MOST_SHOWN or isinstance(x, Tracer) or not numeric:
            return f"{x.dtype}{list(x.shape)}"
        floats: Any = {"float_kind": "{:.6g}".format}
        text = np.array2string(np.asarray(x), sys.maxsize, separator=", ", formatter=floats)
        return " ".join(text.split())


_BRIEF = _Brief()
_BRIEF.maxother = _BRIEF.maxstring = 60


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) in (int, float, str) and value == default)

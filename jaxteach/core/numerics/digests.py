"""Hashes of arrays and of traced programs, which are the same in every process."""

import hashlib
import re
from typing import Any

import jax
import numpy as np
from jax.core import Tracer
from jax.extend.core import Literal

from jaxteach.core.numerics.shapes import is_key


def digest(tree: Any) -> str:
    """Return a hash of a pytree's arrays."""
    hashed = hashlib.sha256()
    for leaf in jax.tree.leaves(tree):
        array = np.ascontiguousarray(jax.random.key_data(leaf) if is_key(leaf) else leaf)
        hashed.update(f"{array.dtype}{array.shape}".encode())
        hashed.update(array.reshape(-1).view(np.uint8).data)
    return hashed.hexdigest()[:16]


def program_digest(item: Any) -> str:
    """Return a hash of jaxprs: their operations and constants, but not where they were written."""
    if isinstance(item, list | tuple):
        return digest(np.array([program_digest(part) for part in item], bytes))
    if hasattr(item, "eqns"):
        return _jaxpr_digest(getattr(item, "jaxpr", item), getattr(item, "consts", ()))
    if isinstance(item, Tracer):
        return str(id(item))  # its value is not known, so it equals nothing else
    if hasattr(item, "__array__") and not isinstance(item, type):
        return digest(item)
    # Rules for derivatives and batching stand as functions, or as objects with an address.
    return "" if callable(item) and not isinstance(item, type) else re.sub(r"0x\w+", "", repr(item))


def _jaxpr_digest(jaxpr: Any, constants: Any) -> str:
    numbers: dict[Any, int] = {}

    def named(variables: Any) -> list[Any]:
        return [
            program_digest(one.val)
            if isinstance(one, Literal)
            else numbers.setdefault(one, len(numbers))
            for one in variables
        ]

    lines: list[Any] = [program_digest(tuple(constants)), named([*jaxpr.constvars, *jaxpr.invars])]
    for line in jaxpr.eqns:
        options = {name: program_digest(value) for name, value in sorted(line.params.items())}
        lines += line.primitive.name, options, named(line.invars), named(line.outvars)
    return digest(np.bytes_(ascii([lines, named(jaxpr.outvars)])))

"""The numerical rules that every kernel shares."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

# Two results this many units in the last place apart count as equal.
ULPS = 8


def contract(left: Array, right: Array, axes: tuple[int, int] = (-1, 0)) -> Array:
    """Sum the product over one axis of each array; the other axes of `left` come first.

    Every contraction goes through here, because GPUs default to a 10-bit mantissa.
    """
    summed = ((axes[0] % left.ndim,), (axes[1] % right.ndim,))
    return lax.dot_general(left, right, (summed, ((), ())), precision="highest")


def as_floats(*given: Any) -> list[Array]:
    """Return arrays in the widest floating-point type among them. Python's numbers have no say."""
    arrays = [jnp.asarray(item) for item in given]
    typed = [
        array.dtype
        for item, array in zip(given, arrays, strict=True)
        if jnp.issubdtype(array.dtype, jnp.floating)
        and hasattr(item, "dtype")
        and not array.weak_type
    ]
    dtype = np.result_type(np.float32, *typed) if typed else jnp.result_type(float)
    return [array.astype(dtype) for array in arrays]


def weighted_sum(theta: Array, terms: Array) -> Array:
    """Return Σ θₖ·termsₖ, written out so that it fuses with what reads it."""
    return sum((theta[k] * terms[k] for k in range(1, len(theta))), theta[0] * terms[0])


def epsilon(dtype: Any) -> float:
    """Return the gap between 1 and the next number."""
    return float(np.finfo(dtype).eps)


def rounding(values: Array) -> Array:
    """Return the size of a difference that rounding alone can explain, for each entry."""
    return ULPS * epsilon(values.dtype) * jnp.abs(values)


def spread(vector: Array, batch: Array) -> Array:
    """Add trailing axes to `vector` so that it broadcasts against `batch`, `[n, ...]`."""
    return vector.reshape(vector.shape + (1,) * (batch.ndim - 1))

"""The numerical rules that every kernel shares."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxteach.core.numerics.platform import on_gpu

# Two results this many units in the last place apart count as equal.
ULPS = 8


def contract(left: Array, right: Array, axes: tuple[int, int] = (-1, 0)) -> Array:
    """Sum the product over one axis of each array; the other axes of `left` come first.

    Every contraction goes through here, because GPUs default to a 10-bit mantissa.
    """
    summed = ((axes[0] % left.ndim,), (axes[1] % right.ndim,))
    return lax.dot_general(left, right, (summed, ((), ())), precision="highest")


def small_product(matrix: Array, right: Array) -> Array:
    """Return matrix·right. In each lane of a `vmap`, this fuses where `contract` would not."""
    return jnp.sum(spread(matrix, right) * right[None], axis=1)


def gather(table: Array, *indices: Any) -> Array:
    """Return `table[indices]`. An index that is out of bounds reads some other entry.

    One flat index, with no check on it, is several times faster on a CPU.
    """
    flat = indices[0]
    for index, size in zip(indices[1:], table.shape[1:], strict=False):
        flat = flat * size + index
    rows = jnp.asarray(table).reshape(-1, *table.shape[len(indices) :])
    return rows.at[flat].get(mode="promise_in_bounds", wrap_negative_indices=False)


def compacted(marked: Array, size: int) -> tuple[Array, Array]:
    """Return the places of the `marked` entries, filled up to `size` with n; and their number."""
    ranks, count = jnp.cumsum(marked, dtype=jnp.int32), len(marked)
    places = jnp.full(size, count, jnp.int32).at[jnp.where(marked, ranks - 1, size)]
    return places.set(jnp.arange(count, dtype=jnp.int32), mode="drop"), ranks[-1]


def at_least(values: Array, floor: float) -> Array:
    """As `maximum`, which beside a reduction goes to a CPU library kernel five times slower."""
    return jnp.where(values < floor, floor, values)


def computed_once(value: Array) -> Array:
    """Return a flag or a whole number as it is, but keep the work behind it in one kernel.

    On a CPU, XLA repeats cheap arithmetic inside each kernel that reads it, but never a reduction.
    """
    if on_gpu():
        return value
    both = jnp.where(lax.iota(jnp.int32, 2) == 0, value.astype(jnp.int32), 0)
    return jnp.sum(both, dtype=jnp.int32).astype(value.dtype)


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


def total(terms: Any) -> Array:
    """Return the sum of a few `terms`, written out so that it fuses with what reads it."""
    summed: Array = sum((terms[k] for k in range(1, len(terms))), terms[0])
    return summed


def weighted_sum(theta: Any, terms: Any) -> Array:
    """Return Σ θₖ·termsₖ, likewise."""
    return total([theta[k] * terms[k] for k in range(len(theta))])


def epsilon(dtype: Any) -> float:
    """Return the gap between 1 and the next number."""
    return float(np.finfo(dtype).eps)


def rounding(values: Array) -> Array:
    """Return the size of a difference that rounding alone can explain, for each entry."""
    return ULPS * epsilon(values.dtype) * jnp.abs(values)


def spread(array: Array, batch: Array) -> Array:
    """Give `array` a trailing axis of size 1 for each axis of `batch` after its first."""
    return array.reshape(array.shape + (1,) * (batch.ndim - 1))

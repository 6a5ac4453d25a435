"""Random choices from float32 draws, which are the same whatever the dtype in use."""

from itertools import accumulate

import jax
import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics.arrays import contract

keys_are_hashed = jax.make_user_context(default_value=False)
"""True while the engine traces a teacher, since all its keys come from `fold_in`."""


def uniforms(key: Array) -> Array:
    """Return two draws from [0, 1). They are the key's own bits, so it must have been hashed."""
    return (jax.random.key_data(key)[:2] >> 8).astype(jnp.float32) * 2.0**-24


def choose(key: Array, candidates: Array) -> Array:
    """Pick one of the `candidates`, `[A]` booleans or weights, with any key."""
    draw = uniforms(key)[0] if keys_are_hashed.value else jax.random.uniform(key, (), jnp.float32)
    return inverse_cdf(candidates, draw)


def inverse_cdf(weights: Array, draw: Array) -> Array:
    """Return the entry of `weights`, `[n]` booleans or shares, on which a float32 `draw` falls."""
    marks = weights.astype(jnp.float32)
    if len(marks) <= 8:
        # Written out, it fuses with its neighbours.
        sums = list(accumulate(marks[k] for k in range(len(marks))))
        return sum(((part <= draw * sums[-1]).astype(jnp.int32) for part in sums), jnp.int32(0))
    # Over a short row, XLA's running sum is ten times slower than a triangular product.
    short = len(marks) <= 128
    ranks = (
        contract(marks, jnp.tri(len(marks), dtype=marks.dtype).T) if short else jnp.cumsum(marks)
    )
    return jnp.sum(ranks <= draw * ranks[-1], dtype=jnp.int32)

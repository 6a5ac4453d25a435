"""Callers' numbers as int32, without wrapping round."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def as_given(value: Any) -> Any:
    """Return an array. What is not JAX's already stays NumPy's, since JAX would drop 32 bits."""
    on_device = any(isinstance(leaf, Array) for leaf in jax.tree.leaves(value))
    return jnp.asarray(value) if on_device else np.asarray(value)


def saturated(value: Any) -> Array:
    """Return int32s, rounded down: the largest for any larger, and −1 for NaN or a negative."""
    array = as_given(value)
    xp, size = array.__array_namespace__(), array.astype(float)
    fits = (size >= 0) & (size < 2.0**31)
    narrow = xp.where(fits, array, xp.zeros_like(array)).astype(np.int32)
    beyond = xp.where(size > 0, np.int32(2**31 - 1), np.int32(-1))
    return jnp.asarray(xp.where(fits, narrow, beyond))


def as_index(value: Any) -> Array:
    """As `saturated`, with −1 for a fraction too."""
    size = as_given(value).astype(float)
    return jnp.where(size == size.__array_namespace__().floor(size), saturated(value), -1)

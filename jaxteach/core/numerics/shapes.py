"""Checks, while tracing, that users' functions return arrays whose types never change."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import keystr

Breach = Callable[[str, str, str], Exception]
"""Makes an error from what was returned, its path in the tree, and what it must be."""


def is_array(value: Any) -> bool:
    """Return whether JAX can trace `value` as one array."""
    try:
        return hasattr(jax.typeof(value), "dtype")
    except TypeError:
        return False


def is_key(value: Any) -> bool:
    """Return whether `value` is a JAX key, or an array of them."""
    return isinstance(value, Array) and jnp.issubdtype(value.dtype, jax.dtypes.prng_key)


def abstract_key() -> Any:
    """Return the shape and type of the keys that the library gives to users' functions."""
    return jax.eval_shape(lambda: jax.random.key(0, impl="threefry2x32"))


def types_of(tree: Any) -> str:
    """Write a pytree with each leaf's type and shape in its place."""

    def kind(leaf: Array) -> str:
        if not is_array(leaf):
            return type(leaf).__name__
        return f"{jax.typeof(leaf).dtype}{list(jnp.shape(leaf)) or ''}"

    return str(jax.tree.map(kind, tree)).replace("'", "")


def require_array_leaves(tree: Any, breach: Breach) -> None:
    """Refuse a pytree that holds anything but arrays."""
    for path, leaf in jax.tree.leaves_with_path(tree):
        if not is_array(leaf):
            raise breach(types_of(leaf), keystr(path), "an array")


def conformed(tree: Any, first: Any, breach: Breach) -> Any:
    """Return `tree` in the types of `first`, which `init` gave, if that loses nothing."""

    def leaf(path: Any, new: Any, old: Any) -> Any:
        given, kept = jax.typeof(new), jax.typeof(old)
        with jax.numpy_dtype_promotion("standard"):
            fits = given.dtype == kept.dtype or jnp.result_type(new, kept.dtype) == kept.dtype
        if not fits or given.shape != kept.shape:
            raise breach(types_of(new), keystr(path), f"{types_of(old)}, as from `init`")
        return new if given.dtype == kept.dtype else jnp.asarray(new, kept.dtype)

    structure: Any = jax.tree.structure(first)
    if jax.tree.structure(tree) != structure:
        raise breach(types_of(tree), "", f"{types_of(first)}, as from `init`")
    return jax.tree.map_with_path(leaf, tree, first)

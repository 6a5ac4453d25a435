"""JAX's loops, made to work inside a caller's `shard_map`.

There a loop's first carry must already be typed as differing between devices, if it ever will.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap

from jaxteach.core.numerics.platform import on_gpu
from jaxteach.core.numerics.pytree import select

T = TypeVar("T")


def varying(tree: T) -> T:
    """Type every leaf as differing between devices. Outside a checked `shard_map`, do nothing."""
    if not (axes := tuple(jax.sharding.get_abstract_mesh().manual_axes)):
        return tree
    same = jnp.bool_(True)
    if jax.typeof(marked := lax.pcast(same, axes, to="varying")) == jax.typeof(same):
        return tree
    # Unlike `pcast`, a selection accepts leaves that vary already. The compiler removes it.
    typed: T = jax.tree.map(lambda leaf: jnp.where(marked, leaf, leaf), tree)
    return typed


def while_loop(running: Callable[[T], Any], body: Callable[[T], T], first: T) -> T:
    """As `lax.while_loop`."""
    return lax.while_loop(running, lambda carry: varying(body(carry)), varying(first))


def repeat(count: Array | int, body: Callable[[T], T], first: T) -> T:
    """Apply `body` `count` times."""
    last: T = lax.fori_loop(0, count, lambda _, carry: varying(body(carry)), varying(first))
    return last


def scan(
    body: Callable[[T, Any], tuple[T, Any]], first: T, *rows: Any, **how: Any
) -> tuple[T, Any]:
    """As `lax.scan`."""

    def typed(carry: T, row: Any) -> tuple[T, Any]:
        carry, result = body(carry, row)
        return varying(carry), result

    return lax.scan(typed, varying(first), *rows, **how)


@custom_vmap
def anywhere(condition: Array) -> Array:
    """Return whether `condition` holds in any lane of any enclosing `vmap`."""
    return jnp.any(condition)


@anywhere.def_vmap
def _over_lanes(size: int, batched: Any, condition: Array) -> tuple[Array, bool]:
    return anywhere(condition), False


def until_still(moving: Callable[[T], Any], body: Callable[[T], T], first: T, group: int = 1) -> T:
    """As `while_loop`, for a `body` that changes nothing of use once `moving` is false.

    So no lane's carry need be held still under `vmap`. Each test makes a GPU wait for the host, so
    there it is made only once in `group` passes.
    """
    passes = partial(repeat, group, body) if on_gpu() else body
    return while_loop(lambda carry: anywhere(moving(carry)), passes, first)


def when(condition: Array, compute: Callable[[], T], otherwise: T) -> T:
    """Return `compute()` if `condition` holds, else `otherwise`.

    Under `vmap`, `lax.cond` always runs both branches. This skips the work when no lane needs it.
    """
    chosen: T = lax.cond(
        anywhere(condition),
        lambda: varying(select(condition, compute(), otherwise)),
        lambda: varying(otherwise),
    )
    return chosen

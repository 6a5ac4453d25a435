"""JAX's loops, made to work inside a caller's `shard_map`.

There a loop's first carry must already be typed as differing between devices, if it ever will.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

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


def when(condition: Array, compute: Callable[[], T], otherwise: T) -> T:
    """Return `compute()` if `condition` holds, else `otherwise`.

    Under `vmap`, `lax.cond` always runs both branches. This skips the work when no lane needs it.
    """

    def once(carry: tuple[Array, T]) -> tuple[Array, T]:
        return jnp.zeros_like(carry[0]), compute()

    return while_loop(lambda carry: carry[0], once, (condition, otherwise))[1]

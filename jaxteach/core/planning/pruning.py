"""An optimistic backup that finds only the exact minima which can matter.

Every pair gets a cheap lower bound. Each state's most promising pair is then minimised exactly, and
after it those whose bound is as good. The rest keep their bound, and cannot be the best.
"""

from collections.abc import Callable
from typing import TypeGuard

import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.confidence.regions import BLOCK, Intersection, Region
from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import compacted, gather, rounding
from jaxteach.core.numerics.platform import on_gpu
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.planning.operator import OptimisticBackup

# With fewer pairs than this, all their minima cost little more than the search, unless the
# region is tight.
LEAST_PAIRS = 512


class _Search(PyTree):
    next_value: Array  # [A·S]
    thetas: Array  # [A·S, d]
    exact: Array
    pending: Array


def prunes(region: Region, backup: OptimisticBackup) -> TypeGuard[Intersection]:
    """Return whether `pruned_backup` applies, and pays."""
    return isinstance(region, Intersection) and (backup.tight or backup.cost.size >= LEAST_PAIRS)


def pruned_backup(
    backup: OptimisticBackup,
    region: Intersection,
    values: Array,
    discount: Array,
    scale_of: Callable[[Array], Array],
) -> tuple[Array, Array]:
    """Return the best-case next value, `[A, S]`, and the θ that give it, `[A, S, d]`.

    They are exact for each pair that is best in its state, or ties, both under `discount` and under
    that times `scale_of(TV)`. Elsewhere the value is a lower bound, and θ is 0.
    """
    shape, pairs = backup.cost.shape, backup.cost.size
    objectives = backup.features.expect(values).reshape(-1, pairs)
    width = 2 * shape[1] if on_gpu() else BLOCK
    if backup.tight:
        width = min(width, 1 << (shape[1] - 1).bit_length())  # a pair for each state

    def rivals(next_value: Array, known: Array, discount: Array) -> tuple[Array, Array]:
        q = backup.q(next_value.reshape(shape), discount)
        best = jnp.min(jnp.where(known.reshape(shape), q, jnp.inf), axis=0)
        close = (q <= (best + 2 * rounding(best))[None]) & backup.allowed
        return (close & backup.cost_range.live[None]).reshape(pairs), best

    def one_pass(search: _Search) -> _Search:
        def one_block(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            next_value, thetas, done = carry
            chosen = lax.dynamic_slice_in_dim(order, done, width)
            real = jnp.where(chosen < pairs, chosen, chosen[0])
            lowest, theta = region.walk(jnp.stack([gather(row, real) for row in objectives]))
            next_value = next_value.at[chosen].set(lowest, mode="drop")
            return next_value, thetas.at[chosen].set(theta.T, mode="drop"), done + width

        order, count = compacted(search.pending, pairs + width)
        first: tuple[Array, Array, Array] = search.next_value, search.thetas, jnp.int32(0)
        next_value, thetas, _ = loops.while_loop(lambda c: c[2] < count, one_block, first)
        exact = search.exact | search.pending
        close, image = rivals(next_value, exact, discount)
        close |= rivals(next_value, exact, scale_of(image) * discount)[0]
        return _Search(next_value, thetas, exact, close & ~exact)

    bounds = region.lower_bound(objectives)
    promising = rivals(bounds, jnp.ones(pairs, bool), discount)[0]
    # The goals are never pending, so they count as exact.
    goals = jnp.tile(~backup.cost_range.live, shape[0])
    first = _Search(bounds, jnp.zeros_like(objectives.T), goals, promising)
    last = loops.while_loop(lambda search: jnp.any(search.pending), one_pass, first)
    return last.next_value.reshape(shape), last.thetas.reshape(*shape, -1)

"""Between optimistic backups: the cost of the last one's instructions, with its θ held fixed.

A sweep under one policy reads one pair in each state and takes no minimum, so a few of them save
backups at a fraction of their cost.
"""

from functools import partial

import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics.arrays import contract, gather, weighted_sum
from jaxteach.core.planning.krylov import bicgstab
from jaxteach.core.planning.operator import OptimisticBackup
from jaxteach.core.problem.features import SparseFeatures, sum_over_slots

_KRYLOV_STEPS = 8  # of two sweeps each


def frozen_cost(
    backup: OptimisticBackup, thetas: Array, discount: Array, values: Array, q: Array
) -> Array:
    """Estimate the cost, `[S]`, of the policy that is greedy for `q`, the backup of `values`.

    `thetas` has each pair's θ, `[A, S, d]`.
    """
    source, image = backup.source, jnp.min(q, axis=0)
    # On a CPU, `argmin` across long rows takes longer than the backup.
    actions = lax.broadcasted_iota(q.dtype, q.shape, 0)
    policy = jnp.min(jnp.where(q <= image[None], actions, len(q) - 1), axis=0).astype(jnp.int32)
    states = jnp.arange(len(policy), dtype=jnp.int32)
    rows = [gather(source.components, k, states, policy) for k in range(len(source.components))]
    rates = jnp.where(backup.cost_range.live, discount, 0)[None] * gather(thetas, policy, states).T
    moves = weighted_sum(rates[..., None], rows)
    onward = partial(contract, moves)
    if isinstance(source, SparseFeatures):
        onward = partial(sum_over_slots, moves.T, gather(source.successors, states, policy).T)
    step = bicgstab(lambda change: change - onward(change), image - values, _KRYLOV_STEPS)
    return jnp.where(jnp.isfinite(step).all(), values + step, image)

"""K learner types by EM. Each has a table of outcomes, and a learner keeps one type throughout.

A cell is an outcome of a state-instruction pair. There are L learners and C cells, and G runs go
together, on the last axis.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.special import logsumexp

from jaxteach.core.numerics.arrays import contract
from jaxteach.core.numerics.pytree import PyTree, static

# Each cell of the pooled table gets this many imagined rows, which the types divide among them.
_POOLED_PRIOR = 0.5
# Each pair of a type's table gets this many more, spread as the pooled table has it. So one type,
# or several that are alike, have the pooled table itself.
_TYPE_PRIOR = 4.0
_MOST_STEPS = 2000
# In nats a row.
_TOLERANCE = 1e-7


class Counts(PyTree):
    """How often each learner met each cell.

    Attributes:
        pair: Each cell's pair, `[C]`.
        counts: `[L, C]`; or `[n]`, for the entries at `places`.
        places: None, or the learners and the cells of those entries.
    """

    pair: Array
    counts: Array
    places: tuple[Array, Array] | None
    learners: int = static()

    def by_learner(self, weights: Array) -> Array:
        """Sum `weights`, `[C, ...]`, over each learner's rows."""
        if self.places is None:
            return contract(self.counts, weights)
        return self._gathered(weights, self.places[1], self.places[0], self.learners)

    def by_cell(self, weights: Array) -> Array:
        """Sum `weights`, `[L, ...]`, over each cell's rows."""
        if self.places is None:
            return contract(self.counts, weights, (0, 0))
        return self._gathered(weights, self.places[0], self.places[1], len(self.pair))

    def normalised(self, table: Array) -> Array:
        """Make the cells of each pair sum to 1."""
        return table / jax.ops.segment_sum(table, self.pair, len(self.pair))[self.pair]

    def _gathered(self, weights: Array, sources: Array, targets: Array, size: int) -> Array:
        terms = self.counts[:, None] * weights.reshape(len(weights), -1)[sources]
        return jax.ops.segment_sum(terms, targets, size).reshape(size, *weights.shape[1:])


class Types(PyTree):
    """Fitted types.

    Attributes:
        tables: `[C, K, G]`.
        shares: `[K, G]`.
        pooled: The table of one type for all, `[C, G]`.
        objective: The log-posterior that EM raises, `[G]`.
        converged: `[G]`.
    """

    tables: Array
    shares: Array
    pooled: Array
    objective: Array
    converged: Array


def fit_types(counts: Counts, runs: tuple[Array, Array, Array]) -> Types:
    """Run EM to convergence.

    `runs` is each run's learners, `[L, G]` booleans; the rows that each of its types starts from,
    `[C, K, G]`; and its first shares, `[K, G]`.
    """
    used, first, shares = runs
    weights = used.astype(first.dtype)
    totals = counts.by_cell(weights)
    pooled = counts.normalised(totals + _POOLED_PRIOR)
    prior = _POOLED_PRIOR / len(shares) + _TYPE_PRIOR * pooled[:, None]
    tolerance = _TOLERANCE * (1 + jnp.sum(totals, axis=0))

    def step(carry: tuple[Types, Array]) -> tuple[Types, Array]:
        last, steps = carry
        logs, log_shares = jnp.log(last.tables), jnp.log(last.shares)
        joint = counts.by_learner(logs) + log_shares[None]
        scores = logsumexp(joint, axis=1)
        members = jnp.exp(joint - scores[:, None]) * weights[:, None]
        sizes = jnp.sum(members, axis=0) + 1
        objective = jnp.sum(scores * weights, axis=0) + jnp.sum(log_shares, axis=0)
        objective += jnp.sum(prior * logs, axis=(0, 1))
        tables = counts.normalised(counts.by_cell(members) + prior)
        settled = objective - last.objective <= tolerance
        new = Types(tables, sizes / jnp.sum(sizes, axis=0)[None], pooled, objective, settled)

        def held(old: Array, new: Array) -> Array:
            return jnp.where(jnp.broadcast_to(last.converged, old.shape), old, new)

        # A run that has settled is frozen, so that it does not depend on the others.
        return jax.tree.map(held, last, new), steps + 1

    lowest = jnp.full_like(tolerance, -jnp.inf)
    start = Types(counts.normalised(first + prior), shares, pooled, lowest, lowest > 0)
    return lax.while_loop(
        lambda carry: ~jnp.all(carry[0].converged) & (carry[1] < _MOST_STEPS),
        step,
        (start, jnp.int32(0)),
    )[0]

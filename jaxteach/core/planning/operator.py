"""The optimistic backup, with the problem laid out for it.

Planning spends its time here. Arrays are `[A, S]`, not `[S, A]`: with states last, the minimum
over instructions is a few long vector operations. One φ serves all lanes, so under `vmap` a dense
backup is a single matrix product.
"""

from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxteach.core.confidence.regions import Region
from jaxteach.core.numerics.arrays import contract
from jaxteach.core.numerics.pytree import PyTree, static
from jaxteach.core.planning.scaling import CostRange
from jaxteach.core.problem.features import DenseFeatures, SparseFeatures, gather
from jaxteach.core.problem.problem import Problem

_MOST_UNROLLED = 32


class _Dense(PyTree):
    table: Array  # [S′, components that vary, A, S]
    rows: Array  # [S′, d]: one playable pair's row, which is all there is to a constant component
    constant: tuple[int, ...] = static()

    def expect(self, values: Array) -> Array:
        varying = contract(values, self.table)
        if not self.constant:
            return varying
        is_constant = np.isin(np.arange(self.rows.shape[1]), self.constant)
        if len(varying) > 1:
            varying = varying[np.maximum(np.cumsum(~is_constant) - 1, 0)]
        shared = contract(values, self.rows)
        return jnp.where(is_constant[:, None, None], shared[:, None, None], varying)


class _Sparse(PyTree):
    weights: Array  # [K, d, A, S]
    successors: Array  # [K, A, S]

    def expect(self, values: Array) -> Array:
        if len(self.weights) > _MOST_UNROLLED:
            return jnp.sum(self.weights * gather(values, self.successors)[:, None], axis=0)
        # Written out, the gathers fuse with the sum, which is several times faster on a CPU.
        terms = [
            self.weights[k] * gather(values, self.successors[k])[None]
            for k in range(len(self.weights))
        ]
        return sum(terms[1:], terms[0])


class OptimisticBackup(PyTree):
    """Line 7 of Algorithm 2: Q = c + ν·min over the region of ⟨θ, φ_V⟩."""

    features: _Dense | _Sparse
    cost: Array
    allowed: Array
    cost_range: CostRange

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """Lay out `problem` for planning. Do it once: it copies φ."""
        source = problem.features
        features: _Dense | _Sparse
        if isinstance(source, SparseFeatures):
            features = _Sparse(source.components.transpose(3, 0, 2, 1), source.successors.T)
        else:
            assert isinstance(source, DenseFeatures)
            varying = [k for k in range(problem.num_components) if k not in source.constant] or [0]
            state, action = jnp.divmod(jnp.argmax(problem.playable), problem.num_actions)
            table = source.components[np.array(varying)].transpose(3, 0, 2, 1)
            features = _Dense(table, source.row(state, action)[0].T, source.constant)
        costs = CostRange.of(problem.cost, problem.playable)
        return cls(features, problem.cost.T, problem.allowed.T, costs)

    def best_case_next_value(self, region: Region, values: Array) -> Array:
        """Return the lowest expected next value over plausible learners, `[A, S]` (Algorithm 2)."""
        return region.minimum(self.features.expect(values))

    def q(self, next_value: Array, discount: Array) -> Array:
        """Return Q, `[A, S]`: 0 at a goal, and `inf` where an instruction is not allowed."""
        discount = jnp.where(self.cost_range.live, discount, 0)[None]
        return jnp.where(self.allowed, self.cost + discount * next_value, jnp.inf)

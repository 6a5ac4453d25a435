"""The optimistic backup, with the problem laid out for it.

Planning spends its time here. Arrays are `[A, S]`, not `[S, A]`: with states last, the minimum
over instructions is a few long vector operations.
"""

from typing import Self

import jax.numpy as jnp
from jax import Array

from jaxteach.core.confidence.regions import Region, Segment
from jaxteach.core.numerics.platform import on_gpu
from jaxteach.core.numerics.pytree import PyTree, static
from jaxteach.core.planning.layouts import DenseLayout, SparseLayout, least_of_two
from jaxteach.core.planning.scaling import CostRange
from jaxteach.core.problem.features import DenseFeatures, Features, SparseFeatures
from jaxteach.core.problem.problem import Problem


class OptimisticBackup(PyTree):
    """Line 7 of Algorithm 2: Q = c + ν·min over the region of ⟨θ, φ_V⟩.

    `tight` says that regions will usually be far smaller than B, so that every minimum is dear.
    """

    source: Features
    features: DenseLayout | SparseLayout
    cost: Array
    allowed: Array
    cost_range: CostRange
    tight: bool = static(default=False)

    @classmethod
    def of(cls, problem: Problem, *, tight: bool = False) -> Self:
        """Lay out `problem` for planning. Do it once: it copies φ."""
        source = problem.features
        features: DenseLayout | SparseLayout
        if isinstance(source, SparseFeatures):
            features = SparseLayout.of(source)
        else:
            assert isinstance(source, DenseFeatures)
            features = DenseLayout.of(problem, source)
        costs = CostRange.of(problem.cost, problem.playable)
        return cls(source, features, problem.cost.T, problem.allowed.T, costs, tight)

    def best_case_next_value(self, region: Region, values: Array) -> Array:
        """Return the lowest expected next value over plausible learners, `[A, S]` (Algorithm 2)."""
        if isinstance(region, Segment) and not (self.source.gains_from_batching or on_gpu()):
            least: Array = least_of_two(self.features, region.ends, values)
            return least
        return region.minimum(self.features.expect(values))

    def q(self, next_value: Array, discount: Array) -> Array:
        """Return Q, `[A, S]`: 0 at a goal, and `inf` where an instruction is not allowed."""
        discount = jnp.where(self.cost_range.live, discount, 0)[None]
        return jnp.where(self.allowed, self.cost + discount * next_value, jnp.inf)

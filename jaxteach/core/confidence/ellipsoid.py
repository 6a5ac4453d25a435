"""Lemma 1 of Wang et al.: an ellipsoid round the regression of next values on their features."""

import jax.numpy as jnp
from jax import Array

from jaxteach.bounds import confidence_radius
from jaxteach.core.confidence.protocol import ConfidenceSet, Values
from jaxteach.core.confidence.regions import Inner, Region, contains_vertices, intersect
from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.numerics.arrays import contract
from jaxteach.core.numerics.pytree import static
from jaxteach.core.problem.problem import Problem, Transition


class RidgeEllipsoid(ConfidenceSet):
    """The set of Algorithm 1, with the options of `OptimisticTeacher` filled in."""

    lam: Array
    delta0: Array
    delta: Array | float = 0.1
    value_bound: Array | float = 1.0
    radius_scale: Array | float = 1.0
    inner: Inner = static(default="exact")

    def init(self, problem: Problem, theta0: Array, delta0: Array) -> Ridge:
        return Ridge.start(theta0, self.lam)

    def update(
        self, problem: Problem, statistics: Ridge, transition: Transition, values: Values
    ) -> Ridge:
        weights, successors = problem.features.row(transition.state, transition.action)
        # A jump to the goal looks like an arrival, so the mean outcome is γ⟨φ_V, θ⟩.
        feature = problem.discount * contract(weights, values(successors))
        outcome = jnp.where(transition.done, 0, values(transition.next_state))
        return statistics.update(problem.feasible, feature, outcome)

    def region(self, problem: Problem, statistics: Ridge, steps: Array) -> Region:
        return intersect(problem.feasible, statistics, self._radius(problem, steps), self.inner)

    def information(self, statistics: Ridge) -> Array:
        return statistics.log_determinant()

    def covers_feasible(self, problem: Problem, statistics: Ridge, steps: Array) -> Array:
        return contains_vertices(problem.feasible, statistics, self._radius(problem, steps)).all()

    def inspect(self, problem: Problem, statistics: Ridge, steps: Array) -> dict[str, Array]:
        return {
            "estimate": statistics.estimate(problem.feasible),
            "precision": statistics.precision(problem.feasible),
            "radius": self._radius(problem, steps),
        }

    def _radius(self, problem: Problem, steps: Array) -> Array:
        """Line 1's ball, and then Lemma 1's radius."""
        lemma = confidence_radius(
            jnp.maximum(steps, 1),
            value_bound=self.value_bound,
            size=problem.num_components,
            lam=self.lam,
            delta0=self.delta0,
            delta=self.delta,
            scale=self.radius_scale,
        )
        return jnp.where(steps > 0, lemma, jnp.sqrt(self.lam) * self.delta0)

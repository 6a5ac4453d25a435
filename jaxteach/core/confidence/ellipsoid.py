"""Lemma 1 of Wang et al.: an ellipsoid round the regression of next values on their features."""

import jax.numpy as jnp
from jax import Array

from jaxteach.bounds import confidence_radius
from jaxteach.core.confidence.protocol import ConfidenceSet, Values
from jaxteach.core.confidence.regions import Inner, Region, intersect, within
from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.confidence.unrolled import MOST_COMPONENTS, UnrolledRidge
from jaxteach.core.numerics.pytree import static
from jaxteach.core.problem.problem import Problem, Transition

Statistics = Ridge | UnrolledRidge


class RidgeEllipsoid(ConfidenceSet):
    """The set of Algorithm 1, with the options of `OptimisticTeacher` filled in."""

    lam: Array
    delta0: Array
    delta: Array | float = 0.1
    value_bound: Array | float = 1.0
    radius_scale: Array | float = 1.0
    inner: Inner = static(default="exact")

    def init(self, problem: Problem, theta0: Array, delta0: Array) -> Statistics:
        return (UnrolledRidge if len(theta0) <= MOST_COMPONENTS else Ridge).start(theta0, self.lam)

    def update(
        self, problem: Problem, statistics: Statistics, transition: Transition, values: Values
    ) -> Statistics:
        # A jump to the goal looks like an arrival, so the mean outcome is γ⟨φ_V, θ⟩.
        feature = problem.discount * values.expected(problem, transition)
        outcome = jnp.where(transition.done, 0, values(transition.next_state))
        return statistics.update(problem.feasible, feature, outcome)

    def region(self, problem: Problem, statistics: Statistics, steps: Array) -> Region:
        return intersect(
            problem.feasible, statistics.stacked(), self._radius(problem, steps), self.inner
        )

    def information(self, statistics: Statistics) -> Array:
        return statistics.log_determinant()

    def covers_feasible(self, problem: Problem, statistics: Statistics, steps: Array) -> Array:
        return within(statistics.farthest_vertex(problem.feasible), self._radius(problem, steps))

    def inspect(self, problem: Problem, statistics: Statistics, steps: Array) -> dict[str, Array]:
        return {
            "estimate": statistics.stacked().estimate(problem.feasible),
            "precision": statistics.stacked().precision(problem.feasible),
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

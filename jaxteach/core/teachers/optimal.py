"""The teacher that knows θ."""

import jax
from jax import Array

from jaxteach.core.planning.bellman import Solution
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.fixed import FixedTeacher, WhiteBoxTeacher


class OptimalTeacher(FixedTeacher, WhiteBoxTeacher):
    """Follows the true learner's optimal policy, which no teacher beats on average.

    Example:
        >>> results = jaxteach.sweep(scenario, jaxteach.OptimalTeacher())
        >>> print(f"{results.adjusted_cost.sel(start=0).mean():.3f}")
        2.703
    """

    kind = "optimal"

    def prepare(self, key: Array, problem: Problem) -> tuple[Array, Solution]:
        if self.learner is None or self.solution is None:
            raise ValueError("OptimalTeacher needs its learners and their solutions")
        return self.learner.theta, self.solution

    def choices(self, shared: tuple[Array, Solution]) -> Array:
        return jax.nn.one_hot(shared[1].policy, shared[1].q.shape[-1], dtype=bool)

    def estimate(
        self, shared: tuple[Array, Solution], state: Array, position: Array
    ) -> tuple[Array, Array]:
        theta, solution = shared
        return theta[state], solution.values[state, position]

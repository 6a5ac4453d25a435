"""The teacher that knows nothing."""

import jax.numpy as jnp
from jax import Array

from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.fixed import FixedTeacher


class RandomTeacher(FixedTeacher):
    """Gives any allowed instruction, with equal probability.

    Example:
        >>> results = jaxteach.sweep(scenario, jaxteach.RandomTeacher(), seeds=2000)
        >>> print(f"{results.cost.mean():.0f}")
        3
    """

    kind = "random"

    def prepare(self, key: Array, problem: Problem) -> Array:
        return jnp.asarray(problem.allowed)

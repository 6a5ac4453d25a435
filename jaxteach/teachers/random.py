"""The teacher that knows nothing."""

from jax import Array

from jaxteach.problem import Problem
from jaxteach.teachers.fixed import FixedTeacher


class RandomTeacher(FixedTeacher):
    """Gives any allowed instruction, with equal probability."""

    kind = "random"

    def prepare(self, key: Array, problem: Problem) -> Array:
        return problem.allowed

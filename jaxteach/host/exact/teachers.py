"""Exact plans that a teacher's `prepare` could make, made on the host instead.

There they need no compilation, are in float64, stay quick on deep chains, and serve many teachers.
"""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from jaxteach.core.planning.bellman import Solution
from jaxteach.core.problem.problem import Learner, Problem
from jaxteach.core.teachers.belief import BayesianTeacher
from jaxteach.core.teachers.optimistic import OptimisticTeacher, bound_candidates
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.errors import ConvergenceError
from jaxteach.host.exact.solve import solve


class HostSolver:
    """Fills in the configured teachers of one problem."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem.replace(horizon=None)
        self._solved = lru_cache(maxsize=2)(self._solve)
        self._largest = lru_cache(maxsize=None)(self._largest_cost)

    def fill(self, teacher: Teacher) -> Teacher:
        """Solve a Bayesian teacher's particles, or estimate Algorithm 1's C."""
        feasible = self._problem.feasible
        if isinstance(teacher, BayesianTeacher):
            return teacher.replace(
                solution=self._solved(np.asarray(teacher.particles, float).tobytes())
            )
        if not isinstance(teacher, OptimisticTeacher):
            return teacher
        if teacher.delta0 == 0 or (teacher.delta0 is None and feasible.dimension == 0):
            return teacher.replace(value_bound=None)  # θ is known
        if teacher.value_bound is not None:
            return teacher
        theta0 = feasible.base_point() if teacher.theta0 is None else np.asarray(teacher.theta0)
        return teacher.replace(value_bound=self._largest(tuple(theta0)))

    def _solve(self, particles: bytes) -> Solution:
        thetas: Any = np.frombuffer(particles).reshape(-1, self._problem.num_components)
        return solve(self._problem, Learner(self._problem.features, thetas))

    def _largest_cost(self, theta0: tuple[float, ...]) -> float:
        largest = 0.0
        for theta in bound_candidates(self._problem, np.array(theta0)):
            with suppress(ConvergenceError):  # as good as infinite
                values = np.asarray(solve(self._problem, theta).values)
                largest = values.max(where=np.isfinite(values), initial=largest)
        return largest

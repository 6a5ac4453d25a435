"""Exact plans that a teacher's `prepare` could make, made on the host instead.

There they need no compilation, are in float64, stay quick on deep chains, and serve many teachers.
"""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from jaxteach.core.planning.bellman import DetailedSolution, Solution
from jaxteach.core.problem.memory.task import CardTask
from jaxteach.core.problem.pomdp import Pomdp
from jaxteach.core.problem.problem import Learner, Problem
from jaxteach.core.problem.task import Task
from jaxteach.core.teachers.optimistic import bound_candidates
from jaxteach.core.teachers.services import Solver
from jaxteach.host.exact.schedules import ScheduleSolver
from jaxteach.host.exact.solve import for_each, solve
from jaxteach.host.exact.solvers import optimise
from jaxteach.host.runtime.machine import require_memory
from jaxteach.host.scenarios.learner import point_of


class HostSolver(Solver):
    """Solves one problem for any number of teachers, and remembers the answers."""

    on_host = True

    def __init__(self, problem: Problem, learner: Learner | None = None) -> None:
        super().__init__(problem.replace(horizon=None), learner)
        self._solved = lru_cache(maxsize=2)(self._solve_bytes)
        self._largest = lru_cache(maxsize=None)(self._largest_cost)

    def solve(self, thetas: Any) -> Solution:
        needed = 36 * len(thetas) * self.problem.cost.size
        require_memory(needed, f"the plans of {len(thetas):,} particles", "use fewer")
        return self._solved(np.asarray(thetas, float).tobytes())

    def largest_cost(self, theta0: Any) -> float:
        return self._largest(tuple(theta0))

    def _solve(self, problem: Problem, learner: Learner) -> DetailedSolution:
        return DetailedSolution.of(solve(problem, learner))

    def _solve_bytes(self, thetas: bytes) -> Solution:
        rows = np.frombuffer(thetas).reshape(-1, self.problem.num_components)
        return DetailedSolution.of(self._roughly(rows))

    def _largest_cost(self, theta0: tuple[float, ...]) -> float:
        largest = 0.0
        for theta in bound_candidates(self.problem, np.array(theta0)):
            solution = self._roughly(point_of(self.problem, "theta", theta))
            if solution.converged:  # else it is as good as infinite
                values = np.asarray(solution.values)
                largest = values.max(where=np.isfinite(values), initial=largest)
        return largest

    def _roughly(self, thetas: Any) -> Solution:
        learner = Learner(self.problem.features, thetas)
        return for_each(partial(optimise, roughly=True), self.problem, learner)


def solver_of(problem: Problem | Task, learner: Learner | None = None) -> Solver:
    """Return what `with_solutions` is given."""
    if isinstance(problem, Pomdp):
        from jaxteach.host.exact.pomdp import PomdpSolver  # which no table should wait for

        return PomdpSolver(problem)
    if isinstance(problem, CardTask):
        return ScheduleSolver(problem)
    return HostSolver(problem, learner) if isinstance(problem, Problem) else Solver(problem)

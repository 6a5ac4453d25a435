"""What a teacher is told before it runs: the scenario's defaults, and exact solutions."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxteach.core.numerics.pytree import cast
from jaxteach.core.planning.bellman import DetailedSolution, Solution
from jaxteach.core.planning.policy_iteration import detailed_solution
from jaxteach.core.planning.schedules.plan import SchedulePlan, plan_schedule
from jaxteach.core.problem.memory.reviewer import Reviewer
from jaxteach.core.problem.memory.task import CardTask
from jaxteach.core.problem.problem import Learner, Problem
from jaxteach.errors import InputError


class Context(NamedTuple):
    """What a `Scenario` shows to `Teacher.with_defaults`.

    Attributes:
        problem: What teachers know.
        theta0: The scenario's θ0, or None.
        delta0: Its δ0, or None.
        rules: Its classical rules, by name.
        pure_types: Whether each learner is taken to be one component.

    Example:
        >>> jaxteach.PriorTeacher().with_defaults(jaxteach.Context(problem, [0.6, 0.4])).theta0
        [0.6, 0.4]
    """

    problem: Any
    theta0: Any = None
    delta0: Any = None
    rules: Mapping[str, Any] = {}
    pure_types: bool = False
    point_of: Callable[[Any], Any] = jnp.asarray  # checks a θ0 that a user gave


class Solver:
    """Gives exact solutions to `Teacher.with_solutions`. In a sweep they are found in float64.

    Attributes:
        problem: What it solves.

    Example:
        >>> print(jaxteach.Solver(problem).solve([[1.0, 0.0], [0.5, 0.5]]).values[:, 0].round(1))
        [2.2 4. ]
    """

    on_host = False

    def __init__(self, problem: Any, learner: Learner | None = None) -> None:
        self.problem = problem
        self._truth = None if learner is None else (learner, self._solve(problem, learner))

    def truth(self) -> tuple[Learner, Solution]:
        """Return the L true learners, and their solutions with a leading axis L.

        A lesson has no true learner, so there it raises `InputError`.
        """
        if self._truth is None:
            raise InputError("this teacher must know θ; if you do, use the prior teacher with it")
        return self._truth

    def solve(self, thetas: Any) -> Solution:
        """Return the solution for each row of `thetas`, `[N, d]`, even if not `converged`."""
        return self._solve(self.problem, Learner(self.problem.features, jnp.asarray(thetas)))

    # Estimates C, the bound on Algorithm 1's values. Only a solver `on_host` does.
    def largest_cost(self, theta0: Any) -> float:
        raise NotImplementedError

    # The `vectors` and `actions` of a `Pomdp`'s policy. Only a solver `on_host` finds them.
    def plans(self, tolerance: Any, effort: Any) -> tuple[Any, Any]:
        raise InputError(
            "beliefs are planned over on the host; give the teacher the `vectors` and `actions` "
            "that solve_pomdp returns"
        )

    # A `CardTask`'s plan for each of a stack of reviewers, even if not `converged`.
    def schedules(self, reviewers: Reviewer) -> SchedulePlan:
        plans: SchedulePlan = _plan_each(*cast((reviewers, self.problem), self.problem.dtype))
        return plans

    def _solve(self, problem: Problem, learner: Learner) -> DetailedSolution:
        solution: DetailedSolution = _solve_each(problem, learner)
        return solution


@jax.jit
def _solve_each(problem: Problem, learner: Learner) -> Any:
    learner = cast(learner, problem.dtype)
    return lax.map(
        lambda row: detailed_solution(problem, learner.replace(theta=row)), learner.theta
    )


@jax.jit
def _plan_each(reviewers: Reviewer, task: CardTask) -> Any:
    return lax.map(lambda reviewer: plan_schedule(reviewer, task.retentions), reviewers)

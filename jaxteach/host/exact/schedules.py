"""The schedules that the teachers of cards follow, planned in float64."""

from typing import Any

import jax
import numpy as np

from jaxteach.core.numerics.digests import digest
from jaxteach.core.numerics.pytree import cast, stack
from jaxteach.core.planning.schedules.plan import SchedulePlan, plan_schedule
from jaxteach.core.problem.memory.reviewer import Reviewer
from jaxteach.core.problem.memory.task import CardTask
from jaxteach.core.teachers.services import Solver
from jaxteach.errors import ConvergenceError
from jaxteach.host.checks import values

_plan = jax.jit(plan_schedule)


class ScheduleSolver(Solver):
    """Plans for each type once, for the learners and any number of teachers."""

    on_host = True

    def __init__(self, problem: CardTask) -> None:
        super().__init__(problem)
        self._planned: dict[str, SchedulePlan] = {}

    def schedules(self, reviewers: Reviewer) -> SchedulePlan:
        rows, structure = jax.tree.flatten(cast(reviewers, np.float64))
        each = (jax.tree.unflatten(structure, row) for row in zip(*rows, strict=True))
        return stack(map(self._of, each))

    def _of(self, reviewer: Any) -> SchedulePlan:
        if (name := digest(reviewer)) not in self._planned:
            with jax.enable_x64(True):
                self._planned[name] = jax.device_get(_plan(reviewer, self.problem.retentions))
        if not self._planned[name].converged:
            raise ConvergenceError(
                f"the schedule for the weights {values.shown(reviewer.memory.weights)} did not "
                f"converge: their cards may never reach a stability of "
                f"{reviewer.goal_stability:g} days; lower goal_stability"
            )
        return self._planned[name]

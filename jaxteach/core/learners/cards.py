"""The people who review one card until it is learnt, with no grid over its state."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxteach.core.learners.protocol import Feedback, LearnerProcess
from jaxteach.core.numerics.arrays import gather
from jaxteach.core.numerics.pytree import T, select
from jaxteach.core.numerics.sampling import inverse_cdf, uniforms
from jaxteach.core.planning.schedules.grid import Grid
from jaxteach.core.planning.schedules.plan import SchedulePlan
from jaxteach.core.problem.memory.protocol import LAPSE
from jaxteach.core.problem.memory.reviewer import Reviewer
from jaxteach.core.problem.memory.task import NEW

# A card fails once its recall after a day is below this. In half-life regression each lapse makes
# the next one likelier, so some cards would never end. The other models never sink so far.
_HOPELESS = 1e-6


class Study(NamedTuple):
    """Which `learner` it is, and their `card`, whose state means nothing while it is `new`."""

    learner: Array
    card: Any
    new: Array


class Known(NamedTuple):
    """What a white-box teacher sees. Only a sweep makes the `plan`, if the model has one."""

    reviewer: Reviewer
    card: Any
    plan: SchedulePlan | None


class CardLearner(LearnerProcess):
    """A review costs its grade's seconds, and the first study nothing.

    Attributes:
        reviewers: The L learners, stacked.
        plans: Theirs, likewise. They give the adjusted cost, and never move a card.
    """

    reviewers: Reviewer
    plans: SchedulePlan | None = None

    @property
    def count(self) -> int:
        return len(self.reviewers.goal_stability)

    def with_solutions(self, solver: Any) -> Self:
        if self.reviewers.memory.difficulties is None:
            return self
        return self.replace(plans=solver.schedules(self.reviewers))

    def init(self, key: Array, index: Array, start: Array) -> tuple[Study, Feedback]:
        reviewer = _row(self.reviewers, index)
        free = jnp.zeros_like(reviewer.goal_stability)
        hidden = Study(index, reviewer.first(LAPSE), jnp.bool_(True))
        return hidden, Feedback(jnp.int32(NEW), free, jnp.bool_(False))

    def step(self, key: Array, hidden: Study, action: Array) -> tuple[Study, Feedback]:
        reviewer, draw = _row(self.reviewers, hidden.learner), uniforms(key)[0]
        days = action.astype(reviewer.goal_stability.dtype)
        first = inverse_cdf(reviewer.first_grade_chances, draw) + LAPSE
        later = inverse_cdf(reviewer.chances(hidden.card, days), draw) + LAPSE
        card = select(hidden.new, reviewer.first(first), reviewer.review(hidden.card, days, later))
        cost = gather(self.reviewers.cost_by_grade, hidden.learner, later - LAPSE)
        hopeless = reviewer.memory.recall(card, 1) < _HOPELESS
        return Study(hidden.learner, card, jnp.bool_(False)), Feedback(
            observation=jnp.where(hidden.new, first, later),
            cost=jnp.where(hidden.new, 0, cost),
            done=reviewer.learnt(card) | hopeless,
            legal=hidden.new | (action >= 1),
            failed=hopeless,
        )

    def revealed(self, hidden: Study) -> Known:
        plan = None if self.plans is None else _plan_of(self.plans, hidden.learner)
        return Known(_row(self.reviewers, hidden.learner), hidden.card, plan)

    def optimum(self, hidden: Study) -> Array | None:
        """The grid's V is not quite the least cost, but any V leaves the adjusted mean exact."""
        reviewer, _, plan = self.revealed(hidden)
        return None if plan is None else plan.value_of_new_card(reviewer)

    def regret(self, hidden: Study, action: Array) -> Array | None:
        reviewer, card, plan = self.revealed(hidden)
        if plan is None:
            return None
        waiting = plan.value_of_waiting(reviewer, card, action.astype(plan.values.dtype))
        return jnp.where(hidden.new, 0, waiting - plan.value(reviewer, card))


class _Page(Grid):
    """One learner's grid, over tables that hold every learner's rows, one under another."""

    first_row: Array

    def row(self, difficulty: Array) -> tuple[Array, Array]:
        row, down = super().row(difficulty)
        return self.first_row + row, down


def _plan_of(plans: SchedulePlan, index: Array) -> SchedulePlan:
    """Read the tables in place, since to pick one would copy it in each lane at each step."""
    _, rows, columns = plans.values.shape
    return plans.replace(
        grid=_Page(**vars(_row(plans.grid, index)), first_row=index * rows),
        converged=gather(plans.converged, index),
        values=plans.values.reshape(-1, columns),
        retention=plans.retention.reshape(-1, columns),
    )


def _row(stacked: T, index: Array) -> T:
    row: T = jax.tree.map(lambda leaf: gather(leaf, index), stacked)
    return row

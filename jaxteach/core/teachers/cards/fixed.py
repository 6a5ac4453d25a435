"""The teachers of cards that learn nothing about the person."""

from collections.abc import Sequence
from dataclasses import field
from typing import Annotated, Any, NamedTuple, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.pytree import take
from jaxteach.core.problem.memory.reviewer import Reviewer
from jaxteach.core.problem.memory.task import CardTask
from jaxteach.core.problem.problem import Transition
from jaxteach.core.teachers.cards.tracking import (
    UPKEEP,
    CardTeacher,
    followed,
    instruction,
    new_cards,
    whole_days,
)
from jaxteach.core.teachers.protocol import Revealed, Teacher
from jaxteach.core.teachers.services import Solver
from jaxteach.core.teachers.settings import SOLVED, Check
from jaxteach.errors import InputError

Weights = Annotated[ArrayLike | Sequence[float] | None, Check("memory", axes=1)]


class _Assumed(NamedTuple):
    types: Reviewer  # a stack of one
    retentions: Array


class _Assuming(CardTeacher):
    """Takes everyone for one type. Its state is the card, as that type would hold it."""

    weights: Weights = field(default=None, kw_only=True)

    def prepare(self, key: Array, problem: CardTask) -> _Assumed:
        return _Assumed(problem.assumed(self.weights), jnp.asarray(problem.retentions))

    def init(self, key: Array, shared: _Assumed, previous: Any) -> Any:
        return new_cards(shared.types)

    def observe(
        self, key: Array, shared: _Assumed, state: Any, transition: Transition
    ) -> tuple[Any, bool]:
        return followed(shared.types, state, transition)[0], False


class FixedRetentionTeacher(_Assuming):
    """Reviews a card when it thinks that recall has fallen to `retention`, as Anki does.

    Attributes:
        retention: That chance.
        weights: Those that it takes the learner to have; by default the model's own.

    Example:
        >>> cards = jaxteach.builtin("spaced-repetition")
        >>> lesson = jaxteach.Lesson(cards, jaxteach.FixedRetentionTeacher(0.9))
        >>> lesson.report(4)
        >>> lesson.instruction
        8
    """

    kind = "fixed-retention"

    retention: Annotated[ArrayLike, Check("number", above=0, below=1)] = 0.9

    def objection(self, problem: Any) -> str:
        return Teacher.objection(self, problem)

    def act(self, key: Array, shared: _Assumed, state: Any, position: Array) -> tuple[Array, Any]:
        reviewer, card = take((shared.types, state), 0)
        days = whole_days(reviewer.memory.interval(card, self.retention))
        return instruction(days, position), state


class ScheduleTeacher(_Assuming):
    """Follows the cheapest schedule for the weights that it is given, whoever it meets.

    Attributes:
        weights: Those that it plans for; by default the model's own.

    Example:
        >>> cards = jaxteach.builtin("spaced-repetition")
        >>> lesson = jaxteach.Lesson(cards, jaxteach.ScheduleTeacher())
        >>> lesson.report(3)
        >>> lesson.instruction
        2
    """

    kind = "schedule"

    plans: Annotated[Any, SOLVED] = field(default=None, kw_only=True)

    def with_solutions(self, solver: Solver) -> Self:
        plans = solver.schedules(solver.problem.assumed(self.weights))
        return super().with_solutions(solver).replace(plans=plans)

    def ready(self, shared: _Assumed) -> Array:
        return jnp.all(self.plans.converged)

    def act(self, key: Array, shared: _Assumed, state: Any, position: Array) -> tuple[Array, Any]:
        reviewer, card, plan = take((shared.types, state, self.plans), 0)
        return instruction(_cheapest_wait(reviewer, card, plan, shared.retentions), position), state


class KnownTypeTeacher(CardTeacher):
    """Follows the cheapest schedule for each true learner, even one who is no candidate.

    It is for sweeps. Elsewhere, give `ScheduleTeacher` the learner's weights.

    Example:
        >>> cards = jaxteach.builtin("spaced-repetition")
        >>> results = jaxteach.sweep(cards, jaxteach.KnownTypeTeacher(), seeds=16)
        >>> print(f"about {round(results.adjusted_cost.mean().item(), -1):.0f} seconds a card")
        about 160 seconds a card
    """

    kind = "known-type"
    white_box = True

    def act(
        self, key: Array, shared: CardTask, state: Any, position: Revealed
    ) -> tuple[Array, Any]:
        reviewer, card, plan = position.hidden
        if plan is None:
            raise InputError(
                "only a sweep plans for the true learner; give ScheduleTeacher its weights"
            )
        days = _cheapest_wait(reviewer, card, plan, shared.retentions)
        return instruction(days, position.observation), state


def _cheapest_wait(reviewer: Reviewer, card: Any, plan: Any, retentions: Array) -> Array:
    """Look one review ahead from the card itself, which need not lie on the plan's grid."""
    days = whole_days(reviewer.memory.interval(card, retentions))
    cheapest = days[jnp.argmin(plan.value_of_waiting(reviewer, card, days))]
    upkeep = whole_days(reviewer.memory.interval(card, UPKEEP))
    return jnp.where(reviewer.learnt(card), upkeep, cheapest)

"""The teacher of cards that learns which type of person it has met."""

from typing import Annotated, Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics.arrays import contract
from jaxteach.core.planning.schedules.plan import SchedulePlan
from jaxteach.core.problem.memory.reviewer import Reviewer
from jaxteach.core.problem.memory.task import NEW, CardTask
from jaxteach.core.problem.problem import Transition
from jaxteach.core.teachers.belief import reweighed
from jaxteach.core.teachers.cards.tracking import (
    UPKEEP,
    CardTeacher,
    followed,
    instruction,
    new_cards,
    whole_days,
)
from jaxteach.core.teachers.information_directed import information_ratio, surprise
from jaxteach.core.teachers.services import Solver
from jaxteach.core.teachers.settings import SOLVED

# A card counts as learnt once the chance that it is not is below this. Else a type that is all but
# ruled out would choose the waits, since no other has anything at stake.
_DOUBT = 0.01


class Belief(NamedTuple):
    """The candidates' `log_weights`, `[K]`, the greatest of which is 0, and the card under each."""

    log_weights: Array
    cards: Any


class AdaptiveScheduleTeacher(CardTeacher):
    """Learns from the grades which candidate it has met, and keeps that belief from card to card.

    It chooses the wait by the rule of `InformationDirectedTeacher`: the least squared regret for
    each nat that the next grade reveals about the type. A candidate under which the card is already
    learnt has no regret.

    Example:
        >>> usual = np.array(jaxteach.Fsrs().weights)
        >>> slow = np.concatenate([usual[:4] / 4, usual[4:]])
        >>> cards = jaxteach.builtin("spaced-repetition", weights=[usual, slow])
        >>> lesson = jaxteach.Lesson(cards, jaxteach.AdaptiveScheduleTeacher())
        >>> lesson.report(3)
        >>> lesson.report(1, instruction=2)
        >>> lesson.belief.round(2)
        array([0.31, 0.69])
    """

    kind = "adaptive-schedule"

    plans: Annotated[Any, SOLVED] = None

    def with_solutions(self, solver: Solver) -> Self:
        plans = solver.schedules(solver.problem.candidates)
        return super().with_solutions(solver).replace(plans=plans)

    def ready(self, shared: CardTask) -> Array:
        return jnp.all(self.plans.converged)

    def init(self, key: Array, shared: CardTask, previous: Belief | None) -> Belief:
        prior = jnp.log(shared.shares / jnp.max(shared.shares))
        known = prior if previous is None else previous.log_weights
        return Belief(known, new_cards(shared.candidates))

    def act(
        self, key: Array, shared: CardTask, state: Belief, position: Array
    ) -> tuple[Array, Belief]:
        types, cards, weights = shared.candidates, state.cards, jax.nn.softmax(state.log_weights)
        stakes = jnp.where(jax.vmap(Reviewer.learnt)(types, cards), 0, weights)
        learnt = jnp.sum(stakes) < _DOUBT
        retentions = jnp.where(learnt, UPKEEP, shared.retentions)
        days = _waits(types, cards, retentions, jnp.where(learnt, weights, stakes))

        costs = jax.vmap(SchedulePlan.value_of_waiting, (0, 0, 0, None))(
            self.plans, types, cards, days
        )
        regret = contract(stakes, costs - jnp.min(costs, axis=1, keepdims=True))
        chances = jax.vmap(Reviewer.chances, (0, 0, None))(types, cards, days)
        predicted = jnp.sum(surprise(contract(weights, chances)), axis=0)
        noise = contract(weights, jnp.sum(surprise(chances), axis=1))
        chosen = jnp.argmin(information_ratio(regret, predicted, noise))
        return instruction(days[chosen], position), state

    def observe(
        self, key: Array, shared: CardTask, state: Belief, transition: Transition
    ) -> tuple[Belief, bool]:
        cards, chances = followed(shared.candidates, state.cards, transition)
        return Belief(reweighed(state.log_weights, chances), cards), False

    def estimate(self, shared: CardTask, state: Belief, position: Array) -> tuple[Array, Array]:
        """The cost is the belief's mean of V, which leaves out that of learning the type."""
        weights, types = jax.nn.softmax(state.log_weights), shared.candidates
        fresh = jax.vmap(SchedulePlan.value_of_new_card)(self.plans, types)
        studied = jax.vmap(SchedulePlan.value)(self.plans, types, state.cards)
        return weights, contract(weights, jnp.where(position == NEW, fresh, studied))

    def inspect(self, shared: CardTask, state: Belief) -> dict[str, Array]:
        return {"belief": jax.nn.softmax(state.log_weights)}


def _waits(types: Reviewer, cards: Any, retentions: Array, weights: Array) -> Array:
    """Return a wait for each retention: the weighted geometric mean of the types' own."""
    own = jax.vmap(lambda one, card: one.memory.interval(card, retentions))(types, cards)
    return whole_days(jnp.exp(contract(weights, jnp.log(own)) / jnp.sum(weights)))

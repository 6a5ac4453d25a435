"""What the teachers of cards share: following a card under each type that they have in mind."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.pytree import select
from jaxteach.core.problem.memory.protocol import LAPSE
from jaxteach.core.problem.memory.reviewer import Reviewer
from jaxteach.core.problem.memory.task import LONGEST_WAIT, NEW, CardTask
from jaxteach.core.problem.problem import Transition
from jaxteach.core.teachers.protocol import Teacher

UPKEEP = 0.9
"""The recall to wait for once a card is thought learnt, where a plan has nothing more to say."""


class CardTeacher(Teacher):
    """A teacher of cards, which needs a plan unless it says otherwise."""

    teaches = CardTask

    def objection(self, problem: Any) -> str:
        if isinstance(problem, CardTask) and problem.candidates.memory.difficulties is None:
            return "gaps do not change this memory's half-life, so only fixed-retention applies"
        return super().objection(problem)


def new_cards(types: Reviewer) -> Any:
    """Return a state for each type, which the first grade will replace."""
    return jax.vmap(lambda reviewer: reviewer.first(LAPSE))(types)


def followed(types: Reviewer, cards: Any, transition: Transition) -> tuple[Any, Array]:
    """Return the card under each type after a step, and the chance that each gave its grade.

    Whether the episode has ended is never read: a real person does not announce it.
    """

    def follow(reviewer: Reviewer, card: Any) -> tuple[Any, Array]:
        grade, days = transition.next_state, transition.action.astype(types.goal_stability.dtype)
        first = reviewer.first(grade), _entry(reviewer.first_grade_chances, grade)
        later = reviewer.review(card, days, grade), _entry(reviewer.chances(card, days), grade)
        return select(transition.state == NEW, first, later)

    return jax.vmap(follow)(types, cards)


def whole_days(interval: Array) -> Array:
    """Return the nearest wait that is allowed, still as a float."""
    return jnp.clip(jnp.round(interval), 1, LONGEST_WAIT)


def instruction(days: ArrayLike, observation: Array) -> Array:
    """Return `days` as an instruction. A new card is studied at once."""
    return jnp.where(observation == NEW, 0, jnp.asarray(days).astype(jnp.int32))


def _entry(chances: Array, grade: Array) -> Array:
    """A grade that is not listed has no chance."""
    return jnp.sum(jnp.where(jnp.arange(len(chances)) == grade - LAPSE, chances, 0))

"""One person with a card to learn: their memory, their grades, their time and their goal."""

from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.problem.memory.protocol import LAPSE, Card, Memory

LEAST_STABILITY = 0.1
"""Days. The same-day reviews that follow a lapse are not simulated, and would restore this much."""


class Reviewer(PyTree):
    """All that decides what a schedule costs. Several are stacked along a leading axis.

    Attributes:
        memory: How they forget.
        goal_stability: The stability, in days, at which a card is learnt.
        cost_by_grade: `[G]`, the seconds that a review takes. First study is not charged.
        first_grade_chances: The chance of each argument of `memory.first`, from 1 up.
        grade_chances_given_recall: `[G − 1]`, for the grades from 2 up.
    """

    memory: Memory
    goal_stability: Array
    cost_by_grade: Array
    first_grade_chances: Array
    grade_chances_given_recall: Array

    @property
    def grades(self) -> range:
        """Every grade, the lapse first."""
        return range(LAPSE, LAPSE + self.cost_by_grade.shape[-1])

    def first(self, grade: ArrayLike) -> Any:
        """Return a card after its first study."""
        return _restored(self.memory.first(grade))

    def days(self, card: Any, retention: ArrayLike) -> Array:
        """Return the whole days, at least 1, after which recall is nearest to `retention`."""
        return jnp.maximum(jnp.round(self.memory.interval(card, retention)), 1)

    def chances(self, card: Any, days: ArrayLike) -> Array:
        """Return the chance of each grade, along a new first axis, of a review after `days`."""
        recall = self.memory.recall(card, days)
        return jnp.stack([1 - recall, *(p * recall for p in self.grade_chances_given_recall)])

    def review(self, card: Any, days: ArrayLike, grade: ArrayLike) -> Any:
        """Return the card after that review."""
        return _restored(self.memory.review(card, days, grade))

    def learnt(self, card: Any) -> Array:
        """Return whether the card has reached the goal."""
        return self.memory.stability(card) >= self.goal_stability


def _restored(card: Any) -> Any:
    if not isinstance(card, Card):
        return card
    return card._replace(stability=jnp.maximum(card.stability, LEAST_STABILITY))

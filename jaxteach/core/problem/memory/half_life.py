"""Two models in which recall halves with each half-life."""

from dataclasses import field
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.problem.memory.protocol import LAPSE, Card, Memory

HALF_LIVES = 15 / (24 * 60), 274.0
"""The least and the greatest in half-life regression, in days."""


class _Halving(Memory):
    def recall(self, card: Any, days: ArrayLike) -> Array:
        return jnp.exp2(-1.0 * jnp.asarray(days) / self.stability(card))

    def interval(self, card: Any, retention: ArrayLike) -> Array:
        return -jnp.log2(jnp.asarray(retention)) * self.stability(card)


class Tally(NamedTuple):
    """How often a card was recalled, and how often not."""

    right: Array
    wrong: Array


class HalfLifeRegression(_Halving):
    """The model of Settles and Meeder, in which only the count of right and wrong answers matters.

    So it has no spacing effect. A card's state is its `right` and `wrong` counts, and `stability`
    gives its half-life, 2^⟨weights, x⟩ held between 15 minutes and 274 days. Any grade above 1 is
    right. The methods are those of `Fsrs`.

    Attributes:
        weights: `[3]`, for x = (√(1 + right), √(1 + wrong), 1).

    Example:
        >>> memory = jaxteach.HalfLifeRegression([2.0, -1.0, 0.0])
        >>> card = memory.review(memory.first(grade=3), days=1, grade=3)
        >>> print(f"{memory.stability(card):.2f} days")
        5.52 days
    """

    shape = (3,)

    def first(self, grade: ArrayLike) -> Tally:
        none = jnp.zeros((), self._w.dtype)
        return self.review(Tally(none, none), 0, grade)

    def review(self, card: Tally, days: ArrayLike, grade: ArrayLike) -> Tally:
        lapsed = jnp.asarray(grade) == LAPSE
        return Tally(card.right + ~lapsed, card.wrong + lapsed)

    def stability(self, card: Tally) -> Array:
        w = self._w
        exponent = w[0] * jnp.sqrt(1 + card.right) + w[1] * jnp.sqrt(1 + card.wrong) + w[2]
        return jnp.exp2(jnp.clip(exponent, *np.log2(HALF_LIVES).tolist()))


class SspMmc(_Halving):
    """The model of Ye, Su and Cao, in which a lapse makes a card harder for good.

    A card's `stability` is its half-life in days, and its `difficulty` a whole number from 1 to 18,
    which `first` takes in place of a grade. Any grade above 1 is a recall. The methods are those of
    `Fsrs`.

    Attributes:
        weights: `[2, 4]`; by default the authors'. With x = (1, log difficulty, log half-life,
            log(1 − recall)), a recall multiplies the half-life by 1 + exp⟨weights[0], x⟩, and a
            lapse makes it exp⟨weights[1], x⟩.

    Example:
        >>> memory = jaxteach.SspMmc()
        >>> card = memory.review(memory.first(5), days=1, grade=1)
        >>> print(f"{card.stability:.2f} days, {card.difficulty:.0f}")
        1.44 days, 7
    """

    shape = 2, 4
    difficulties = tuple(range(1, 19))

    weights: Any = field(
        default_factory=lambda: np.array(
            [[3.81, -0.534, -0.127, 0.97], [-0.041, -0.041, 0.377, -0.227]]
        )
    )

    def first(self, grade: ArrayLike) -> Card:
        difficulty = jnp.asarray(grade, self._w.dtype)
        return Card(-1 / jnp.log2(jnp.maximum(0.925 - 0.05 * difficulty, 0.025)), difficulty)

    def review(self, card: Card, days: ArrayLike, grade: ArrayLike) -> Card:
        (half_life, difficulty), lapsed = card, jnp.asarray(grade) == LAPSE
        forgotten = -jnp.expm1(-jnp.log(2) * jnp.asarray(days) / half_life)
        gain, relearnt = (
            jnp.exp(w[0] + w[1] * jnp.log(difficulty) + w[2] * jnp.log(half_life))
            * forgotten ** w[3]
            for w in self._w
        )
        return Card(
            jnp.where(lapsed, relearnt, half_life * (1 + gain)),
            jnp.minimum(difficulty + 2 * lapsed, 18),
        )

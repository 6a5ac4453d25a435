"""FSRS-6, the model of memory behind Anki's scheduler."""

from dataclasses import field
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.problem.memory.protocol import LAPSE, Card, Memory

DEFAULT_WEIGHTS = (
    *(0.212, 1.2931, 2.3065, 8.2956, 6.4133, 0.8334, 3.0194, 0.001, 1.8722, 0.1666, 0.796),
    *(1.4835, 0.0614, 0.2629, 1.6483, 0.6014, 1.8729, 0.5425, 0.0912, 0.0658, 0.1542),
)
_STABILITIES = 0.001, 36_500.0
_HARD, _GOOD, _EASY = 2, 3, 4


class Fsrs(Memory):
    """Forgets by a power law, and gains most from a review that comes late but succeeds.

    A card has a `stability`, the days until recall falls to 0.9, and a `difficulty` from 1 to 10.
    Grades run from 1, a lapse, to 4. A gap under a day follows the same-day rule. Stability is held
    between 0.001 and 36,500 days, as in Anki. The methods broadcast, and work under `jit`, `vmap`
    and `grad`.

    Attributes:
        weights: w0 to w20, `[21]`; by default the published ones.

    Example:
        >>> memory = jaxteach.Fsrs()
        >>> card = memory.review(memory.first(grade=3), days=2, grade=3)
        >>> print(f"{card.stability:.2f} days, {memory.recall(card, days=30):.3f}")
        10.96 days, 0.818
    """

    shape = (21,)
    # Gains are in proportion to 11 − D. Even steps in D would overstate costs by 3%.
    difficulties = tuple(11 - np.geomspace(10, 1, 19))

    weights: Any = field(default_factory=lambda: np.array(DEFAULT_WEIGHTS))

    def first(self, grade: ArrayLike) -> Card:
        w, grade = self._w, jnp.asarray(grade)
        return _bounded(w[grade - 1], self._first_difficulty(grade))

    def recall(self, card: Card, days: ArrayLike) -> Array:
        decay, factor = self._curve()
        return jnp.exp(-decay * jnp.log1p(factor * jnp.asarray(days) / card.stability))

    def interval(self, card: Card, retention: ArrayLike) -> Array:
        decay, factor = self._curve()
        return card.stability * (jnp.expm1(-jnp.log(jnp.asarray(retention)) / decay) / factor)

    def review(self, card: Card, days: ArrayLike, grade: ArrayLike) -> Card:
        w, grade = self._w, jnp.asarray(grade)
        (s, d), forgotten = card, 1 - self.recall(card, days)
        log_s, ease = jnp.log(s), grade.astype(w.dtype) - _GOOD

        bonus = jnp.where(grade == _HARD, w[15], jnp.where(grade == _EASY, w[16], 1))
        gain = jnp.exp(w[8] - w[9] * log_s) * (11 - d) * jnp.expm1(w[10] * forgotten)
        relearnt = w[11] * jnp.exp(w[14] * forgotten - w[12] * jnp.log(d))
        relearnt = jnp.minimum(
            relearnt * jnp.expm1(w[13] * jnp.log1p(s)), s * jnp.exp(-w[17] * w[18])
        )
        later = jnp.where(grade == LAPSE, relearnt, s * (1 + gain * bonus))
        growth = jnp.exp(w[17] * (ease + w[18]) - w[19] * log_s)
        same_day = s * jnp.where(grade == LAPSE, growth, jnp.maximum(growth, 1))

        # Difficulty reverts towards that of an easy first grade, which here is not clipped.
        moved = d - w[6] * ease * (10 - d) / 9
        difficulty = w[7] * self._first_difficulty(_EASY) + (1 - w[7]) * moved
        return _bounded(jnp.where(jnp.asarray(days) < 1, same_day, later), difficulty)

    def _first_difficulty(self, grade: Array | int) -> Array:
        w = self._w
        return w[4] - jnp.exp(w[5] * (grade - 1)) + 1

    def _curve(self) -> tuple[Array, Array]:
        decay = self._w[20]
        return decay, jnp.expm1(-jnp.log(0.9) / decay)


def _bounded(stability: Array, difficulty: Array) -> Card:
    return Card(jnp.clip(stability, *_STABILITIES), jnp.clip(difficulty, 1, 10))

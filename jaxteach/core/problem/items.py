"""Many items that are forgotten, after Hunziker et al. (2019): what learners and teachers share."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxteach.core.problem.spaces import Choices
from jaxteach.core.problem.task import Task

ANSWERS = "wrong", "right"
RIGHT = ANSWERS.index("right")

MOST_STEPS = 2**24
"""Up to here, float32 counts steps exactly."""

# Past ±this, recall is 1 or 0 at any lag, and within it no rate times a lag overflows float32.
_FURTHEST_EXPONENT = 100


class History(NamedTuple):
    """What the answers so far add up to.

    Attributes:
        right: Each item's right answers, `[n]`.
        wrong: Its wrong ones, which include its first showing.
        last: The step at which it was last shown.
        now: The number of the coming step, from 0.
    """

    right: Array
    wrong: Array
    last: Array
    now: Array

    @property
    def seen(self) -> Array:
        """Whether each item has been shown."""
        return self.wrong + self.right > 0

    @property
    def lags(self) -> Array:
        """How long ago that was, at the coming step."""
        return self.now - self.last

    def after(self, item: Array, right: Array) -> "History":
        """Return the history after one answer."""
        shown = jnp.arange(len(self.last)) == item
        last = jnp.where(shown, self.now, self.last)
        return History(
            self.right + (shown & right), self.wrong + (shown & ~right), last, self.now + 1
        )


class Items(Task):
    """Items with half-lives, of which each step shows one. The observation is the answer.

    Attributes:
        theta: `[3, n]`: the model's a, b and c, in the half-life 2^(a·right + b·wrong + c).
        steps: T, the length of a session.
    """

    noun = "a forgetful learner of many items"
    teachers = "greedy-recall", "lowest-recall"

    theta: Array
    steps: Array

    @property
    def instructions(self) -> Choices:
        return Choices(self.theta.shape[1])

    @property
    def observations(self) -> Choices:
        return Choices(len(ANSWERS), ANSWERS)

    def blank(self) -> History:
        """Return the history before the first step."""
        none = jnp.zeros(self.instructions.count, jnp.int32)
        return History(none, none, none, jnp.int32(0))

    def exponents(self, history: History) -> Array:
        """Return log₂ of each half-life. The half-lives themselves soon overflow."""
        return self.theta[0] * history.right + self.theta[1] * history.wrong + self.theta[2]

    def forgotten(self, history: History) -> Array:
        """Return each item's chance of a wrong answer at the coming step."""
        fading = -jnp.expm1(-decay_rate(self.exponents(history)) * history.lags)
        return jnp.where(history.seen, fading, 1)


def decay_rate(exponent: Array) -> Array:
    """Return the λ for which recall is exp(−λ·lag), where the half-life is 2^`exponent`."""
    return math.log(2) * jnp.exp2(-jnp.clip(exponent, -_FURTHEST_EXPONENT, _FURTHEST_EXPONENT))

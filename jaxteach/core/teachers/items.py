"""The teachers of many items. They follow the learner's answers, and never see its state."""

import math
from typing import Annotated, Any

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.arrays import rounding
from jaxteach.core.problem.items import RIGHT, History, Items, decay_rate
from jaxteach.core.problem.problem import Transition
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.core.teachers.settings import Check


class _ItemTeacher(Teacher):
    """Shows the item with the highest score, and among equals the first."""

    teaches = Items

    def scores(self, task: Items, history: History) -> Array:
        raise NotImplementedError

    def init(self, key: Array, shared: Items, previous: History | None) -> History:
        return shared.blank()

    def act(
        self, key: Array, shared: Items, state: History, position: Any
    ) -> tuple[Array, History]:
        scores = self.scores(shared, state)
        best, items = jnp.max(scores), jnp.arange(len(scores), dtype=jnp.int32)
        # On a CPU, this is several times faster than `argmax`.
        return jnp.min(jnp.where(scores >= best - rounding(best), items, len(scores))), state

    def observe(
        self, key: Array, shared: Items, state: History, transition: Transition
    ) -> tuple[History, bool]:
        return state.after(transition.action, transition.next_state == RIGHT), False


class GreedyRecallTeacher(_ItemTeacher):
    """Shows the item that adds most to the session's expected recall, were teaching then to stop.

    Attributes:
        window: The most steps over which it adds up that gain; by default all that are left. A
            window allows for later reviews, which cut the gain short. Try the number of items.

    Example:
        >>> items = jaxteach.builtin("forgetful", steps=200, theta=(2, 1, 0))
        >>> teachers = [jaxteach.GreedyRecallTeacher(), jaxteach.GreedyRecallTeacher(window=15)]
        >>> (1 - jaxteach.summarize(jaxteach.sweep(items, teachers)).mean_cost).round(2).tolist()
        [0.75, 0.83]
    """

    kind = "greedy-recall"

    window: Annotated[ArrayLike | None, Check("whole", least=1)] = None

    def scores(self, task: Items, history: History) -> Array:
        # A live lesson may run past its last step.
        left = jnp.clip(task.steps - history.now, 1, self.window).astype(task.theta.dtype)
        exponents, forgotten = task.exponents(history), task.forgotten(history)
        (kept, lost), (kept_if_right, lost_if_right), (kept_if_wrong, _) = (
            summed_recall(decay_rate(exponents + change), left)
            for change in (0, task.theta[0], task.theta[1])
        )
        # The gain if right is a difference of either pair, and the smaller pair cancels less.
        lift = jnp.where(lost < kept, lost - lost_if_right, kept_if_right - kept)
        return (1 - forgotten) * lift + forgotten * kept_if_wrong


class LowestRecallTeacher(_ItemTeacher):
    """Shows the item that is least likely to be recalled, so each new one first.

    Example:
        >>> results = jaxteach.sweep(jaxteach.builtin("forgetful"), jaxteach.LowestRecallTeacher())
        >>> print(f"{1 - results.cost.mean():.2f}")
        0.48
    """

    kind = "lowest-recall"

    def scores(self, task: Items, history: History) -> Array:
        # Lags in half-lives, scaled to stay in range: recall itself would round to 0 or 1.
        exponents = task.exponents(history)
        overdue = history.lags * jnp.exp2(jnp.min(exponents) - exponents)
        return jnp.where(jnp.all(history.seen), overdue, ~history.seen)


def summed_recall(rate: Array, steps: Array) -> tuple[Array, Array]:
    """Return an item's recall summed over the `steps` after a review, and what that falls short by.

    Both are accurate to rounding, however small.
    """
    kept = -jnp.expm1(-rate * steps) / jnp.expm1(rate)
    # Where little is lost, `steps - kept` would cancel, so the loss comes from a series.
    slow = rate * steps < 0.5
    rate = jnp.where(slow, rate, 0)
    bend = _bend(rate)
    lost = rate * steps * (bend + steps * _bend(-rate * steps)) / (1 + rate * bend)
    return jnp.where(slow, steps - lost, kept), jnp.where(slow, lost, steps - kept)


def _bend(x: Array) -> Array:
    """Return (eˣ − 1 − x)/x² by its series, for |x| ≤ 1/2."""
    series = jnp.zeros_like(x)
    for power in reversed(range(7 if x.dtype == jnp.float32 else 13)):
        series = series * x + 1 / math.factorial(power + 2)
    return series

"""The schedule that brings a card to its goal in the least expected time, by policy iteration."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import rounding, total
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.planning.accuracy import tolerance
from jaxteach.core.planning.krylov import bicgstab
from jaxteach.core.planning.schedules.grid import Grid, Reviews
from jaxteach.core.problem.memory.protocol import Card
from jaxteach.core.problem.memory.reviewer import Reviewer

RETENTIONS = np.arange(70, 100) / 100
"""The chances of recall that a schedule may wait for, unless it is given others."""

_MOST_ITERATIONS, _KRYLOV_STEPS, _SWEEPS = 60, 200, 2
# A policy that is about to change is not worth evaluating closely. Each try leaves this share.
_SHARE = 0.1


class SchedulePlan(PyTree):
    """A policy and its costs, as `[D, S]` tables over a `grid`.

    Attributes:
        grid: The points.
        values: The expected seconds to the goal.
        retention: The chance of recall to wait for.
        converged: Whether each value is proved to be the grid's least, to 1e-3 of itself in
            float32 and to 1e-6 in float64.
    """

    grid: Grid
    values: Array
    retention: Array
    converged: Array

    def retention_of(self, card: Card) -> Array:
        """Return the chance of recall to wait for, for any card."""
        return self.grid.interpolate(self.retention, card)

    def value(self, reviewer: Reviewer, card: Card) -> Array:
        """Return V, the expected seconds from any card to the goal."""
        return jnp.where(reviewer.learnt(card), 0, self.grid.interpolate(self.values, card))

    def value_of_waiting(self, reviewer: Reviewer, card: Card, days: ArrayLike) -> Array:
        """Return Q, the same if the next review comes after `days`."""
        after = (self.value(reviewer, reviewer.review(card, days, g)) for g in reviewer.grades)
        outcomes = zip(reviewer.chances(card, days), reviewer.cost_by_grade, after, strict=True)
        return total([chance * (cost + value) for chance, cost, value in outcomes])

    def value_of_new_card(self, reviewer: Reviewer) -> Array:
        """Return the mean of V after first study."""
        chances = reviewer.first_grade_chances
        cards = reviewer.first(jnp.arange(1, len(chances) + 1))
        return jnp.sum(chances * self.value(reviewer, cards))


class _Search(PyTree):
    values: Array
    policy: Array
    converged: Array
    iterations: Array


def plan_schedule(reviewer: Reviewer, retentions: ArrayLike = RETENTIONS) -> SchedulePlan:
    """Plan for one reviewer, with no discount. Given one retention, the values are its costs."""
    grid = Grid.of(reviewer)
    retentions = jnp.asarray(retentions, grid.stabilities.dtype)
    reviews = Reviews.of(reviewer, grid, retentions)
    # If one more backup moves no value by over a share of the least mean cost of a review, then
    # no value is wrong by over that share of itself.
    enough = tolerance(retentions.dtype) * jnp.min(reviews.cost)

    def improve(last: _Search) -> _Search:
        values = _evaluated(reviews.following(last.policy), last.values)
        best, policy = _least(reviews.cost + reviews.expect(values))
        converged = jnp.all(jnp.abs(best - values) + rounding(values) <= enough)
        return _Search(values, policy, converged, last.iterations + 1)

    def unfinished(last: _Search) -> Array:
        return ~last.converged & (last.iterations < _MOST_ITERATIONS)

    zeros = jnp.zeros_like(reviews.across[0][0])
    middle = jnp.full(zeros.shape, len(retentions) // 2, jnp.int32)
    first = _Search(zeros, middle, jnp.bool_(False), jnp.int32(0))
    found = loops.while_loop(unfinished, improve, first)
    # Many retentions round to one short interval. Only its own stays right between the points.
    days = reviewer.days(grid.cards, retentions[found.policy])
    retention = reviewer.memory.recall(grid.cards, days)
    return SchedulePlan(grid, found.values, retention, found.converged)


def _least(q: Array) -> tuple[Array, Array]:
    """Return the minimum along the first axis, and its place. Written out, it fuses with `q`."""
    best, place = q[0], jnp.zeros(q.shape[1:], jnp.int32)
    for row in range(1, len(q)):
        best, place = jnp.minimum(best, q[row]), jnp.where(q[row] < best, row, place)
    return best, place


def _evaluated(reviews: Reviews, guess: Array) -> Array:
    """Return a policy's values or, if the search for them breaks down, values a little nearer."""

    def backup(values: Array) -> Array:
        return reviews.cost + reviews.expect(values)

    def system(values: Array) -> Array:
        return values - reviews.expect(values.reshape(guess.shape)).ravel()

    residual = (backup(guess) - guess).ravel()
    step = bicgstab(system, residual, _KRYLOV_STEPS, _SHARE).reshape(guess.shape)
    sound = jnp.all(jnp.isfinite(step) & (guess + step > 0))
    return loops.repeat(_SWEEPS, backup, jnp.where(sound, guess + step, guess))

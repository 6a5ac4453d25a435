"""A grid over a card's states, and the reviews that lead from each of its points."""

from typing import Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics.arrays import contract, gather, total, weighted_sum
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.problem.memory.protocol import Card
from jaxteach.core.problem.memory.reviewer import LEAST_STABILITY, Reviewer
from jaxteach.errors import InputError

STABILITIES = 160
"""A grid's points along stability."""


class Grid(PyTree):
    """A memory's `difficulties`, `[D]`, by `stabilities` that rise by a fixed factor, `[S]`.

    The last stability stands for a card just short of the goal. The cost drops to 0 there in one
    step, and to interpolate across it would invent progress. A table over the grid is `[D, S]`.
    """

    stabilities: Array
    difficulties: Array

    @classmethod
    def of(cls, reviewer: Reviewer) -> Self:
        """Cover the states of a card that is not yet learnt."""
        if (difficulties := reviewer.memory.difficulties) is None:
            raise InputError("gaps do not change this memory's half-life, so it needs no schedule")
        goal = jnp.asarray(reviewer.goal_stability)
        stabilities = jnp.geomspace(LEAST_STABILITY, goal, STABILITIES, dtype=goal.dtype)
        return cls(stabilities, jnp.asarray(difficulties, goal.dtype))

    @property
    def cards(self) -> Card:
        """The points, as arrays that broadcast to `[D, S]`."""
        return Card(self.stabilities[None], self.difficulties[:, None])

    def row(self, difficulty: Array) -> tuple[Array, Array]:
        """Return the point below a difficulty, and the share of the way to the next."""
        points = self.difficulties
        below = total([(difficulty >= point).astype(jnp.int32) for point in points[1:-1]])
        return below, (difficulty - gather(points, below)) / gather(jnp.diff(points), below)

    def column(self, stability: Array) -> tuple[Array, Array]:
        """Return the point below a stability, and the share of the way to the next."""
        least, most, last = self.stabilities[0], self.stabilities[-1], len(self.stabilities) - 1
        place = jnp.clip(jnp.log(stability / least) * (last / jnp.log(most / least)), 0, last)
        below = jnp.minimum(place.astype(jnp.int32), last - 1)
        return below, place - below

    def interpolate(self, table: Array, card: Card) -> Array:
        """Return a table's value between its points."""
        (row, down), (column, across) = self.row(card.difficulty), self.column(card.stability)

        def along(row: Array) -> Array:
            return _mix(gather(table, row, column), gather(table, row, column + 1), across)

        return _mix(along(row), along(row + 1), down)


class Reviews(PyTree):
    """A review from each point of a grid: tables of `[retentions, D, S]`, most of them by grade.

    Difficulty moves by the grade alone, so values are first interpolated along it, once for all
    retentions. That leaves two entries to read for each grade, where there would be four.

    Attributes:
        cost: The review's mean cost.
        chance: That of the grade.
        below: Where the next stability's lower neighbour is in those values, flattened. Each of
            their rows ends in two zeros, for a card that is learnt.
        across: The share of the way from there to the upper neighbour.
        mixing: `[G·D, D]`, which interpolates along difficulty.
    """

    cost: Array
    chance: tuple[Array, ...]
    below: tuple[Array, ...]
    across: tuple[Array, ...]
    mixing: Array

    @classmethod
    def of(cls, reviewer: Reviewer, grid: Grid, retentions: Array) -> Self:
        """Review each point when its recall has fallen to each of `retentions`, the first axis."""
        rows, size = len(grid.difficulties), len(grid.stabilities)
        days = reviewer.days(grid.cards, retentions[:, None, None])
        chances, outcomes = tuple(reviewer.chances(grid.cards, days)), []
        for place, grade in enumerate(reviewer.grades):
            card = reviewer.review(grid.cards, days, grade)
            column, across = grid.column(card.stability)
            start = (place * rows + jnp.arange(rows, dtype=jnp.int32)[:, None]) * (size + 2)
            row, down = grid.row(card.difficulty.ravel())
            mixing = _mix(jax.nn.one_hot(row, rows), jax.nn.one_hot(row + 1, rows), down[:, None])
            below = start + jnp.where(reviewer.learnt(card), size, column)
            outcomes.append((below, across, mixing.astype(down.dtype)))
        belows, acrosses, mixings = zip(*outcomes, strict=True)
        cost = weighted_sum(reviewer.cost_by_grade, chances)
        return cls(cost, chances, belows, acrosses, jnp.concatenate(mixings))

    def following(self, policy: Array) -> Self:
        """Keep one retention at each point: that whose number is in `policy`, `[D, S]`."""

        def chosen(table: Array) -> Array:
            return gather(table, policy, *jnp.indices(table.shape[1:], jnp.int32, sparse=True))

        tables = self.cost, self.chance, self.below, self.across
        return type(self)(*jax.tree.map(chosen, tables), self.mixing)  # type: ignore[call-arg]

    def expect(self, values: Array) -> Array:
        """Return the mean of `values`, `[D, S]`, after the review. A learnt card counts as 0."""
        moved = contract(self.mixing, jnp.pad(values, [(0, 0), (0, 2)])).ravel()
        after = [
            _mix(gather(moved, below), gather(moved[1:], below), across)
            for below, across in zip(self.below, self.across, strict=True)
        ]
        return weighted_sum(self.chance, after)


def _mix(low: Array, high: Array, share: Array) -> Array:
    return low + share * (high - low)

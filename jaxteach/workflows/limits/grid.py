"""A grid of beliefs, and how any other belief is written as a sum of its points."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jaxteach.host.checks.values import Floats

Indices = NDArray[np.intp]

# Beliefs spend most of a lesson near certainty, so the levels crowd towards 0.
_CROWDING = 4
# Shares are cut by more than splitting, and summing over the corners, can round them up.
_SHRINK = 1 - 2.0**-44


@dataclass(frozen=True)
class Grid:
    """Unnormalised beliefs whose greatest weight is 1, and whose others lie on fixed levels.

    The points with the same greatest learner make a face. If the learners are interchangeable
    then only beliefs with rising weights are kept, which is a small part of one face.
    """

    learners: int
    levels: int
    symmetric: bool

    @cached_property
    def size(self) -> int:
        """The number of points. As an index, it stands for the empty belief."""
        others = self.learners - 1
        if self.symmetric:
            return math.comb(self.levels + others - 1, others)
        return int(self.learners * self.levels**others)

    def finer(self, growth: float) -> "Grid":
        """Return the coarsest grid with at least `growth` times as many points."""
        levels = int(self.levels * growth ** (1 / (self.learners - 1)))
        while (grid := Grid(self.learners, levels, self.symmetric)).size < growth * self.size:
            levels += 1
        return grid

    def points(self, indices: Indices) -> Floats:
        """Return these points' weights, `[n, K]`."""
        face, rest = np.divmod(indices, self._face_size)
        weights = np.empty((len(indices), self.learners - 1))
        for column, places in reversed(list(enumerate(self._places))):
            level = np.searchsorted(places, rest, "right") - 1
            weights[:, column], rest = self._weights[level], rest - places[level]
        points = np.ones((len(indices), self.learners))
        points[np.arange(self.learners) != face[:, None]] = weights.ravel()
        return points

    def split(self, beliefs: Floats) -> tuple[Indices, Floats]:
        """Return K corners for each of the `beliefs`, `[n, K]`, and their shares, both `[K, n]`.

        The shares of the corners add up to just under the belief. Each weight lies between two
        levels. From the lower ones, the weights are raised in turn, nearest to its upper level
        first, which is Kuhn's triangulation. A corner with no share is the empty belief.
        """
        count, others = len(beliefs), self.learners - 1
        if self.symmetric:
            beliefs = np.sort(beliefs, axis=1)[:, ::-1]
        face = beliefs.argmax(axis=1)
        columns = np.arange(others)[:, None]
        greatest = beliefs[np.arange(count), face]
        weights = beliefs[np.arange(count), columns + (columns >= face)]
        weights = weights[:: -1 if self.symmetric else 1] / np.where(greatest > 0, greatest, 1)
        low = np.searchsorted(self._weights[1:-1], weights, "right")
        fractions = (weights - self._weights[low]) / np.diff(self._weights)[low]
        order = np.argsort(-fractions, axis=0) * count + np.arange(count)
        fractions = np.vstack([np.ones(count), fractions.take(order), np.zeros(count)])
        shares = (fractions[:-1] - fractions[1:]) * (_SHRINK * greatest)
        lowest = face * self._face_size + self._places[columns, low].sum(axis=0)
        steps = np.diff(self._places)[columns, low].take(order)
        corners = np.vstack([lowest, steps]).cumsum(axis=0)
        return np.where(shares > 0, corners, self.size), shares

    @property
    def _face_size(self) -> int:
        return self.size // (1 if self.symmetric else self.learners)

    @cached_property
    def _weights(self) -> Floats:
        return np.linspace(0, 1, self.levels) ** _CROWDING

    @cached_property
    def _places(self) -> Indices:
        """What each level of each other weight adds to an index, `[K − 1, levels]`."""

        def place(column: int, level: int) -> int:
            if self.symmetric:  # the combinatorial number system
                return math.comb(level + column, column + 1)
            return int(level * self.levels**column)

        levels = range(self.levels)
        return np.array([[place(column, n) for n in levels] for column in range(self.learners - 1)])

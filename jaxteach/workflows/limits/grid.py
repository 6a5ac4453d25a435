"""A grid of beliefs, and how any other belief is written as a sum of its points."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jaxteach.host.checks.values import Floats

Indices = NDArray[np.intp]

# Beliefs spend most of a lesson near certainty, so the levels crowd towards 0.
_CROWDING = 4
# Shares are cut by more than splitting, and summing over the corners, can round them up.
_SHRINK = 1 - 2.0**-44
# Marks a learner as still possible. It passes on an infinite cost, and is lost beside any other.
_TRACE = 2.0**-600


@dataclass(frozen=True)
class Grid:
    """Unnormalised beliefs whose greatest weight is 1, and whose others lie on fixed levels.

    The points with the same greatest learner make a face.

    Attributes:
        learners: K.
        levels: How many there are, from 0 to 1.
        symmetric: Whether the learners are interchangeable. A belief is then put in order, with
            its greatest weight first and the others rising, which leaves a small part of one face.
        wary: Whether there are dead ends. A teacher must avoid them for as long as a learner is
            possible, however unlikely. So one level is a trace, and no weight falls from it to 0.
    """

    learners: int
    levels: int
    symmetric: bool
    wary: bool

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
        while (grid := replace(self, levels=levels)).size < growth * self.size:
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
        if self.wary:
            weights[(weights > 0) & (weights < _TRACE)] = _TRACE
        low = np.searchsorted(self._weights[1:-1], weights, "right")
        below, above = self._weights[low], self._weights[low + 1]
        fractions = (weights - below) / (above - below)
        order = np.argsort(-fractions, axis=0) * count + np.arange(count)
        fractions = np.vstack([np.ones(count), fractions.take(order), np.zeros(count)])
        shares = (fractions[:-1] - fractions[1:]) * (_SHRINK * greatest)
        places = self._places[columns, low]
        steps = (self._places[columns, low + 1] - places).take(order)
        corners = np.vstack([face * self._face_size + places.sum(axis=0), steps]).cumsum(axis=0)
        return np.where(shares > 0, corners, self.size), shares

    @property
    def _face_size(self) -> int:
        return self.size // (1 if self.symmetric else self.learners)

    @cached_property
    def _weights(self) -> Floats:
        weights = np.linspace(0, 1, self.levels - self.wary) ** _CROWDING
        return np.insert(weights, 1, _TRACE) if self.wary else weights

    @cached_property
    def _places(self) -> Indices:
        """What each level of each other weight adds to an index, `[K − 1, levels]`."""
        places = [np.arange(self.levels)]
        for _ in range(self.learners - 2):
            # Rising levels are numbered by sums of binomial coefficients, and free ones by digits.
            places.append(places[-1].cumsum() if self.symmetric else places[-1] * self.levels)
        return np.array(places)

"""The bound for one group of learners, on finer and finer grids."""

import math
from itertools import count

import numpy as np

from jaxteach.host.checks.values import Floats
from jaxteach.workflows.limits.backups import WORK_A_TILE, Backups, tiles
from jaxteach.workflows.limits.budget import Budget
from jaxteach.workflows.limits.evidence import Evidence
from jaxteach.workflows.limits.grid import Grid
from jaxteach.workflows.limits.outcomes import WORK_TO_ARRANGE, Outcomes
from jaxteach.workflows.limits.population import Population
from jaxteach.workflows.limits.symmetry import interchangeable

_GROWTH = 3  # of the points, from one grid to the next
# Sweeps end when as many again, at the last one's rate, would add this share to their gain.
_LAST_GAIN = 0.03
# A bound can rise for ever, so they also end after both this many and this much work.
_MOST_SWEEPS, _MOST_WORK = 200, 1e8
# With fewer levels, a small gain says little about the next.
_TELLING_LEVELS = 8


class Relaxation:
    """A floor under a group's least cost, from every state and grid belief, at every moment.

    Attributes:
        excess: The most that the group is proved to cost beyond its optimal cost.
        unproved: A guess at what all finer grids would add to that.
    """

    def __init__(self, group: Population, budget: Budget) -> None:
        self._budget, self._shares, self._optimal_cost = budget, group.shares, group.optimal_cost
        self._outcomes = outcomes = Outcomes.of(group, budget)
        self._evidence = Evidence.of(outcomes, budget)
        # With two levels a belief is a set of learners. Each costs at least its members' V*.
        self._grid = Grid(len(group.shares), 2, interchangeable(outcomes, budget))
        self._values: Floats | None = None
        self.excess, self.unproved, self._last_guess = 0.0, math.inf, math.inf

    @property
    def work(self) -> float:
        """That of one sweep on the next grid."""
        return WORK_A_TILE + self._next.size * (self._outcomes.chances.size + self._pairs)

    @property
    def held_bytes(self) -> int:
        """The memory that it keeps from one grid to the next."""
        arrays = *self._outcomes, *self._evidence, self._values
        return sum(array.nbytes for array in arrays if array is not None)

    @property
    def next_bytes(self) -> tuple[int, int]:
        """What the next grid's values take, and what its tables take until it is done."""
        states, learners = self._outcomes.values.shape
        tables = (len(self._evidence.likelihoods) * (2 * learners + 1) + 1) * self._next.size
        return 8 * states * self._next.size, 8 * tables + 40 * (len(self._evidence.kind) + states)

    def refine(self) -> None:
        """Move to the next grid, and sweep until that gains little."""
        coarse, grid, work, before = self._grid, self._next, self.work, self.excess
        backups = Backups(self._outcomes, self._evidence, grid, self._budget)
        values = np.zeros((len(self._outcomes.values), grid.size + 1))
        for part in tiles(grid.size, self._outcomes.values.size):
            self._budget.spend(
                (WORK_TO_ARRANGE + len(values)) * grid.learners * len(indices := np.r_[part])
            )
            values[:, part] = self._floor(grid.points(indices))
        self._grid, self._values, total = grid, values, 0.0
        for sweeps in count(1):
            total += (gain := backups.sweep(values))
            self._prove()
            if gain * sweeps <= _LAST_GAIN * total or (
                sweeps >= _MOST_SWEEPS and sweeps * work >= _MOST_WORK
            ):
                break
        # The error falls about as the square of the spacing. One grid's gain can be small by luck.
        fall = ((grid.levels - 1) / (coarse.levels - 1)) ** 2
        guess = (self.excess - before) / (fall - 1) if grid.levels >= _TELLING_LEVELS else math.inf
        self.unproved, self._last_guess = max(guess, self._last_guess / fall), guess

    @property
    def _next(self) -> Grid:
        return self._grid.finer(_GROWTH)

    @property
    def _pairs(self) -> int:
        return len(self._outcomes.cost)

    def _prove(self) -> None:
        starts = np.flatnonzero(self._outcomes.starts)
        cost = self._outcomes.starts[starts] @ self._floor(self._shares[None])[starts, 0]
        self.excess = max(self.excess, float(cost) - self._optimal_cost)
        self._budget.report()

    def _floor(self, beliefs: Floats) -> Floats:
        """Return what is proved so far of the cost from each state under these, `[S, n]`."""
        if self._values is not None:
            corners, shares = self._grid.split(beliefs)
            return np.asarray(np.einsum("skn,kn->sn", self._values[:, corners], shares))
        known = self._outcomes.values
        if self._grid.symmetric:  # the solver's errors need not be
            known = np.broadcast_to(known.min(axis=1, keepdims=True), known.shape)
        lost = np.isinf(known)
        return np.where(lost @ (beliefs.T > 0), np.inf, np.where(lost, 0, known) @ beliefs.T)

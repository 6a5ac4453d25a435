"""The bound for one group of learners, on finer and finer grids."""

import math
from itertools import count

import numpy as np

from jaxteach.host.checks.values import Floats
from jaxteach.workflows.limits.backups import Backups, tiles
from jaxteach.workflows.limits.budget import WORK_TO_ARRANGE, WORK_TO_CALL, Budget
from jaxteach.workflows.limits.evidence import Evidence
from jaxteach.workflows.limits.grid import Grid
from jaxteach.workflows.limits.outcomes import Outcomes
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
    """A floor under a group's least cost from every state and belief, which holds at all times.

    Attributes:
        excess: The most that the group is proved to cost beyond its optimal cost.
        unproved: A guess at what all finer grids would add to that.
    """

    def __init__(self, group: Population, budget: Budget) -> None:
        self._budget, self._shares, self._optimal_cost = budget, group.shares, group.optimal_cost
        self._outcomes = Outcomes.of(group, budget)
        self._evidence = Evidence.of(self._outcomes, budget)
        symmetric = interchangeable(self._outcomes, budget)
        wary = bool(np.isinf(self._outcomes.values).any())
        # This first grid has no values of its own: it stands for knowing the learner, and V*.
        self._grid = Grid(len(group.shares), 1 + wary, symmetric, wary)
        self._values: Floats | None = None
        self._next = self._grid.finer(_GROWTH)
        self.excess, self.unproved, self._last_guess = 0.0, math.inf, math.inf

    @property
    def work(self) -> float:
        """That of one sweep on the next grid."""
        entries = self._outcomes.chances.size + self._outcomes.cost.size
        return WORK_TO_CALL + entries * self._next.size

    @property
    def held_bytes(self) -> int:
        """The memory that it keeps from one grid to the next."""
        arrays = *self._outcomes, *self._evidence, self._values
        return sum(array.nbytes for array in arrays if array is not None)

    @property
    def next_bytes(self) -> tuple[int, int]:
        """What the next grid's values take, and what its backups take until it is done."""
        values = 8 * len(self._outcomes.values) * self._next.size
        return values, Backups.bytes_for(self._outcomes, self._evidence, self._next)

    def refine(self) -> None:
        """Move to the next grid, and sweep until that gains little."""
        coarse, grid, work, before = self._grid, self._next, self.work, self.excess
        backups = Backups(self._outcomes, self._evidence, grid, self._budget)
        self._values, self._grid, self._next = self._floor_on(grid), grid, grid.finer(_GROWTH)
        total = 0.0
        for sweeps in count(1):
            total += (gain := backups.sweep(self._values))
            self._prove()
            settled = gain * sweeps <= _LAST_GAIN * total
            if settled or (sweeps >= _MOST_SWEEPS and sweeps * work >= _MOST_WORK):
                break
        # The error falls about as the square of the spacing. One grid's gain can be small by luck.
        fall, telling = (grid.levels / coarse.levels) ** 2, grid.levels >= _TELLING_LEVELS
        guess = (self.excess - before) / (fall - 1) if settled and telling else math.inf
        self.unproved, self._last_guess = max(guess, self._last_guess / fall), guess

    def _prove(self) -> None:
        starts = self._outcomes.starts
        cost = np.sum(starts[starts > 0] * self._floor(self._shares[None])[starts > 0, 0])
        self.excess = max(self.excess, float(cost) - self._optimal_cost)
        self._budget.report()

    def _floor_on(self, grid: Grid) -> Floats:
        """Return values to start from on `grid`, `[S, G + 1]`. The last is the empty belief's."""
        values = np.zeros((len(self._outcomes.values), grid.size + 1))
        entries = (len(values) + WORK_TO_ARRANGE) * grid.learners
        for part in tiles(grid.size, entries):
            self._budget.spend(entries * (part.stop - part.start))
            values[:, part] = self._floor(grid.points(np.r_[part]))
        return values

    def _floor(self, beliefs: Floats) -> Floats:
        """Return what is proved so far of the cost from each state under these, `[S, n]`."""
        if self._values is not None:
            corners, shares = self._grid.split(beliefs)
            return np.asarray(np.einsum("skn,kn->sn", self._values[:, corners], shares))
        known = self._outcomes.values
        if self._grid.symmetric:  # the solver's errors need not be
            known = known.min(axis=1, keepdims=True)
        return np.asarray(np.sum(np.where(beliefs > 0, known[:, None], 0) * beliefs, axis=2))

"""The search for the best bound, over the size of the groups and the fineness of their grids.

Telling the teacher which group its learner is in can only lower its cost. Small groups tell it
more but allow fine grids, so several sizes compete, and the one whose next step is cheapest goes.
"""

import math
from contextlib import suppress

from jaxteach.workflows.limits.backups import WORK_A_TILE
from jaxteach.workflows.limits.budget import Budget, SpentError
from jaxteach.workflows.limits.population import Population
from jaxteach.workflows.limits.relaxation import Relaxation

_SIZES = 2, 3, 4, 5, 6, 8, 12, 16, 24, 32
# Refining ends when it would add under this share of the excess, or of the whole cost.
_OF_THE_EXCESS, _OF_THE_COST = 5e-4, 1e-6
_BYTES_A_CHANCE = 80  # while a group's outcomes are gathered


def least_excess(population: Population, budget: Budget) -> tuple[float, bool]:
    """Return a proven excess over the optimal cost, and whether refining has ceased to pay."""
    cost, learners, seats = population.optimal_cost, len(population.shares), len(population.seats)
    if population.agrees or cost == math.inf:
        return 0.0, True
    counts = {1 if size >= learners else math.ceil(seats / size) for size in _SIZES}
    hopeful = [_Partition(population, count) for count in sorted(counts, reverse=True)]
    best, converged = 0.0, False
    with suppress(SpentError):
        while hopeful:
            chosen = min(hopeful, key=lambda one: one.work)
            if chosen.next_bytes + sum(one.held_bytes for one in hopeful) > budget.room:
                hopeful.remove(chosen)
                continue
            try:
                chosen.advance(budget)
            finally:
                best = max(best, chosen.excess)
            enough = best * (1 + _OF_THE_EXCESS) + _OF_THE_COST * cost
            hopeful = [one for one in hopeful if one.hope > enough]
            if best == math.inf or (chosen.count == 1 and chosen not in hopeful):
                return best, True
    return best, converged


class _Partition:
    """The learners in `count` groups. Its first step sets them up, and each other refines all."""

    def __init__(self, population: Population, count: int) -> None:
        self._population, self.count = population, count
        self._groups: list[Relaxation] = []
        size = min(len(population.shares), math.ceil(len(population.seats) / count))
        chances = size * population.learners.features.components[0].size
        self.work: float = count * (WORK_A_TILE + size**2 * chances)
        self.held_bytes, self.next_bytes = 0, (_BYTES_A_CHANCE + 32 * count) * chances
        self.hope = math.inf

    @property
    def excess(self) -> float:
        """What is proved so far."""
        return sum(group.excess for group in self._groups)

    def advance(self, budget: Budget) -> None:
        """Take the next step, and work out what the one after it would take and might bring."""
        for group in self._groups:
            group.refine()
        if not self._groups:
            dealt = self._population.groups(self.count)
            self._groups = [Relaxation(group, budget) for group in dealt if not group.agrees]
        groups = self._groups
        self.work = sum(group.work for group in groups)
        self.hope = self.excess + sum(group.unproved for group in groups)
        self.held_bytes = sum(group.held_bytes for group in groups)
        self.next_bytes = sum(group.next_bytes[0] for group in groups)
        self.next_bytes += max((group.next_bytes[1] for group in groups), default=0)

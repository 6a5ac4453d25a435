"""The search for the best bound, over the size of the groups and the fineness of their grids.

Telling the teacher which group its learner is in can only lower its cost. Small groups tell it
more but allow fine grids, so several sizes compete, and the one whose next step is cheapest goes.
"""

import math

import numpy as np

from jaxteach.workflows.limits.budget import WORK_TO_CALL, Budget, SpentError
from jaxteach.workflows.limits.population import Population
from jaxteach.workflows.limits.relaxation import Relaxation

_SIZES = 2, 3, 4, 5, 6, 8, 12, 16, 24, 32
# Refining ends when it would add under this share of the excess, or of the whole cost.
_OF_THE_EXCESS, _OF_THE_COST = 5e-4, 1e-5
# For each chance of a group: while its outcomes are gathered, and afterwards.
_BYTES_TO_GATHER, _BYTES_TO_KEEP = 80, 32


def least_excess(population: Population, budget: Budget) -> tuple[float, bool]:
    """Return a proven excess over the optimal cost, and whether refining has ceased to pay."""
    cost, learners, seats = population.optimal_cost, len(population.shares), len(population.seats)
    over = np.asarray(population.problem.goal)[population.starts].all()
    if over or population.agrees or cost == math.inf:
        return 0.0, True
    counts = {1 if size >= learners else math.ceil(seats / size) for size in _SIZES}
    partitions, best = [_Partition(population, count) for count in sorted(counts)], 0.0
    while partitions:
        chosen = min(partitions, key=lambda one: one.work)
        if chosen.next_bytes + sum(one.held_bytes for one in partitions) > budget.room:
            partitions.remove(chosen)
            continue
        try:
            chosen.advance(budget)
        except SpentError:
            return max(best, chosen.excess), False
        best = max(best, chosen.excess)
        enough = best * (1 + _OF_THE_EXCESS) + _OF_THE_COST * cost
        # With everyone in one group the teacher is told nothing, so no other size can do better.
        if best == math.inf or (partitions[0].count == 1 and partitions[0].hope <= enough):
            return best, True
        partitions = [one for one in partitions if one.hope > enough]
    return best, False


class _Partition:
    """The learners in `count` groups. Its first step sets them up, and each other refines all.

    Attributes:
        work: About that of the next step's set-up, or of one of its sweeps.
        held_bytes: The memory that it holds.
        next_bytes: What the next step would add to that.
        hope: A guess at the excess that it would reach in the end.
    """

    def __init__(self, population: Population, count: int) -> None:
        self._population, self.count = population, count
        self._groups: list[Relaxation] = []
        size = min(len(population.shares), math.ceil(len(population.seats) / count))
        slots = population.learners.features.components[0].size
        # Only a set-up shows whether a grid is small, and a large group's rarely is.
        self.work: float = count * size**2 * (WORK_TO_CALL / 4 + slots)
        self.next_bytes = (_BYTES_TO_GATHER + _BYTES_TO_KEEP * count) * size * slots
        self.held_bytes, self.hope = 0, math.inf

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
        needs = [group.next_bytes for group in groups]
        self.next_bytes = sum(kept for kept, _ in needs) + max((n for _, n in needs), default=0)

"""A scenario's distinct learners, each solved, and how they are dealt into groups."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jaxteach.core.planning.bellman import DetailedSolution
from jaxteach.core.problem.problem import Learner, Problem
from jaxteach.host.checks.values import Floats
from jaxteach.host.exact.solve import solve
from jaxteach.host.runtime import progress
from jaxteach.host.runtime.machine import require_memory
from jaxteach.host.scenarios.scenario import Scenario
from jaxteach.workflows.limits.grid import Indices

_COMPARED_STATES = 32


@dataclass(frozen=True)
class Population:
    """K learners, in an order that puts those who want the same instructions side by side.

    Attributes:
        problem: The rules that they play by.
        starts: The states that lessons start from.
        learners: Their φ and θ, `[K, d]`.
        shares: Their chances, `[K]`, all above 0. A group's add up to the chance of the group.
        values: V*, `[K, S]`.
        policies: An optimal instruction in each state, `[K, S]`.
    """

    problem: Problem
    starts: list[int]
    learners: Learner
    shares: Floats
    values: Floats
    policies: Indices

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        """Merge equal learners, leave out those with no share, and solve the rest."""
        problem, given = scenario.problem.replace(horizon=None), scenario.learner
        thetas, kinds = np.unique(np.asarray(given.theta, float), axis=0, return_inverse=True)
        shares = np.bincount(kinds, scenario.shares)
        thetas, shares = thetas[shares > 0], shares[shares > 0] / shares.sum()
        shape = len(thetas), problem.num_states
        require_memory(48 * math.prod(shape), f"the plans of {len(thetas):,} learners", "use fewer")
        values, policies = np.empty(shape), np.empty(shape, np.intp)
        regrets = np.zeros(problem.cost.shape)
        for number, theta in enumerate(thetas):
            progress.report("solving learners", number, len(thetas))
            solution = DetailedSolution.of(solve(problem, given.replace(theta=theta)))
            values[number], policies[number] = solution.values, solution.policy
            regrets += shares[number] * solution.regrets
        # Learners are compared where one instruction for all of them would lose most.
        contested = np.argsort(regrets.min(axis=1))[-_COMPARED_STATES:]
        order = np.lexsort(policies[:, contested].T)
        learners = given.replace(theta=thetas)
        found = cls(problem, [*map(int, scenario.starts)], learners, shares, values, policies)
        return found._part(order, shares[order])

    @property
    def optimal_cost(self) -> float:
        """What a teacher who knows the learner pays, weighted by the shares."""
        return float(np.sum(self.shares * self.values[:, self.starts].mean(axis=1)))

    @property
    def agrees(self) -> bool:
        """Whether one policy is optimal for all, so that knowing the learner gains nothing."""
        return bool(np.all(self.policies == self.policies[0]))

    @property
    def seats(self) -> Indices:
        """The learner in each seat. One with a large share has several, so as to meet more."""
        count = len(self.shares)
        return np.arange(count).repeat(np.maximum(self.shares * count, 1).round().astype(int))

    def groups(self, count: int) -> Iterator[Self]:
        """Deal the seats into `count` groups like cards, so that each mixes unlike learners."""
        seats = self.seats
        portions = self.shares / np.bincount(seats)
        hands = (np.unique(seats[first::count], return_counts=True) for first in range(count))
        return (self._part(members, portions[members] * held) for members, held in hands)

    def _part(self, members: Indices, shares: Floats) -> Self:
        return replace(
            self,
            learners=self.learners.replace(theta=self.learners.theta[members]),
            shares=shares,
            values=self.values[members],
            policies=self.policies[members],
        )

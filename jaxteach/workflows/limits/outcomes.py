"""All that can follow each instruction, with its chance under each of a group's learners."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from jaxteach.core.planning.accuracy import least_cost, tolerance
from jaxteach.host.checks.values import Floats, Mask
from jaxteach.host.exact.kernel import EPSILON, kernel_matrix
from jaxteach.host.scenarios.graph import depth
from jaxteach.workflows.limits.budget import WORK_TO_ARRANGE, Budget
from jaxteach.workflows.limits.grid import Indices
from jaxteach.workflows.limits.population import Population

# Chances are rounded to this many bits, so that two sums of the same terms come out equal.
_BITS = 36


class Outcomes(NamedTuple):
    """The problem on the states that lessons can visit, nearest the goal first.

    A pair is a state and an allowed instruction, and an outcome is a pair and a landing that is
    not a goal. Every number is a little below the true one. A lower cost, chance or value can only
    lower the bound, and the margin exceeds the rounding of a backup, whose terms are not negative.

    Attributes:
        values: A floor under V*, `[S, K]`.
        starts: The chance that a lesson starts in each state, `[S]`.
        state: Each pair's state, rising.
        cost: Each pair's cost; `inf` if it can change neither the state nor the belief.
        pair: Each outcome's pair, rising.
        landing: Each outcome's next state.
        chances: Each outcome's chance with no epiphany, `[n, K]`.
    """

    values: Floats
    starts: Floats
    state: Indices
    cost: Floats
    pair: Indices
    landing: Indices
    chances: Floats

    @classmethod
    def of(cls, group: Population, budget: Budget) -> Self:
        """Gather a group's outcomes."""
        problem, size = group.problem, group.problem.num_states
        goal, playable = np.asarray(problem.goal), np.asarray(problem.playable)
        pair, landing, chances = _transitions(group, budget)
        state, cost = np.indices(playable.shape)[0].ravel(), np.array(problem.cost, float).ravel()

        home = np.arange(size)
        if problem.discount == 1:
            telling = _any(pair, np.ptp(chances, axis=1) > 0, len(cost))
            free = playable.ravel() & (cost == 0) & ~telling
            home = _free_loops(state, pair, landing, free, budget)
            state, landing = home[state], home[landing]
            cost[~telling & ~_any(pair, landing != state[pair], len(cost))] = np.inf

        budget.spend(WORK_TO_ARRANGE * len(pair))
        starts = np.bincount(home[group.starts], minlength=size) / len(group.starts)
        backwards = sparse.csr_array((np.ones(len(pair)), (landing, state[pair])), (size, size))
        live = np.flatnonzero(np.isfinite(depth(backwards, starts > 0)) & ~goal)
        live = live[np.argsort(group.values[:, live].sum(axis=0), kind="stable")]
        rank = _positions(live, size)

        pairs = _sorted_by(np.where(playable.ravel(), rank[state], -1))
        pair = _positions(pairs, len(cost))[pair]
        kept = _sorted_by(np.where(goal[landing], -1, pair))
        shrink, slack = 1 - 2.0 ** (2 - _BITS) - size * EPSILON, tolerance(float)
        floor = group.values[:, live].T * (1 - slack) - slack**2 * float(least_cost(problem))
        return cls(
            values=np.maximum(floor, 0),
            starts=starts[live] * shrink,
            state=rank[state[pairs]],
            cost=cost[pairs] * shrink,
            pair=pair[kept],
            landing=rank[landing[kept]],
            chances=chances[kept] * (float(problem.discount) * shrink),
        )


def rounded(numbers: Floats, bits: int) -> Floats:
    """Return the nearest numbers with that many significant bits."""
    fractions, exponents = np.frexp(numbers)
    return np.asarray(np.ldexp(np.rint(fractions * 2.0**bits), exponents - bits))


def signatures(rows: Floats) -> Floats:
    """Return a number for each row, such that unequal rows rarely share one."""
    return np.asarray(np.einsum("nk,k->n", rows, np.log(np.pi + np.arange(rows.shape[1]))))


def _transitions(group: Population, budget: Budget) -> tuple[Indices, Indices, Floats]:
    """Return the pair, the landing and the K chances of each move that some learner can make."""
    entries, kernels = group.learners.features.components[0].size, []
    for theta in group.learners.theta:
        budget.spend(WORK_TO_ARRANGE * entries)
        kernels.append(sparse.csr_array(kernel_matrix(group.learners.replace(theta=theta))))
        kernels[-1].sum_duplicates()
    pair, landing = sum(kernels[1:], kernels[0]).nonzero()
    played = np.asarray(group.problem.playable).ravel()[pair]
    pair, landing = pair[played].astype(np.intp), landing[played].astype(np.intp)
    chances = np.empty((len(pair), len(kernels)))
    for column, kernel in enumerate(kernels):
        budget.spend(WORK_TO_ARRANGE * len(pair))
        chances[:, column] = rounded(kernel[pair, landing], _BITS)
    return pair, landing, chances


def _free_loops(
    state: Indices, pair: Indices, landing: Indices, free: Mask, budget: Budget
) -> Indices:
    """Return for each state the first of those that `free` pairs surely lead to and back from.

    Such states are as good as one. Apart, they would let the bound put off every choice for ever.
    """
    size = state[-1] + 1
    while True:
        budget.spend(WORK_TO_ARRANGE * len(pair))
        used = free[pair]
        moves = sparse.csr_array((used[used], (state[pair[used]], landing[used])), (size, size))
        _, loop = csgraph.connected_components(moves, connection="strong")
        leaving = free & _any(pair, loop[landing] != loop[state[pair]], len(free))
        if not leaving.any():
            return np.asarray(np.unique(loop, return_index=True)[1][loop])
        free = free & ~leaving


def _any(pair: Indices, holds: Mask, pairs: int) -> Mask:
    """Return whether something `holds` for any outcome of each pair."""
    return np.bincount(pair[holds], minlength=pairs) > 0


def _positions(chosen: Indices, count: int) -> Indices:
    """Return where each of `count` things is among the `chosen`, or −1."""
    positions = np.full(count, -1)
    positions[chosen] = np.arange(len(chosen))
    return positions


def _sorted_by(keys: Indices) -> Indices:
    """Return the order of the `keys` that are not −1."""
    return np.argsort(keys, kind="stable")[np.count_nonzero(keys < 0) :]

"""Policy iteration in 400 digits, for learners so slow that float64 cannot rank instructions.

At 1e30 steps, a gain of 1e-30 of V at each step is all of V. Evaluation is the elimination of
Grassmann, Taksar and Heyman, which never subtracts, so only the ranking needs so many digits.
"""

import heapq
from collections import defaultdict
from decimal import Decimal, localcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from jaxteach.host.checks.values import Floats, Mask

_DIGITS = 400  # float64 ends at 1e308
_TIE = Decimal(10) ** (20 - _DIGITS)
_END = -1  # stands for every state whose value is 0


class OverBudgetError(Exception):
    """The work would take more operations than were allowed."""


class _Pair(NamedTuple):
    cost: Decimal
    moves: dict[int, Decimal]  # to other states


class _Budget:
    def __init__(self, operations: float) -> None:
        self.left = operations

    def spend(self, operations: float, to_come: float = 0) -> None:
        self.left -= operations
        if self.left < to_come:
            raise OverBudgetError


def improve(
    matrix: Any, cost: Floats, discount: float, choices: Mask, policy: NDArray[Any], budget: float
) -> tuple[Floats, NDArray[Any]]:
    """Return V* and its policy, from a proper `policy`. V is 0 in a state with no `choices`."""
    work, policy = _Budget(budget), policy.copy()
    work.spend(entries := (matrix != 0).sum())
    with localcontext(prec=_DIGITS):
        pairs, moved = _pairs(sparse.csr_array(matrix), cost, Decimal(discount), choices), True
        while moved:
            values = _evaluate({state: pairs[state][policy[state]] for state in pairs}, work)
            work.spend(entries)
            moved = False
            for state, options in pairs.items():
                gap, action = min((_gap(pair, values, state), key) for key, pair in options.items())
                if gap < -_TIE * values[state]:
                    policy[state], moved = action, True
    return np.array([float(values.get(state, 0)) for state in range(len(policy))]), policy


def _pairs(
    rows: Any, cost: Floats, discount: Decimal, choices: Mask
) -> dict[int, dict[int, _Pair]]:
    pairs: dict[int, dict[int, _Pair]] = defaultdict(dict)
    landings = np.where(choices[rows.indices].any(axis=1), rows.indices, _END).tolist()
    chances, starts = rows.data.tolist(), rows.indptr.tolist()
    for state, action in np.argwhere(choices).tolist():
        row, moves = state * choices.shape[1] + action, defaultdict[int, Decimal](Decimal)
        moves[_END] = 1 - discount
        for entry in range(starts[row], starts[row + 1]):
            moves[landings[entry]] += discount * Decimal(chances[entry])
        moves.pop(state, None)
        pairs[state][action] = _Pair(Decimal(cost[state, action]), moves)
    return pairs


def _gap(pair: _Pair, values: dict[int, Decimal], state: int) -> Decimal:
    return sum((p * (values[to] - values[state]) for to, p in pair.moves.items()), pair.cost)


def _evaluate(chain: dict[int, _Pair], work: _Budget) -> dict[int, Decimal]:
    """Remove the states one by one, each time the one that adds the fewest moves."""
    costs = {state: pair.cost for state, pair in chain.items()}
    rows = {state: dict(pair.moves) for state, pair in chain.items()}
    sources: dict[int, set[int]] = defaultdict(set)
    for state, row in rows.items():
        for to in row:
            sources[to].add(state)

    def size(state: int) -> int:
        return len(rows[state]) * len(sources[state])

    queue, removed = sorted((size(state), state) for state in rows), []
    while queue:
        queued, state = heapq.heappop(queue)
        if queued < size(state):
            heapq.heappush(queue, (size(state), state))
            continue
        # Where even this state has n moves in and out, about n³/3 operations remain.
        work.spend(size(state), to_come=min(len(rows[state]), len(sources[state])) ** 3 / 3)
        leaving = sum(rows[state].values())
        row = {to: chance / leaving for to, chance in rows.pop(state).items()}
        costs[state] /= leaving
        for to in row:
            sources[to].discard(state)
        for source in sources.pop(state):
            into = rows[source]
            share = into.pop(state)
            costs[source] += share * costs[state]
            for to in row.keys() - {source}:
                into[to] = into.get(to, 0) + share * row[to]
                sources[to].add(source)
        removed.append((state, row))
    values = {_END: Decimal(0)}
    for state, row in reversed(removed):
        values[state] = sum((chance * values[to] for to, chance in row.items()), costs[state])
    return values

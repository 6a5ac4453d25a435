"""Whether a group's learners are interchangeable, which makes the grid far smaller."""

import numpy as np

from jaxteach.host.checks.values import Floats
from jaxteach.workflows.limits.budget import WORK_TO_ARRANGE, Budget
from jaxteach.workflows.limits.grid import Indices
from jaxteach.workflows.limits.outcomes import Outcomes, signatures


def interchangeable(outcomes: Outcomes, budget: Budget) -> bool:
    """Return whether every permutation of the learners only renames each state's instructions.

    The least cost then depends on a belief's weights and not on their order, whatever the prior.
    """
    order = np.arange(outcomes.chances.shape[1])

    def canonical(permutation: Indices) -> list[Floats]:
        budget.spend(WORK_TO_ARRANGE * outcomes.chances.size)
        return _in_canonical_order(outcomes, outcomes.chances[:, permutation])

    own = canonical(order)
    # A swap and a rotation generate all permutations.
    return all(
        all(map(np.array_equal, own, canonical(permutation)))
        for permutation in (np.r_[1, 0, order[2:]], np.roll(order, 1))
    )


def _in_canonical_order(outcomes: Outcomes, chances: Floats) -> list[Floats]:
    """Return the tables, with each state's pairs sorted by their contents and not their names."""
    marks = signatures(chances) * np.log(np.e + outcomes.landing)
    contents = np.bincount(outcomes.pair, marks, len(outcomes.cost))
    pairs = np.lexsort((contents, outcomes.cost, outcomes.state))
    pair = np.argsort(pairs)[outcomes.pair]
    order = np.argsort(pair, kind="stable")
    return [outcomes.cost[pairs], pair[order], outcomes.landing[order], chances[order]]

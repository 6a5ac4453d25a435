"""What the outcomes tell a teacher. Many tell the same, and can share a table of posteriors."""

from typing import NamedTuple, Self

import numpy as np

from jaxteach.host.checks.values import Floats, Mask
from jaxteach.workflows.limits.budget import WORK_TO_ARRANGE, Budget
from jaxteach.workflows.limits.grid import Indices
from jaxteach.workflows.limits.outcomes import Outcomes, rounded, signatures

# Likelihoods that agree to this many bits count as one.
_BITS = 30


class Evidence(NamedTuple):
    """Each outcome's chances, as a multiple of one of M likelihoods.

    Attributes:
        likelihoods: `[M, K]`.
        stays: Whether a likelihood is for outcomes that land in their own state, `[M]`.
        kind: Each outcome's likelihood.
        scale: The most of it that does not exceed the outcome's chances.
    """

    likelihoods: Floats
    stays: Mask
    kind: Indices
    scale: Floats

    @classmethod
    def of(cls, outcomes: Outcomes, budget: Budget) -> Self:
        """Find the distinct likelihoods."""
        budget.spend(WORK_TO_ARRANGE * outcomes.chances.size)
        chances, stays = outcomes.chances, outcomes.landing == outcomes.state[outcomes.pair]
        greatest = chances.max(axis=1, keepdims=True)
        relative = np.divide(chances, greatest, out=np.ones_like(chances), where=greatest > 0)
        # In logarithms, so that tiny chances are told apart. A clash only loosens the bound.
        keys = np.where(stays, -1, 1) * signatures(np.log1p(rounded(relative, _BITS) * 1e300))
        _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
        shared = relative[first[kind]]
        ratios = np.divide(chances, shared, out=np.full_like(chances, np.inf), where=shared > 0)
        return cls(relative[first], stays[first], kind, ratios.min(axis=1))

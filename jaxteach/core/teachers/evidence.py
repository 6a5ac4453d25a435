"""Lines 4 to 6 of Algorithm 1: what the transitions show, and when that calls for a new plan."""

import math
from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from jaxteach.core.confidence.protocol import ConfidenceSet
from jaxteach.core.numerics.arrays import rounding
from jaxteach.core.numerics.pytree import PyTree


class Evidence(PyTree):
    """A set's `statistics` after `steps` transitions, and where things stood at the last plan."""

    statistics: Any
    steps: Array
    planned_at: Array
    planned_information: Any

    @classmethod
    def start(cls, confidence: ConfidenceSet, statistics: Any) -> Self:
        """Return the evidence before any transition."""
        return cls(statistics, jnp.int32(0), jnp.int32(0), confidence.information(statistics))

    def updated(self, confidence: ConfidenceSet, statistics: Any, lam: Array) -> tuple[Self, Array]:
        """Count a transition, and return whether det Σ has doubled, or t ≥ 2t_k + λ."""
        steps = self.steps + 1
        doubled = confidence.information(statistics) >= self.planned_information + math.log(2)
        # λ = 1/δ0² can round to just above the whole number that it stands for.
        overdue = (steps - 2 * self.planned_at).astype(lam.dtype) >= lam - rounding(lam)
        return self.replace(statistics=statistics, steps=steps), doubled | overdue

    def replanned(self, confidence: ConfidenceSet) -> Self:
        """Note that a plan was made just now."""
        information = confidence.information(self.statistics)
        return self.replace(planned_at=self.steps, planned_information=information)

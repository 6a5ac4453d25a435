"""Lines 4 to 6 of Algorithm 1: what the transitions show, and when that calls for a new plan."""

import math
from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from jaxteach.core.confidence.protocol import ConfidenceSet
from jaxteach.core.numerics.arrays import rounding
from jaxteach.core.numerics.pytree import PyTree

# The count runs on from lesson to lesson, and twice it must not wrap round.
_MOST_STEPS = 2**30 - 1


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

    def updated(self, statistics: Any) -> Self:
        """Count a transition."""
        return self.replace(statistics=statistics, steps=jnp.minimum(self.steps + 1, _MOST_STEPS))

    def calls_for_plan(self, confidence: ConfidenceSet, delay: Array) -> Array:
        """Return whether det Σ has doubled since the last plan, or t ≥ 2t_k + `delay`."""
        doubled = confidence.information(self.statistics) >= self.planned_information + math.log(2)
        # λ = 1/δ0² can round to just above the whole number that it stands for.
        overdue = (self.steps - 2 * self.planned_at).astype(delay.dtype) >= delay - rounding(delay)
        return jnp.logical_or(doubled, overdue)

    def replanned(self, confidence: ConfidenceSet) -> Self:
        """Note that a plan was made just now."""
        information = confidence.information(self.statistics)
        return self.replace(planned_at=self.steps, planned_information=information)

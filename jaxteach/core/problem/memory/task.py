"""What teachers know of a person who is learning one card after another."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxteach.core.problem.memory.reviewer import Reviewer
from jaxteach.core.problem.spaces import Choices
from jaxteach.core.problem.task import Task

NEW = -1
"""The observation of a card that has not been studied."""
LONGEST_WAIT = 10**6
"""Days."""


class Days(Choices):
    """Whole days to wait."""

    def sample(self, key: Array) -> Array:
        """Draw from a day to a year, evenly in the logarithm."""
        return jnp.round(365 ** jax.random.uniform(key, (), jnp.float32)).astype(jnp.int32)


class CardTask(Task):
    """An episode is one card. An instruction is the days to wait, and an observation the grade.

    The first step is the first study, for which the wait does not matter. Later waits are at least
    a day.

    Attributes:
        candidates: The K types that the learner is thought to be one of, stacked.
        shares: Their prior chances, `[K]`.
        default_weights: Those of the model, for a teacher who knows nothing of the learner.
        retentions: The chances of recall that a planned review may wait for.
    """

    noun = "a person who reviews cards"
    teachers = "adaptive-schedule", "schedule", "fixed-retention", "known-type"

    candidates: Reviewer
    shares: Array
    default_weights: Array
    retentions: Array

    @property
    def instructions(self) -> Days:
        return Days(LONGEST_WAIT + 1)

    @property
    def observations(self) -> Choices:
        """Grades count from 1, so 0 is never observed."""
        kinds = self.candidates.first_grade_chances, self.candidates.cost_by_grade
        return Choices(1 + max(kind.shape[-1] for kind in kinds))

    def assumed(self, weights: Any) -> Reviewer:
        """Return a stack of one reviewer with these weights, or the default ones.

        The goal, the costs and the chances of the grades are the candidates' means.
        """
        mean: Any = jax.tree.map(
            lambda leaf: (leaf.T * self.shares).sum(axis=-1, keepdims=True).T, self.candidates
        )
        rows = self.default_weights if weights is None else weights
        rows = jnp.asarray(rows) if isinstance(rows, list | tuple) else rows
        shaped = rows.reshape(np.shape(mean.memory.weights))
        assumed: Reviewer = mean.replace(memory=mean.memory.replace(weights=shaped))
        return assumed

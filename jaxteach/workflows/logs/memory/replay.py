"""Follow every card of a review log."""

from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxteach.core.problem.memory.protocol import Card
from jaxteach.host.checks.values import Floats
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.workflows.logs.likelihoods.reviews import FIRST, Reviews, replayed
from jaxteach.workflows.logs.memory.lanes import banded, gaps_of, rounded_up
from jaxteach.workflows.logs.reading.reviews import ReviewLog

_LANES = 128
# Logs of up to these sizes share one compiled program.
_ROWS, _LEARNERS = 2**16, 1024
_replayed = jax.jit(replayed)


def replay(weights: Floats, log: ReviewLog) -> tuple[Floats, Card]:
    """Return the chance of recall before each row, and the card after it, in float64.

    `weights` is `[L, 21]`, in the log's order of learners. A card's first row has a chance of NaN.
    """
    gap = gaps_of(log.card, log.day)
    edges = banded(gap, np.array([len(gap)]), np.array([1]), _LANES)[0]
    learner, grade = (_padded(column, _ROWS, np.int32) for column in (log.learner, log.grade))
    reviews = Reviews(_padded(gap, _ROWS, float), grade)
    with jax.enable_x64(True):
        table = _padded(weights, _LEARNERS, float)
        found = Stopwatch().call(_replayed, table, learner, reviews, edges)
    recall, card = jax.tree.map(lambda column: np.asarray(column)[: len(gap)], found)
    return np.where(gap == FIRST, np.nan, recall), card


def _padded(array: NDArray[Any], least: int, dtype: Any) -> NDArray[Any]:
    result = np.zeros((rounded_up(len(array), least), *array.shape[1:]), dtype)
    result[: len(array)] = array
    return result

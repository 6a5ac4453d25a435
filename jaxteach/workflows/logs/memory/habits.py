"""What a log shows of each learner's time and grades, shrunk towards the defaults."""

import numpy as np
import pandas as pd

from jaxteach.core.problem.memory.protocol import LAPSE
from jaxteach.host.checks.values import Floats, Mask
from jaxteach.host.scenarios import reviewer
from jaxteach.workflows.logs.likelihoods.reviews import FIRST
from jaxteach.workflows.logs.reading.log import Integers
from jaxteach.workflows.logs.reading.reviews import ReviewLog

# The defaults count for as much as this many of the learner's own reviews.
_PRIOR_REVIEWS = 10
# A review that took more than this many of the learner's median was interrupted.
_MOST_MEDIANS = 10


def grade_chances(log: ReviewLog, gap: Integers, used: Mask) -> tuple[Floats, Floats]:
    """Return the chances of a first grade, `[L, 4]`, and of a recall's grade, `[L, 3]`."""
    first = _by_grade(log, used & (gap == FIRST))
    recalled = _by_grade(log, used & (gap > 0))[:, LAPSE:]
    first += _PRIOR_REVIEWS * np.array(reviewer.FIRST_GRADE_CHANCES)
    recalled += _PRIOR_REVIEWS * np.array(reviewer.GRADE_CHANCES_GIVEN_RECALL)
    return first / first.sum(axis=1)[:, None], recalled / recalled.sum(axis=1)[:, None]


def costs(log: ReviewLog, gap: Integers, used: Mask) -> tuple[Floats, Mask]:
    """Return the seconds of a review by its grade, `[L, 4]`, and which learners had any timed.

    A schedule does not simulate the same-day steps that follow a review, so the review pays for
    them. A step that was not timed is taken to last the learner's median.
    """
    seconds = np.where(used, log.seconds, np.nan)
    median = pd.Series(seconds).groupby(log.learner).transform("median").to_numpy()
    timed = (gap > 0) & ~np.isnan(seconds)
    seconds = np.minimum(np.where(np.isnan(seconds), median, seconds), _MOST_MEDIANS * median)
    sitting = np.cumsum(gap != 0) - 1
    counts = _by_grade(log, timed)
    totals = _by_grade(log, timed, np.bincount(sitting, seconds)[sitting[timed]])
    # A grade that is seldom given costs what it usually does, at this learner's pace.
    usual = np.array(reviewer.COST_BY_GRADE)
    prior = _PRIOR_REVIEWS * usual.mean()
    pace = (totals.sum(axis=1) + prior) / (counts @ usual + prior)
    shrunk = (totals + _PRIOR_REVIEWS * np.outer(pace, usual)) / (counts + _PRIOR_REVIEWS)
    return shrunk, counts.any(axis=1)


def _by_grade(log: ReviewLog, rows: Mask, amounts: Floats | None = None) -> Floats:
    cell = 4 * log.learner[rows] + log.grade[rows] - LAPSE
    return np.bincount(cell, amounts, 4 * len(log.learner_names)).reshape(-1, 4).astype(float)

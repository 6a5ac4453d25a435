"""Split a review log by time, and score weights on its later part."""

from typing import Any

import numpy as np
import pandas as pd

from jaxteach.core.problem.memory.fsrs import DEFAULT_WEIGHTS
from jaxteach.core.problem.memory.protocol import LAPSE
from jaxteach.errors import InputError
from jaxteach.host.checks.values import Floats, Mask
from jaxteach.workflows.logs.memory.replay import replay
from jaxteach.workflows.logs.models.cells import FEW_LEARNERS
from jaxteach.workflows.logs.models.evidence import binned
from jaxteach.workflows.logs.reading.reviews import ReviewLog

_FITTED_SHARE = 0.8
_MOST_BINS, _BIN_ROWS = 10, 100


def from_day(log: ReviewLog, scored: Mask, day: int) -> Mask:
    """Mark the rows from `day` on, unless either side would have nothing to score."""
    days = log.day[scored]
    if not days.min() < day <= days.max():
        asked, first, last = log.dates(np.array([day, days.min(), days.max()]))
        lacking = "fit" if day <= days.min() else "test"
        raise InputError(
            f"test_from is {asked}, which leaves nothing to {lacking}: "
            f"the reviews that can be scored run from {first} to {last}"
        )
    return log.day >= day


def last_fifth(log: ReviewLog, scored: Mask) -> Mask:
    """Mark each learner's rows on the days that hold the last fifth of their scored reviews.

    A learner's first day with any is never marked.
    """
    days = pd.Series(log.day[scored]).groupby(log.learner[scored])
    first_held = np.maximum(days.quantile(_FITTED_SHARE, "higher"), days.min() + 1)
    return np.asarray(log.day >= pd.Series(first_held).reindex(log.learner).to_numpy())


def tested(weights: Floats, log: ReviewLog, held: Mask) -> tuple[dict[str, Any], pd.DataFrame]:
    """Score `weights` and the defaults on the `held` rows, in nats a row and by calibration."""
    recalled, scores, tables = log.grade[held] != LAPSE, dict[str, Any](), []
    # One card's reviews are not independent, and nor are one learner's.
    several = len(np.unique(log.learner[held])) >= FEW_LEARNERS
    unit = (log.learner if several else log.card)[held]
    defaults = np.broadcast_to(DEFAULT_WEIGHTS, weights.shape)
    for key, name, table in ("model", "fitted", weights), ("default", "default", defaults):
        recall = replay(table, log)[0][held]
        chances = np.where(recalled, recall, 1 - recall)
        scores[key] = float(np.log(chances).mean()) if held.any() else None
        rates = binned(recall, recalled, _equal_bins(recall), unit)
        rates.insert(0, "weights", name)
        tables += rates.to_numpy(object).tolist()
    return scores, pd.DataFrame(tables, columns=rates.columns)


def _equal_bins(recall: Floats) -> Any:
    """Most chances of recall lie near 0.9, so bins have equal counts and not equal widths."""
    count = np.clip(len(recall) // _BIN_ROWS, 1, _MOST_BINS)
    return np.searchsorted(np.sort(recall), recall) * count // max(len(recall), 1)

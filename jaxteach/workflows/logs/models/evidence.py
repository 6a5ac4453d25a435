"""What a log itself shows about a model: learning curves, and calibration."""

from typing import Any

import numpy as np
import pandas as pd

from jaxteach.host.intervals import share_interval
from jaxteach.workflows.logs.models.cells import Tabular
from jaxteach.workflows.logs.models.model import forecast
from jaxteach.workflows.logs.reading.log import Integers

_BINS = 10


def learning_curves(cells: Tabular, kinds: Integers) -> pd.DataFrame:
    """Return each type's mean progress at each step that five of its learners took."""
    curves, step, measure = cells.progress()
    rows = []
    for kind in np.unique(kinds):
        for number, column in enumerate(curves[kinds == kind].T, 1):
            if len(sample := column[~np.isnan(column)]) >= 5:
                rows.append((str(kind), number, *share_interval(sample, np.ones(len(sample)))))
    table = pd.DataFrame(rows, columns=["type", "step", "mean", "low", "high"])
    table.attrs = {"step": step, "mean": measure}
    return table


def calibration(cells: Tabular, fit: Any, held_out: Any) -> pd.DataFrame:
    """Bin the held-out rows by the predicted chance of their pair's event."""
    kept = held_out[cells.log.codes["learner"]]
    learner, met = cells.log.codes["learner"][kept], cells.of_row[kept]
    event = cells.events()[cells.pair[met]]
    predicted = forecast(
        learner, fit.shares, lambda at: (fit.tables[met[at]], fit.tables[event[at]])
    )
    rows, bins = [], np.minimum(predicted * _BINS, _BINS - 1).astype(int)
    for inside in (bins == number for number in np.unique(bins)):
        if (count := inside.sum()) >= 10:
            # One learner's rows are not independent, so learners are the units of the error.
            counts = np.bincount(learner[inside])
            totals = np.bincount(learner[inside], (met == event)[inside])
            figures = share_interval(totals[counts > 0], counts[counts > 0])
            rows.append((predicted[inside].mean(), *figures, count))
    table = pd.DataFrame(rows, columns=["predicted", "observed", "low", "high", "rows"])
    table.attrs = {"event": "a right answer" if cells.log.of_answers else "the usual next state"}
    return table

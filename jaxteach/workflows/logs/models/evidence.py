"""What a log itself shows about a model: learning curves, and calibration."""

from typing import Any

import numpy as np
import pandas as pd

from jaxteach.host.checks.values import Floats, Mask
from jaxteach.host.intervals import share_interval
from jaxteach.workflows.logs.models.cells import Tabular
from jaxteach.workflows.logs.models.curves import Point
from jaxteach.workflows.logs.models.model import forecast
from jaxteach.workflows.logs.reading.log import Integers

_BINS = 10


def learning_curves(cells: Tabular, members: Floats) -> pd.DataFrame:
    """Return each type's progress at each step, for as long as five of its learners show it.

    `members` is each learner's chance of each type, `[learners, K]`. A short log
    leaves the type in doubt, and calling its lucky learners quick would spread the curves apart.
    """
    curve, rows = cells.progress(), []
    for kind, weights in enumerate(np.ascontiguousarray(members.T)):
        rows += [(str(kind), *point) for point in curve.points(weights)]
    table = pd.DataFrame(rows, columns=["type", *Point._fields])
    table.attrs = {"step": curve.axes[0], "mean": curve.axes[1]}
    return table


def calibration(cells: Tabular, fit: Any, held_out: Any) -> pd.DataFrame:
    """Bin the held-out rows by the predicted chance of their pair's event."""
    kept = held_out[cells.log.codes["learner"]]
    learner, met = cells.log.codes["learner"][kept], cells.of_row[kept]
    event = cells.events()[cells.pair[met]]
    predicted = forecast(
        learner, fit.shares, lambda at: (fit.tables[met[at]], fit.tables[event[at]])
    )
    bins = np.minimum(predicted * _BINS, _BINS - 1).astype(int)
    # One learner's rows are not independent, so learners are the units of the error.
    table = binned(predicted, met == event, bins, learner)
    table.attrs = {"event": "a right answer" if cells.log.of_answers else "the usual next state"}
    return table


def binned(predicted: Floats, happened: Mask, bins: Integers, unit: Integers) -> pd.DataFrame:
    """Return the predicted and observed rates in each bin of ten rows or more.

    The 95% intervals take each `unit` to be independent of the others.
    """
    rows = []
    for inside in (bins == number for number in np.unique(bins)):
        if (count := inside.sum()) >= 10:
            counts = np.bincount(unit[inside])
            totals = np.bincount(unit[inside], happened[inside])
            figures = share_interval(totals[counts > 0], counts[counts > 0])
            rows.append((predicted[inside].mean(), *figures, count))
    return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high", "rows"])

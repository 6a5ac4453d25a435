"""Columns that may say when each row was, though nobody has said that they do."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxteach.workflows.logs.reading import looks, order
from jaxteach.workflows.logs.reading.names import lost_digits
from jaxteach.workflows.logs.reading.table import Column, Table

TIMES, CLOCKS, NUMBERS = "times", "times of day", "numbers"
_SAMPLE = 200


def has_dates(column: Column) -> bool:
    """Say whether the cells look like dates, with or without a time of day."""
    return _mostly(column, looks.DATE)


def guessed_ranks(table: Table, role: str) -> tuple[NDArray[Any], str]:
    """Rank the rows by the `date` or `clock` column, or raise the cause for which it cannot.

    Also returns what it holds: `TIMES`, `CLOCKS`, or `NUMBERS`, which may be durations.
    """
    column = table.columns[role]
    if (blank := column.texts == "").any():
        raise table.fault(role, int(blank.argmax()), "is blank")
    if rounded := lost_digits(table, role):
        raise rounded
    if _mostly(column, looks.CLOCK):
        hours = _hours(table, role)[column.codes]
        kind = CLOCKS if np.median(hours) >= looks.EARLIEST_HOUR and hours.max() < 24 else NUMBERS
        return pd.factorize(hours, sort=True)[0], kind
    sure = has_dates(column) or (role == "date" and _mostly(column, looks.SPREADSHEET_DAY))
    return order.ranks(table, role)[0], TIMES if sure else NUMBERS


def _hours(table: Table, role: str) -> NDArray[np.float64]:
    parts = pd.Series(table.columns[role].texts, dtype=object).str.extract(looks.CLOCK)
    hour = order.complete(table, role, [parts[0].astype(float)], "numbers")[0]
    hour = hour.mask(parts[3].notna(), hour % 12 + 12 * parts[3].isin(["p", "P"]))
    return np.asarray(hour + parts[1].astype(float) / 60 + parts[2].astype(float).fillna(0) / 3600)


def _mostly(column: Column, pattern: re.Pattern[str]) -> bool:
    return looks.mostly(filter(None, column.texts[:_SAMPLE]), pattern)

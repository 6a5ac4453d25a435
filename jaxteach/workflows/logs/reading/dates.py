"""Columns that may say when each row was, though nobody has said that they do."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxteach.workflows.logs.reading import order
from jaxteach.workflows.logs.reading.names import lost_digits
from jaxteach.workflows.logs.reading.table import Column, Table

TIMES, CLOCKS, NUMBERS = "times", "times of day", "numbers"
_SAMPLE = 200
_YEAR, _MONTH = r"(?:19|20)\d\d", r"[^\W\d]{3,9}"
_DATE = re.compile(
    rf"""(?<![\d.]) (?:
        {_YEAR} [-/.年] (?: \d\d? | {_MONTH} ) [-/.月] \d  # 2024-01-31
      | \d\d? [-/.\ ]\ ? \d\d? [-/.\ ]\ ? {_YEAR}          # 31.1.2024
      | \d\d?/\d\d?/\d\d | \d\d [-.] \d\d [-.] \d\d        # 1/31/24
      | \d\d? \W+ {_MONTH} \W+ {_YEAR} | \d\d?-{_MONTH}-\d\d
      | {_MONTH} \W+ \d\d? (?: st|nd|rd|th )? \W+ (?: [\d:]+ \W .* )? {_YEAR}
    )
    | ^ {_YEAR} [01]\d [0-3]\d (?: T.* | \d{{4}} | \d{{6}} )? $  # 20240131
    | ^ (?: 1\d | 2[01] ) \d{{8}} (?: \d{{3}} ){{0,3}} (?: [.,]\d+ )? $  # since 1970, in any unit
    """,
    re.VERBOSE,
)
_SPREADSHEET_DAY = re.compile(r"^[345]\d{4}(?:[.,]\d+)?$")
_CLOCK = re.compile(r"(?i)^(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?$")
# Clocks that mostly show less than this hour are more likely to be stopwatches.
_EARLIEST_HOUR = 5


def has_dates(column: Column) -> bool:
    """Say whether the cells look like dates, with or without a time of day."""
    return _mostly(column, _DATE)


def has_times(column: Column) -> bool:
    """Say whether the cells look like dates or times of day."""
    return has_dates(column) or _mostly(column, _CLOCK)


def guessed_ranks(table: Table, role: str) -> tuple[NDArray[Any], str]:
    """Rank the rows by the `date` or `clock` column, or raise the cause for which it cannot.

    Also returns what it holds: `TIMES`, `CLOCKS`, or `NUMBERS`, which may be durations.
    """
    column = table.columns[role]
    if (blank := column.texts == "").any():
        raise table.fault(role, int(blank.argmax()), "is blank")
    if rounded := lost_digits(table, role):
        raise rounded
    if _mostly(column, _CLOCK):
        hours = _hours(table, role)[column.codes]
        kind = CLOCKS if np.median(hours) >= _EARLIEST_HOUR and hours.max() < 24 else NUMBERS
        return pd.factorize(hours, sort=True)[0], kind
    sure = has_dates(column) or (role == "date" and _mostly(column, _SPREADSHEET_DAY))
    return order.ranks(table, role)[0], TIMES if sure else NUMBERS


def _hours(table: Table, role: str) -> NDArray[np.float64]:
    parts = pd.Series(table.columns[role].texts, dtype=object).str.extract(_CLOCK)
    hour = order.complete(table, role, [parts[0].astype(float)], "numbers")[0]
    hour = hour.mask(parts[3].notna(), hour % 12 + 12 * parts[3].isin(["p", "P"]))
    return np.asarray(hour + parts[1].astype(float) / 60 + parts[2].astype(float).fillna(0) / 3600)


def _mostly(column: Column, pattern: re.Pattern[str]) -> bool:
    sample = [text[:80] for text in column.texts[:_SAMPLE] if text]
    return 2 * sum(bool(pattern.search(text)) for text in sample) > len(sample)

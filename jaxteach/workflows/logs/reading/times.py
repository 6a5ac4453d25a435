"""When each review was: day numbers, dates, written times or times since 1970."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxteach.host.checks import values
from jaxteach.workflows.logs.reading import order
from jaxteach.workflows.logs.reading.calendar import DAY, Calendar, Microseconds, offset
from jaxteach.workflows.logs.reading.table import Table

# Seconds since 1970, from 1980 to 2100. The range is narrow enough to tell the units apart.
_EPOCH_RANGE = 315_532_800, 4_102_444_800
_EPOCH_UNITS = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_LARGEST_DAY = 10**7

_NUMBER = re.compile(r"[+−-]?(?:[\d.,'’ ]+|\d[\d.,]*[eE][+-]?\d+)")
_DATE_IN_DIGITS = re.compile(r"(?:19|20)\d{6}|\d\d?([. ])\d\d?\1(?:\d\d){1,2}|\d{4}\.\d\d?\.\d\d?")
_DATE = r"\d{8}|\w\W+\w+\W+\d{4}|\d{4}\W+\w+\W+\d|\d[-/.]\w+[-/.]\d\d|\d \w+ \d\d(?!:)"
_ZONED = re.compile(
    r"(?i)(.*?(?::\d\d|\dT\d+)(?:[.,]\d+)?(?: ?[ap]m)?) ?"
    r"((?:utc|gmt)? ?[+-]\d\d?(?::?\d\d)?|z|utc|gmt)(?: ?[(\[].*| [a-z]+)?( \d{4})?"
)


@dataclass(frozen=True)
class Times:
    """A column's moments.

    Attributes:
        form: `"day numbers"`, `"dates"`, `"times"`, or a unit such as `"milliseconds since 1970"`.
        moments: They sort the rows. Days for the first two forms, and otherwise microseconds.
        offsets: The zone in which each time was written, where the moments are UTC.
    """

    form: str
    moments: NDArray[Any]
    offsets: Microseconds | None = None

    @property
    def of_days(self) -> bool:
        """Whether the column gives days, and so needs no calendar."""
        return self.form in ("day numbers", "dates")

    @property
    def in_utc(self) -> bool:
        """Whether every time is in UTC, which says nothing of the learner's zone."""
        return self.offsets is not None and not self.offsets.any()

    def days(self, calendar: Calendar) -> NDArray[np.intp]:
        """Return each row's whole day."""
        if self.of_days:
            return np.asarray(np.floor(self.moments), np.intp)
        return calendar.days(self.moments, self.offsets)


def read_times(table: Table, role: str) -> Times:
    """Read the `day` or `time` column. Either may hold dates or times; they differ in numbers."""
    column = table.columns[role]
    texts, sample = pd.Series(column.texts, dtype=object), column.texts[:99]
    numeric = [_NUMBER.fullmatch(text) and not _DATE_IN_DIGITS.fullmatch(text) for text in sample]
    if 2 * sum(map(bool, numeric)) < len(sample):
        times = _written(table, role, texts)
    else:
        readings = list(order.as_numbers(texts, table.decimal_point))
        numbers = order.agreed(table, role, readings, "numbers").to_numpy(float)
        times = _day_numbers(table, numbers) if role == "day" else _since_1970(table, numbers)
    offsets = None if times.offsets is None else times.offsets[column.codes]
    return Times(times.form, times.moments[column.codes], offsets)


def _day_numbers(table: Table, numbers: NDArray[Any]) -> Times:
    if (bad := values.first(~(abs(numbers) < _LARGEST_DAY))) is not None:
        cause = f"is too large for a day; if it is a time, map time={table.names['day']}"
        raise table.fault("day", bad[0], cause)
    return Times("day numbers", numbers)


def _since_1970(table: Table, numbers: NDArray[Any]) -> Times:
    least, most = _EPOCH_RANGE
    fits = {
        unit: (least * size <= numbers) & (numbers < most * size)
        for unit, size in _EPOCH_UNITS.items()
    }
    unit = max(fits, key=lambda unit: fits[unit].sum())
    if not fits[unit].any():
        cause = "is not a time in seconds or milliseconds since 1970"
        raise table.fault("time", 0, f"{cause}; if it counts days, map day={table.names['time']}")
    if (bad := values.first(~fits[unit])) is not None:
        cause = f"is not between 1980 and 2100 in {unit} since 1970, as the other times are"
        raise table.fault("time", bad[0], cause)
    moments = np.round(numbers * (1e6 / _EPOCH_UNITS[unit])).astype(np.int64)
    return Times(f"{unit} since 1970", moments, np.zeros_like(moments))


def _written(table: Table, role: str, texts: pd.Series) -> Times:
    clocks, zones = zip(*_without_zones(texts), strict=True)
    written = pd.Series(clocks, dtype=object)
    readings = [pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce")]
    if readings[0].isna().any() or min(map(len, clocks)) < len("20240131"):
        # The general parser would make up the parts of a date that are missing.
        readings = list(order.as_times(written.where(written.str.contains(_DATE), "?")))
    parsed = order.agreed(table, role, readings, "times")
    if (bad := values.first(~parsed.dt.year.between(1900, 2099).to_numpy())) is not None:
        raise table.fault(role, bad[0], "is not between 1900 and 2100")
    local = parsed.dt.tz_localize(None).to_numpy("datetime64[us]").astype(np.int64)

    codes, distinct = pd.factorize(np.array(zones, object))
    order.require_one_sort_of_time(table, role, (distinct != "")[codes])
    if distinct[0]:
        offsets = np.array([offset(zone) for zone in distinct], float)[codes]
        if (bad := values.first(np.isnan(offsets))) is not None:
            raise table.fault(role, bad[0], "has an offset that no time zone has")
        return Times("times", local - offsets.astype(np.int64), offsets.astype(np.int64))
    if (midnight := local % DAY == 0).all():
        return Times("dates", local // DAY)
    for place in np.flatnonzero(midnight).tolist():
        if not re.search(r":|\dT\d", clocks[place]):
            raise table.fault(role, place, "has no time of day, and others have one")
    return Times("times", local)


def _without_zones(texts: pd.Series) -> Iterator[tuple[str, str]]:
    """Part the clock from its zone: pandas would give UTC, and forget what the clock said."""
    for text in texts:
        match = _ZONED.fullmatch(text)
        yield (match[1] + (match[3] or ""), match[2]) if match else (text, "")

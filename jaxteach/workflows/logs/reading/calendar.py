"""Which day a moment belongs to: a time zone, and the hour at which the day turns."""

import re
import zoneinfo
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.host.checks import values

Microseconds = NDArray[np.int64]
MINUTE = 60 * 10**6
DAY = 24 * 60 * MINUTE
DAY_STARTS = 4.0
"""Anki's default, so that a late night counts with the evening before it."""

_OFFSET = r"(?i)(?:z|utc|gmt)|(?:utc|gmt)?\s*([+-]?)(\d\d?)(?::?([0-5]\d))?"


@dataclass(frozen=True)
class Calendar:
    """How a log's times became days. The fields are the arguments of `read_reviews`.

    Attributes:
        day_starts: The hour on the local clock at which the day turns.
        timezone: An IANA name, or an offset such as `+05:30`. With None, times are read as written.
    """

    day_starts: float
    timezone: str | None

    def days(self, times: Microseconds, offsets: Microseconds | None) -> NDArray[np.intp]:
        """Return days since 1970. `times` are UTC, or local if they have no `offsets`."""
        if offsets is not None:
            times = times + (offsets if self.timezone is None else _offsets(self.timezone, times))
        return np.asarray((times - round(self.day_starts * 60 * MINUTE)) // DAY, np.intp)

    def __str__(self) -> str:
        hours, minutes = divmod(int(self.day_starts * 60 + 1e-6), 60)
        zone = f"in {self.timezone}" if self.timezone else "by the log's own clock"
        return f"{hours:02}:{minutes:02} {zone}"


def make_calendar(day_starts: Any = None, timezone: Any = None) -> Calendar:
    """Check an hour, and a zone given by name, as an offset or as a `tzinfo`."""
    hour = DAY_STARTS if day_starts is None else day_starts
    hour = values.number("day_starts", hour, least=0, below=24)
    if timezone is None:
        return Calendar(hour, None)
    name = str(timezone).strip()
    if offset(name) is None:
        if re.fullmatch(r"[+-]?[\d.:]+", name):
            raise InputError(
                f"timezone {name!r} is no offset from -14:00 to +14:00, such as +05:30"
            )
        values.choice("timezone", name, sorted(zoneinfo.available_timezones()))
    return Calendar(hour, name)


def offset(text: str) -> int | None:
    """Return the microseconds by which `+02:00`, `UTC-5` or `Z` is ahead of UTC; else None."""
    if not (match := re.fullmatch(_OFFSET, text)):
        return None
    minutes = 60 * int(match[2] or 0) + int(match[3] or 0)
    return None if minutes > 14 * 60 else (-1 if match[1] == "-" else 1) * minutes * MINUTE


def _offsets(timezone: str, times: Microseconds) -> Any:
    if (fixed := offset(timezone)) is not None:
        return fixed
    # A zone's offset is slow to look up, and changes only on a minute.
    codes, minutes = pd.factorize(times // MINUTE)
    utc = pd.DatetimeIndex((minutes * 60).astype("datetime64[s]"))
    local = utc.tz_localize("UTC").tz_convert(zoneinfo.ZoneInfo(timezone)).tz_localize(None)
    return (local - utc).to_numpy("timedelta64[us]").astype(np.int64)[codes]

"""An order column as ranks. It is read in every way that fits it, and the ways must agree."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxteach.logs.table import Table

_SHORT_DATE = r"^(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d\d)\b"
_ZONE = r"(?i):\d\d(?:\.\d+)?\s*(?:[ap]m)?\s*(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)$"


def ranks(table: Table) -> tuple[NDArray[Any], str]:
    """Return each row's rank, equal for ties, and whether they were `"numbers"` or `"times"`."""
    column = table.columns["order"]
    texts, kind = pd.Series(column.texts, dtype=object), "numbers"
    readings = list(_as_numbers(texts, table.decimal_point))
    if all(reading.isna().mean() > 0.5 for reading in readings):
        readings, kind = list(_as_times(texts)), "times"
    whole = [reading for reading in readings if reading.notna().all()]
    if not whole:
        best = min(readings, key=lambda reading: reading.isna().sum())
        cause = f"cannot be read with the other {kind}; use numbers, or times like 2024-01-31 14:05"
        raise table.fault("order", int(np.argmax(best.isna())), cause)
    if kind == "times" and 0 < (zoned := texts.str.contains(_ZONE).to_numpy(bool)).mean() < 1:
        raise table.fault("order", int(np.argmin(zoned)), "has no time zone, and others have one")
    first, last = (pd.factorize(whole[end], sort=True)[0] for end in (0, -1))
    if not np.array_equal(first, last):
        how = "as day and month" if kind == "times" else "as thousands or a fraction"
        example = "2024-01-31" if kind == "times" else "1234 or 1.2340"
        cause = f"reads in two ways {how}, which give different orders; write it like {example}"
        raise table.fault("order", int(np.argmax((first != last) & (whole[0] != whole[-1]))), cause)
    return first[column.codes], kind


def _as_numbers(texts: pd.Series, decimal_point: bool) -> Iterator[pd.Series]:
    plain = pd.to_numeric(texts, errors="coerce")
    if plain.notna().all() and (decimal_point or plain.dtype.kind != "f"):
        yield plain
        return
    for point, thousands in (".,", ",."):
        grouped = rf"[+-]?[1-9]\d{{0,2}}(?:[{thousands}'’\s]\d{{3}})+(?:[{point}]\d*)?"
        bare = texts.str.replace("−", "-")
        bare = bare.mask(
            bare.str.fullmatch(grouped), bare.str.replace(rf"[{thousands}'’\s]", "", regex=True)
        )
        bare = bare.mask(bare.str.contains(thousands, regex=False), "").str.replace(point, ".")
        yield pd.to_numeric(bare, errors="coerce")


def _as_times(texts: pd.Series) -> Iterator[pd.Series]:
    if not texts.str.match(_SHORT_DATE).any():
        yield _parsed(texts)
        return
    for day_first in (True, False):

        def as_iso(match: Any, day_first: bool = day_first) -> str:
            one, separator, other, year = match.groups()
            day, month = (one, other) if day_first or separator == "." else (other, one)
            century = "" if len(year) == 4 else "20" if year < "70" else "19"
            # A month of 13 must fail, and not be taken for the day.
            return f"{century}{year}-{month:0>2}-{day:0>2}" if int(month) <= 12 else "?"

        yield _parsed(texts.str.replace(_SHORT_DATE, as_iso, regex=True))


def _parsed(texts: pd.Series) -> pd.Series:
    times = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    # The general parser is slow, and would take "May" or "3rd" for a date.
    others = times.isna() & texts.str.contains(r"\d{4}|\d:\d\d") & ~texts.str.startswith("?")
    if others.any():
        with warnings.catch_warnings(record=True) as doubts:
            warnings.simplefilter("always")
            parsed = pd.to_datetime(texts[others], format="mixed", utc=True, errors="coerce")
        # pandas 2 only warns of a zone that it cannot place.
        if not doubts:
            times[others] = parsed.dt.as_unit("us")
    return times

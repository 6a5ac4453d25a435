"""Numbers, times and their order. A column is read in every way that fits, and those must agree."""

import re
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.workflows.logs.reading.table import Table

_SHORT_DATE = r"(?<![\d:/.-])(\d{1,2})([/. -])(\d{1,2})\2(\d{4}|\d\d)(?![\d:])"
_ZONE = r"(?i):\d\d(?:\.\d+)?\s*(?:[ap]m)?\s*(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)$"


def ranks(table: Table, role: str = "order") -> tuple[NDArray[Any], str]:
    """Return each row's rank, equal for ties, and whether they were `"numbers"` or `"times"`."""
    column = table.columns[role]
    texts = pd.Series(column.texts, dtype=object)
    # It is slow to find that times are not numbers, so a sample decides.
    sample = texts.iloc[:: len(texts) // 1000 + 1]
    if all(reading.isna().mean() > 0.5 for reading in as_numbers(sample, table.decimal_point)):
        texts = _with_plain_offsets(texts)
        readings, kind = list(as_times(texts)), "times"
    else:
        readings, kind = list(as_numbers(texts, table.decimal_point)), "numbers"
    whole = complete(table, role, readings, kind)
    if kind == "times":
        require_one_sort_of_time(table, role, texts.str.contains(_ZONE).to_numpy(bool))
    first = pd.factorize(whole[0], sort=True)[0]
    for other in whole[1:]:
        if (moved := first != pd.factorize(other, sort=True)[0]).any():
            raise _ambiguous(table, role, moved & (whole[0] != other), kind, "orders")
    return first[column.codes], kind


def complete(table: Table, role: str, readings: list[pd.Series], kind: str) -> list[pd.Series]:
    """Return the readings that fit all of a column's texts, or name a text that none fits."""
    whole = [reading for reading in readings if reading.notna().all()]
    if not whole:
        best = min(readings, key=lambda reading: reading.isna().sum())
        cause = f"cannot be read with the other {kind}; use numbers, or times like 2024-01-31 14:05"
        raise table.fault(role, int(np.argmax(best.isna())), cause)
    if kind == "numbers":
        return whole
    # Taking days for years spreads a log over decades, which no reader would mean.
    spans = [(reading.max() - reading.min()).days for reading in whole]
    return [one for one, span in zip(whole, spans, strict=True) if span <= min(spans) + 366]


def agreed(table: Table, role: str, readings: list[pd.Series], kind: str) -> pd.Series:
    """Return the value of each of a column's texts, which every complete reading must give."""
    first, *others = complete(table, role, readings, kind)
    for other in others:
        if (differs := first != other).any():
            raise _ambiguous(table, role, differs, kind, kind)
    return first


def require_one_sort_of_time(table: Table, role: str, zoned: NDArray[np.bool_]) -> None:
    """Refuse a column in which only some texts have a time zone."""
    if 0 < zoned.mean() < 1:
        raise table.fault(role, int(np.argmin(zoned)), "has no time zone, and others have one")


def _ambiguous(table: Table, role: str, texts: Any, kind: str, outcomes: str) -> InputError:
    how = "as day and month" if kind == "times" else "as thousands or a fraction"
    example = "2024-01-31" if kind == "times" else "1234 or 1.2340"
    cause = f"reads in two ways {how}, which give different {outcomes}; write it like {example}"
    return table.fault(role, int(np.argmax(texts)), cause)


def as_numbers(texts: pd.Series, decimal_point: bool) -> Iterator[pd.Series]:
    """Read texts with each decimal mark that they may have. A text that does not fit is NaN."""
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


def as_times(texts: pd.Series) -> Iterator[pd.Series]:
    """Read texts as UTC, in each order of day and month. A text that does not fit is NaT."""
    if not any(map(re.compile(_SHORT_DATE).search, texts)):
        yield _parsed(texts)
        return
    for layout in ("dmy", "mdy", "ymd"):
        yield _parsed(texts.str.replace(_SHORT_DATE, partial(_as_iso, layout), regex=True))


def _as_iso(layout: str, match: re.Match[str]) -> str:
    parts = dict(zip(layout, match.group(1, 3, 4), strict=True))
    year, month, day = parts["y"], parts["m"], parts["d"]
    # A month of 13 must fail, and not be taken for the day. Dates with dots never lead with one.
    if len(year) < 2 or len(day) > 2 or int(month) > 12 or (layout, match[2]) == ("mdy", "."):
        return "?"
    century = "" if len(year) == 4 else "20" if year < "70" else "19"
    return f"{century}{year}-{month:0>2}-{day:0>2}"


def _with_plain_offsets(texts: pd.Series) -> pd.Series:
    """Write GMT+1 as +01: the general parser would give it the opposite sign."""
    named = r"(?i)\s*(?:gmt|utc)\s*([+-])(\d{4}|\d\d?(?::\d\d)?)(?:\s*\(.*\))?$"

    def plain(match: re.Match[str]) -> str:
        return f" {match[1]}{'0' * (len(match[2].partition(':')[0]) == 1)}{match[2]}"

    every = "".join(texts.tolist()).lower()
    return (
        texts.str.replace(named, plain, regex=True) if "gmt" in every or "utc" in every else texts
    )


def _parsed(texts: pd.Series) -> pd.Series:
    times = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    # The general parser is slow, and would take "May" or "3rd" for a date.
    others = texts[times.isna()]
    others = others[others.str.contains(r"^[^?]*(?:\d{4}|\d:\d\d|\d.[A-Za-z]{3,}.\d)[^?]*$")]
    if len(others):
        with warnings.catch_warnings(record=True) as doubts:
            warnings.simplefilter("always")
            parsed = pd.to_datetime(others, format="mixed", utc=True, errors="coerce")
        # pandas 2 only warns of a zone that it cannot place.
        if not doubts:
            times = times.fillna(parsed.dt.as_unit("us"))
    return times

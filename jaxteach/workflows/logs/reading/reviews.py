"""A review log: each card's usable reviews in order, and an account of the other rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.workflows.logs.reading import histories, review_cells
from jaxteach.workflows.logs.reading.calendar import Calendar, make_calendar
from jaxteach.workflows.logs.reading.log import (
    Integers,
    blanks,
    coded,
    count_rows,
    natural,
    unmarked,
    without,
)
from jaxteach.workflows.logs.reading.names import like_blanks, lookalikes, lost_digits
from jaxteach.workflows.logs.reading.table import Column, Source, Table, as_text, read_table
from jaxteach.workflows.logs.reading.times import Times, read_times


@dataclass(frozen=True)
class ReviewLog:
    """The usable rows, sorted by learner, then card, then time.

    Attributes:
        learner: Places in `learner_names`. A log that names no learner has one, named `""`.
        card: Places in `card_names`, ascending. Two learners never share one.
        day: Whole days, which never fall within a card. Where `dated`, they count from 1970.
        grade: From 1 to 4.
        seconds: NaN where unknown.
        calendar: How times became days; None if the log gave days.
        rows: How many were `read`, `used` and, by reason, `dropped`.
        order: The order used, in words.
        notes: What the user should know.
        dated: Whether the log gave dates or times, and not day numbers.
    """

    learner: Integers
    card: Integers
    day: Integers
    grade: Integers
    seconds: Floats
    learner_names: list[str]
    card_names: list[str]
    calendar: Calendar | None
    rows: dict[str, Any]
    order: str
    notes: list[str]
    dated: bool = False

    def day_of(self, moment: Any) -> int:
        """Return the day of a date, a time or a day number. A dated log's first day is number 0."""
        for role in ("day", "time"):
            cell = {role: Column.of(np.array([as_text(moment)], object))}
            try:
                times = read_times(Table(cell, {role: role}, np.zeros(1, np.intp), True), role)
            except InputError:
                continue
            day = int(times.days(self.calendar or make_calendar(0))[0])
            if times.form == "day numbers" and day == times.moments[0]:
                return day + (int(self.day.min()) if self.dated else 0)
            if times.form != "day numbers" and self.dated:
                return day
        wanted = "a date like 2024-01-31" if self.dated else "a whole day number, as in the log"
        raise InputError(f"test_from must be {wanted}, not {values.shown(moment)}")

    def dates(self, days: ArrayLike) -> NDArray[Any]:
        """Return days as the user would write them: as text like 2024-01-31, or as numbers."""
        whole = np.asarray(days, np.int64)
        return np.asarray(np.datetime_as_string(whole.astype("M8[D]"))) if self.dated else whole


def read_reviews(
    source: Source | Table | ReviewLog,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    *,
    day_starts: float | None = None,
    timezone: Any = None,
    usual: Calendar | None = None,
) -> ReviewLog:
    """Read a review log, unless that has been done. `usual` fills in the two options before it."""
    if isinstance(source, ReviewLog):
        return source
    given = {"day_starts": day_starts, "timezone": timezone}
    given = {name: value for name, value in given.items() if value is not None}
    calendar = make_calendar(**(vars(usual) if usual else {}) | given)
    table = read_table(source, columns, encoding, reviews=True)
    read, dropped, notes = count_rows(table), dict[str, int](), list(table.notes)
    table, grade = _graded(table, dropped, notes)

    role = "day" if "day" in table.columns else "time"
    times = read_times(table, role)
    _check_calendar(table, times, calendar, given, notes)
    card, learner, card_names, learner_names = _cards(table)
    places, order = histories.in_order(table, role, times, card, grade, notes)
    seconds = review_cells.seconds(table, notes)
    reviews = pd.DataFrame({"card": card, "grade": grade, "seconds": seconds})
    unusable = histories.unusable(table, times, reviews, places, notes)
    places = places[unmarked(len(places), unusable, dropped)]
    # A later review can have an earlier date, after a flight west or as the clocks go back.
    day = pd.Series(times.days(calendar)[places]).groupby(card[places]).cummax().to_numpy(copy=True)
    learner, learner_names = _renumbered(learner[places], learner_names)
    card, card_names = _renumbered(card[places], card_names)
    notes += lookalikes({"learner": learner_names, "card": sorted({*card_names})})
    notes += like_blanks(table)
    return ReviewLog(
        *(learner, card, day, grade[places], seconds[places], learner_names, card_names),
        calendar=None if times.of_days else calendar,
        rows={"read": read, "used": len(places), "dropped": dropped},
        order=order,
        notes=notes,
        dated=times.form != "day numbers",
    )


def _graded(table: Table, dropped: dict[str, int], notes: list[str]) -> tuple[Table, Integers]:
    """Keep the rows that say who gave which card a grade, and when. Returns them and the grades."""
    for role in ("learner", "card", "time"):
        if rounded := lost_digits(table, role):
            raise rounded
    table = without(table, blanks(table, "learner", "card", "day", "time"), dropped)
    grade = review_cells.grades(table, notes)
    marked = {
        "no grade": grade == review_cells.UNGRADED,
        "reschedule": grade == review_cells.RESCHEDULE,
    }
    return without(table, marked, dropped), grade[grade > 0]


def _check_calendar(
    table: Table, times: Times, calendar: Calendar, given: Iterable[str], notes: list[str]
) -> None:
    if times.of_days:
        for name in (f"`{name}` (--{name.replace('_', '-')})" for name in given):
            clock = table.names.get("time") if "day" in table.columns else None
            hint = f"; to count days from the times, map time={clock}" if clock else ""
            raise InputError(f"the log gives {times.form}, so {name} does not apply{hint}")
        if np.any(times.moments % 1):
            notes.append("some days have fractions, which were used only to order a day's reviews")
    elif times.in_utc and calendar.timezone is None:
        notes.append(
            "the times are all in UTC, so days were counted in UTC; give the learner's "
            "`timezone` (--timezone), or a review near the day's turn may fall on the wrong day"
        )
    elif times.offsets is None and calendar.timezone is not None:
        notes.append(
            "the times have no offsets, so they were taken as local, and `timezone` moved none; "
            "if they are UTC, end each with Z"
        )


def _cards(table: Table) -> tuple[Integers, Integers, list[str], list[str]]:
    """Number each learner's cards. Returns each row's card and learner, and their names."""
    nobody = Column(np.zeros(len(table.numbers), np.intp), np.array([""], object))
    who, what = table.columns.get("learner", nobody).whole(), table.columns["card"].whole()
    learner_names = sorted(who.texts, key=natural)
    # Ids sort as numbers this way too, and much faster.
    ids = sorted(sorted(what.texts), key=len)
    learner = coded(who, learner_names)
    pairs, card = np.unique(learner * len(ids) + coded(what, ids), return_inverse=True)
    return card, learner, np.array(ids, object)[pairs % len(ids)].tolist(), learner_names


def _renumbered(codes: Integers, names: list[str]) -> tuple[Integers, list[str]]:
    codes, kept = pd.factorize(codes)
    return codes, [names[code] for code in kept]

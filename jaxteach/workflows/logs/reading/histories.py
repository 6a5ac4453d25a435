"""Each card's history: the order of its reviews, and the rows that are no part of it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxteach.core.problem.memory.protocol import LAPSE
from jaxteach.errors import InputError
from jaxteach.host.checks.values import Mask
from jaxteach.workflows.logs.reading import review_cells
from jaxteach.workflows.logs.reading.calendar import MINUTE
from jaxteach.workflows.logs.reading.log import Integers
from jaxteach.workflows.logs.reading.order import ranks
from jaxteach.workflows.logs.reading.table import Table
from jaxteach.workflows.logs.reading.ties import changes, refined, sort_rows
from jaxteach.workflows.logs.reading.times import Times


def in_order(
    table: Table, role: str, times: Times, card: Integers, grade: Integers, notes: list[str]
) -> tuple[Integers, str]:
    """Return the places that sort the rows by card and time, and that order in words."""
    moments, order = times.moments, f"the {times.form} in {table.names[role]!r}"
    if times.of_days and role == "day" and "time" in table.columns:
        moments = _with_clock(table, card, moments)
        order += f", then {table.names['time']!r}"
    # A forgotten card is repeated until it is recalled.
    recalled = (grade != LAPSE).astype(int)
    places, ties = sort_rows(card, moments, [grade], recalled, notes, rather_reversed=True)
    return places, f"{order}, and then {ties}"


def unusable(
    table: Table, times: Times, reviews: pd.DataFrame, places: Integers, notes: list[str]
) -> dict[str, Mask]:
    """Mark, by reason, the rows that must not be replayed, in the order that `places` gives.

    `reviews` has each row's `card`, and whatever else tells two reviews at one time apart.
    """
    rows = reviews.assign(moment=times.moments).take(places)
    marked = {}
    if not times.of_days:
        marked["duplicate"] = rows.duplicated().to_numpy()
        if marked["duplicate"].any() and not np.any(times.moments % MINUTE):
            notes.append(
                "the times are whole minutes, so some of the rows dropped as duplicates may be "
                "real; export the log again, with its seconds"
            )
    elif "day" in table.columns and (clock := table.columns.get("time")):
        marked["duplicate"] = rows.assign(time=clock.codes[places]).duplicated().to_numpy()
    elif rows.duplicated(keep=False).all():
        # Two equal grades on one day are usual, so only a log that holds nothing else is suspect.
        notes.append("every row has a twin, as if the log were there twice; all were kept")
    if "review_state" in table.columns:
        marked |= _outside_the_last_start(table, rows["card"].to_numpy(), places, notes)
    return marked


def _outside_the_last_start(
    table: Table, card: Integers, places: Integers, notes: list[str]
) -> dict[str, Mask]:
    """As in Anki, a card's history runs from the last time that it was new."""
    new, old = (marks[places] for marks in review_cells.new_cards(table))
    if not new.any():
        return {}  # some schedulers have no such state, and then nothing can be told
    first = np.diff(card, prepend=-1) != 0
    starts = np.where(first, ~old, new & np.roll(old, 1))
    rows = np.arange(len(card))
    last_start = np.maximum.reduceat(np.where(starts, rows, -1), np.flatnonzero(first))
    if cut := np.count_nonzero(last_start < 0):
        notes.append(
            f"the log lacks the first review of {cut:,} of its {len(last_start):,} cards, by "
            f"{table.names['review_state']!r}, so they were dropped; without that column they count"
        )
    return {"history cut off": last_start[card] < 0, "before a reset": rows < last_start[card]}


def _with_clock(table: Table, card: Integers, days: NDArray[np.float64]) -> Integers:
    """Rank the rows by day, and within a day by the `time` column."""
    rank, kind = ranks(table, "time")
    if kind == "numbers" and np.any(changes(card, days, np.lexsort((days, rank, card))) < 0):
        name = table.names["time"]
        raise InputError(
            f"{name!r} and {table.names['day']!r} put a card's reviews in different orders; "
            f"if {name!r} is how long each took, map seconds={name}"
        )
    return refined(days, rank)

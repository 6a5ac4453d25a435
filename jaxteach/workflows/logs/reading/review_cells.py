"""What the cells of a review log mean: grades, durations and states."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.checks.words import folded
from jaxteach.workflows.logs.reading import order
from jaxteach.workflows.logs.reading.answers import UNSCORED
from jaxteach.workflows.logs.reading.table import Column, Table

RESCHEDULE, UNGRADED = 0, -1
_WORDS = "manual", "again", "hard", "good", "easy"
_GRADES = dict.fromkeys(UNSCORED, UNGRADED) | {
    name: grade for grade, word in enumerate(_WORDS) for name in (word, str(grade))
}
_SCALE = "1 (again), 2 (hard), 3 (good) or 4 (easy)"
# No typical review is as short as the first, or as long as the second.
_USUAL_SECONDS = 0.1, 300


def grades(table: Table, notes: list[str]) -> NDArray[np.intp]:
    """Return each row's grade from 1 to 4, or `RESCHEDULE` or `UNGRADED`."""
    column = table.columns["grade"]
    words = _words(column)
    if (bad := values.first(np.array([word not in _GRADES for word in words]))) is not None:
        cause = f"is not a grade: {_SCALE}; convert grades on another scale, such as 0 to 5"
        raise table.fault("grade", bad[0], cause)
    found = np.array([_GRADES[word] for word in words], np.intp)
    # An export with Anki's states is on Anki's scale.
    if "0" in words and "review_state" not in table.columns:
        if found.max() == 1:
            raise InputError(
                f"column {table.names['grade']!r} holds only 0 and 1, and a grade is {_SCALE}; "
                "for wrong and right, write 1 and 3"
            )
        if found.max() < 4:
            notes.append(
                "the grades include 0 and no 4, and 0 was taken for a reschedule; "
                "if they run from 0 to 3, add 1 to each"
            )
    return found[column.codes]


def seconds(table: Table, notes: list[str]) -> Floats:
    """Return how long each review took; NaN where that is blank, or not above 0."""
    role = next((role for role in ("seconds", "milliseconds") if role in table.columns), None)
    if role is None:
        return np.full(len(table.numbers), np.nan)
    column, name = table.columns[role], table.names[role]
    texts = pd.Series(column.texts, dtype=object)
    texts = texts.mask(texts.str.casefold().isin(UNSCORED), "0")
    readings = list(order.as_numbers(texts, table.decimal_point))
    best = max(readings, key=lambda reading: reading.notna().sum())
    if (bad := values.first(~np.isfinite(best.to_numpy(float)))) is not None:
        raise table.fault(role, bad[0], f"is not a number of {role}")
    numbers = order.agreed(table, role, readings, "numbers").to_numpy(float)[column.codes]
    found: Floats = np.where(numbers > 0, numbers / (1 if role == "seconds" else 1000), np.nan)
    typical = np.nanmedian(found) if (numbers > 0).any() else 1
    if not _USUAL_SECONDS[0] <= typical <= _USUAL_SECONDS[1]:
        other = "milliseconds" if role == "seconds" else "seconds"
        notes.append(
            f"a typical review took {typical:,.3g} seconds; "
            f"if {name!r} is in {other}, map {other}={name}"
        )
    return found


def new_cards(table: Table) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Mark the rows whose `review_state` says that the card is new, and those that say it is not.

    Exports number the states in two ways, and agree only that a card's history begins with 0.
    """
    column = table.columns["review_state"]
    words = pd.Series(_words(column), dtype=object)
    new, unknown = (words.isin(kinds).to_numpy() for kinds in (("0", "new"), UNSCORED))
    return new[column.codes], (~new & ~unknown)[column.codes]


def _words(column: Column) -> list[str]:
    return [re.sub(r"(?<=\d)[.,]0+$", "", folded(text)) for text in column.texts]

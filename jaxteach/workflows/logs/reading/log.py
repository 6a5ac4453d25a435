"""A log: its usable rows in order, and an account of the others."""

import os
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxteach.errors import InputError, located
from jaxteach.workflows.logs.reading import answers, transitions
from jaxteach.workflows.logs.reading.names import like_blanks, lookalikes, lost_digits
from jaxteach.workflows.logs.reading.sequence import in_sequence
from jaxteach.workflows.logs.reading.table import Column, Source, Table, read_table

Integers = NDArray[np.intp]


@dataclass
class Log:
    """Rows sorted by learner, and then in order. Names are numbered in their natural order.

    Attributes:
        codes: By role: `learner`, and then `skill` and `correct`, or the three of a transition.
        names: What the codes stand for. `state` and `next_state` share theirs.
        numbers: Each row's number in its source.
        read: The rows that were not empty.
        dropped: How many were left out, by reason.
        order: The order used, in words.
        notes: What the user should know.
    """

    codes: dict[str, Integers]
    names: dict[str, list[str]]
    numbers: Integers
    read: int
    dropped: dict[str, int]
    order: str
    notes: list[str] = field(default_factory=list)

    @property
    def of_answers(self) -> bool:
        """Whether it is an answer log."""
        return "skill" in self.codes

    @property
    def rows(self) -> dict[str, Any]:
        """The account of its rows."""
        return {"read": self.read, "used": len(self.numbers), "dropped": dict(self.dropped)}

    @property
    def firsts(self) -> NDArray[np.bool_]:
        """Mark each learner's first row."""
        return np.asarray(np.diff(self.codes["learner"], prepend=-1) != 0)

    def by_skill(self) -> tuple[Integers, NDArray[np.bool_]]:
        """Sort answers by skill and learner. Returns their places, and marks each pair's first."""
        places = np.lexsort((self.codes["learner"], self.codes["skill"]))
        pairs = np.stack([self.codes["learner"][places], self.codes["skill"][places]])
        return places, np.asarray(np.diff(pairs, prepend=-1).any(axis=0))

    def drop(self, rows: NDArray[np.bool_], reason: str) -> None:
        """Leave out more rows, and any learner who has no others."""
        _count(self.dropped, rows, reason)
        self.codes = {role: codes[~rows] for role, codes in self.codes.items()}
        self.numbers = self.numbers[~rows]
        kept, self.codes["learner"] = np.unique(self.codes["learner"], return_inverse=True)
        self.names["learner"] = [self.names["learner"][code] for code in kept]


def about(source: object) -> AbstractContextManager[None]:
    """Put a file's name in front of any `InputError` raised inside."""
    return located(source) if isinstance(source, str | os.PathLike) else nullcontext()


def read_log(
    source: Source | Table,
    columns: Mapping[str, str] | None,
    threshold: float,
    encoding: str | None = None,
) -> Log:
    """Read an answer log or a transition log, unless that has been done."""
    if isinstance(source, Log):
        return source
    table, dropped = read_table(source, columns, encoding), dict[str, int]()
    if table.of_reviews:
        raise InputError("this is a review log; give it to `fit_reviews`, or to `jaxteach fit`")
    read, notes = count_rows(table), list(table.notes)
    rounded = {role: lost_digits(table, role) for role in ("learner", "skill", "order", "answer")}
    notes += dict.fromkeys(str(fault) for fault in rounded.values() if fault)
    if rounded["answer"]:
        del table.columns["answer"]  # it would join answers that have nothing in common
    codes: dict[str, Integers] = {}
    if "skill" in table.columns:
        table, codes["correct"], places, order = _usable_answers(table, threshold, dropped, notes)
    else:
        table, places, order = _usable_transitions(table, dropped, notes)
    names: dict[str, list[str]] = {}
    for group in (["learner"], ["skill"], ["action"], ["state", "next_state"]):
        if group[0] in table.columns:
            parts = [table.columns[role] for role in group]
            names[group[0]] = sorted({text for part in parts for text in part.texts}, key=natural)
            codes |= {role: coded(table.columns[role], names[group[0]]) for role in group}
    places = places[np.argsort(codes["learner"][places], kind="stable")]
    codes = {role: column[places] for role, column in codes.items()}
    notes += [*lookalikes(names), *like_blanks(table)]
    return Log(codes, names, table.numbers[places], read, dropped, order, notes)


def _usable_answers(
    table: Table, threshold: float, dropped: dict[str, int], notes: list[str]
) -> tuple[Table, Integers, Integers, str]:
    """Return the rows to score, which are right, the places that sort them, and that in words."""
    table = answers.with_one_skill_column(table, notes)
    marked = blanks(table, "learner", "skill", "order") | answers.unscored(table, notes)
    table = without(table, marked, dropped)
    table.columns["skill"], repeats = answers.joint_skills(table, notes)
    table = without(table, {"same answer, another skill": repeats}, dropped)
    right = answers.right(table, threshold).astype(np.intp)
    places, order = in_sequence(table, right, notes)
    notes += answers.kept_retries(table, right, places)
    return table, right, places, order


def _usable_transitions(
    table: Table, dropped: dict[str, int], notes: list[str]
) -> tuple[Table, Integers, str]:
    """Return the whole transitions, the places that sort them, and that order in words."""
    roles = "state", "action", "next_state"
    derived = transitions.lacks_next_states(table)
    table = without(table, blanks(table, "learner", *() if derived else roles, "order"), dropped)
    places, order = in_sequence(table, None, notes)
    if derived:
        if dropped:
            notes.append(
                "some rows have no learner or no order, so a next_state that comes from the "
                "learner's next row may lie two instructions on"
            )
        table, last = transitions.with_next_states(table.take(places), notes)
        table = without(table, {"learner's last row": last} | blanks(table, *roles), dropped)
        places = np.arange(len(table.numbers))
    table.columns.update({role: table.columns[role].whole() for role in roles})
    return table, places, order


def blanks(table: Table, *roles: str) -> dict[str, NDArray[np.bool_]]:
    """Mark, by reason, the rows with a blank in any of these roles that the table has."""
    return {f"no {role}": table.columns[role].blank() for role in roles if role in table.columns}


def count_rows(table: Table) -> int:
    """Return how many rows were read, which must be some."""
    if not len(table.numbers):
        raise InputError("the log has a header and no rows")
    return len(table.numbers)


def without(
    table: Table, marked: Mapping[str, NDArray[np.bool_]], dropped: dict[str, int]
) -> Table:
    """Leave out the marked rows, and count them in `dropped`."""
    kept = unmarked(len(table.numbers), marked, dropped)
    return table if kept.all() else table.take(kept)


def unmarked(
    count: int, marked: Mapping[str, NDArray[np.bool_]], dropped: dict[str, int]
) -> NDArray[np.bool_]:
    """Return which rows to keep. Each other is counted in `dropped` under its first reason."""
    gone = np.zeros(count, bool)
    for reason, rows in marked.items():
        _count(dropped, rows & ~gone, reason, gone)
        gone |= rows
    return ~gone


def natural(name: str) -> tuple[list[tuple[int, str]], str]:
    """A sort key that puts level 9 before level 10."""
    parts = re.split(r"([0-9]+)", name)
    return [
        (len(p.lstrip("0")), p.lstrip("0")) if k % 2 else (0, p) for k, p in enumerate(parts)
    ], name


def coded(column: Column, names: list[str]) -> Integers:
    """Return the place in `names` of each row's text."""
    numbers = {name: number for number, name in enumerate(names)}
    return np.array([numbers[text] for text in column.texts], np.intp)[column.codes]


def _count(
    dropped: dict[str, int], rows: NDArray[np.bool_], reason: str, gone: Any = False
) -> None:
    if rows.any():
        dropped[reason] = dropped.get(reason, 0) + int(rows.sum())
    if (rows | gone).all():
        reasons = ", ".join(f"{count:,} for {reason!r}" for reason, count in dropped.items())
        raise InputError(f"no row is left; dropped: {reasons}")

"""A log: its usable rows in order, and an account of the others."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from jaxteach.errors import InputError, located
from jaxteach.workflows.logs.reading import answers
from jaxteach.workflows.logs.reading.order import ranks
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
    read = count_rows(table)
    roles = [role for role in table.columns if role not in ("correct", "answer")]
    blanks = {f"no {role}": table.columns[role].blank() for role in roles}
    table = without(table, blanks | (answers.unscored(table) if "skill" in roles else {}), dropped)
    codes: dict[str, Integers] = {}
    if "skill" in roles:
        table.columns["skill"], repeats = answers.joint_skills(table)
        table = without(table, {"same answer, another skill": repeats}, dropped)
        codes["correct"] = answers.right(table, threshold).astype(np.intp)
    for role in {"state", "action", "next_state"} & {*roles}:
        table.columns[role] = table.columns[role].whole()
    names: dict[str, list[str]] = {}
    for group in (["learner"], ["skill"], ["action"], ["state", "next_state"]):
        if group[0] in roles:
            parts = [table.columns[role] for role in group]
            names[group[0]] = sorted({text for part in parts for text in part.texts}, key=natural)
            codes |= {role: coded(table.columns[role], names[group[0]]) for role in group}
    rank, order = np.zeros(len(table.numbers), np.intp), "the order of the rows"
    if "order" in roles:
        rank, kind = ranks(table)
        order = f"the {kind} in {table.names['order']!r}, and then {order}"
    places = np.lexsort((rank, codes["learner"]))
    codes = {role: column[places] for role, column in codes.items()}
    return Log(codes, names, table.numbers[places], read, dropped, order, list(lookalikes(names)))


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


def lookalikes(names: Mapping[str, list[str]]) -> Iterator[str]:
    """Note names that differ only in case, or as 3 and 3.0 do."""
    for role, texts in names.items():
        keys = [re.sub(r"\.0*$", "", normalize("NFKC", text).casefold()) for text in texts]
        key, count = Counter(keys).most_common(1)[0]
        if count > 1:
            alike = [repr(text) for text, own in zip(texts, keys, strict=True) if own == key]
            yield f"the {role}s {' and '.join(alike)} look alike, and were kept apart"

"""A log's columns as literal text, from a file, a data frame or arrays."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.words import composed
from jaxteach.host.files.packed import is_workbook, read_unpacked
from jaxteach.host.files.text import PathLike, decode
from jaxteach.workflows.logs.reading import columns
from jaxteach.workflows.logs.reading.delimited import read_delimited
from jaxteach.workflows.logs.reading.grid import GLIMPSE, Grid, find_header
from jaxteach.workflows.logs.reading.workbook import read_workbook

LIMIT = 500 * 10**6
MOST_ROWS = 5 * 10**6
_FLOATS = float, np.floating

Source = PathLike | pd.DataFrame | Mapping[str, Any]


@dataclass(frozen=True)
class Column:
    """Row i holds `texts[codes[i]]`. The texts are distinct, and a blank cell is `""`."""

    codes: NDArray[np.intp]
    texts: NDArray[np.object_]

    @classmethod
    def of(cls, cells: Any) -> "Column":
        """Read cells of any type. Spacing and Unicode spelling do not count."""
        try:
            codes, distinct = pd.factorize(cells)
        except TypeError:  # a frame's cells may be lists
            codes, distinct = pd.factorize(cells.map(as_text, na_action="ignore"))
        if distinct.dtype.kind == "m":
            distinct = distinct.astype(np.int64)
        texts = np.array([*map(as_text, distinct), ""], object)
        if distinct.dtype == object and (codes >= 0).all() and (texts[:-1] == distinct).all():
            return cls(codes, texts[:-1])  # already tidy, as a million times often are
        merged, texts = pd.factorize(texts)
        return cls(merged[codes], texts).take(slice(None))

    def take(self, rows: Any) -> "Column":
        """Keep some rows, and only their texts."""
        codes, kept = pd.factorize(self.codes[rows])
        return Column(codes, self.texts[kept])

    def whole(self) -> "Column":
        """Write 3.0 as 3, if every cell is like that: a table library made the column floats."""
        if not all(re.fullmatch(r"\d+\.0", text) for text in self.texts):
            return self
        return Column(self.codes, np.array([text[:-2] for text in self.texts], object))

    def blank(self) -> NDArray[np.bool_]:
        """Mark the blank rows."""
        return np.asarray(self.texts == "")[self.codes]


@dataclass(frozen=True)
class Table:
    """The rows that are not empty.

    Attributes:
        columns: By role.
        names: The name of each role's column.
        numbers: Each row's number: in a file as a spreadsheet shows it, and otherwise from 0.
        decimal_point: Whether 1.234 is sure to be a fraction.
        unused: By name, the first rows of each column that has no role.
        notes: What the user should know of how it was read.
        mapping: The columns that the user named, by role.
    """

    columns: dict[str, Column]
    names: dict[str, str]
    numbers: NDArray[np.intp]
    decimal_point: bool
    unused: dict[str, Column] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    mapping: Mapping[str, str] = field(default_factory=dict)

    @property
    def of_reviews(self) -> bool:
        """Whether it is a review log."""
        return "card" in self.columns

    def take(self, rows: Any) -> "Table":
        """Keep some rows."""
        kept = {role: column.take(rows) for role, column in self.columns.items()}
        return replace(self, columns=kept, numbers=self.numbers[rows])

    def fault(self, role: str, text: int, cause: str) -> InputError:
        """Name the first row that holds one of a column's texts."""
        column = self.columns[role]
        row, shown = self.numbers[np.argmax(column.codes == text)], column.texts[text][:60]
        return InputError(f"row {row}, column {self.names[role]!r}: {shown!r} {cause}")


def read_table(
    source: Source | Table,
    mapping: Mapping[str, str] | None,
    encoding: str | None = None,
    reviews: bool = False,
) -> Table:
    """Read the columns that have a role, unless that has been done. `reviews` demands that kind."""
    if isinstance(source, Table):
        return source
    mapping = columns.checked_mapping(mapping)
    if isinstance(source, str | os.PathLike):
        return replace(_from_file(source, mapping, encoding, reviews), mapping=mapping)
    if not isinstance(source, pd.DataFrame | Mapping):
        raise InputError(
            f"a log is a path, a data frame or named arrays, not {values.shown(source)}"
        )
    _refuse_encoding(encoding, "a data frame or arrays")
    try:
        frame = pd.DataFrame(source)
    except ValueError as error:
        raise InputError(f"the log's arrays do not make a table: {error}") from None
    _check_rows(len(frame))
    _, header = find_header([(0, [str(name) for name in frame.columns])], mapping, reviews)
    # Cells with no role may be of any type, even lists.
    head = frame.head(GLIMPSE).astype(object)
    first = head.where(head.notna(), "").map(as_text).to_numpy(object)
    header = header.with_dated(first)
    used = {role: _in_units(frame.iloc[:, place], role) for role, place in header.places.items()}
    table = _table(Grid(header, used, first, np.arange(len(frame))), decimal_point=True)
    return replace(table, mapping=mapping)


def _from_file(
    path: PathLike, mapping: Mapping[str, str], encoding: str | None, reviews: bool
) -> Table:
    data = read_unpacked(path, LIMIT)
    if is_workbook(data):
        _refuse_encoding(encoding, "a workbook")
        grid, notes = read_workbook(data, mapping, reviews)
        _check_rows(len(grid.numbers))
        return _table(grid, notes, decimal_point=True)
    text, guess = decode(data, encoding)
    del data
    _check_rows(text.count("\n") - 1)
    notes = [f"{guess}; if that is wrong, mend the file or give --encoding"] if guess else []
    try:
        grid, delimiter, more = read_delimited(text, mapping, reviews)
    except InputError as error:
        # A wrong guess may be why a column was not found.
        raise InputError(". Note that ".join([str(error), *notes])) from None
    return _table(grid, notes + more, decimal_point=delimiter in ", ")


def _table(grid: Grid, notes: Sequence[str] = (), *, decimal_point: bool) -> Table:
    names, places = [name.strip() for name in grid.header.names], grid.header.places
    unused = {
        name: Column.of(grid.first[:, place])
        for place, name in enumerate(names)
        if name and place not in places.values()
    }
    found = {role: Column.of(cells) for role, cells in grid.used.items()}
    called = {role: names[place] for role, place in places.items()}
    return Table(found, called, grid.numbers, decimal_point, unused, tuple(notes))


def _refuse_encoding(encoding: str | None, source: str) -> None:
    if encoding is not None:
        raise InputError(f"an encoding applies to a text file, not to {source}")


def _in_units(cells: Any, role: str) -> Any:
    """Give spans of time as numbers, if the role names their unit."""
    if cells.dtype.kind == "m" and role in ("day", "seconds", "milliseconds"):
        return cells / pd.Timedelta(f"1 {role}")
    return cells


def _check_rows(count: int) -> None:
    if count > MOST_ROWS:
        raise InputError(f"the log has {count:,} rows, and the limit is {MOST_ROWS:,}")


def as_text(cell: Any) -> str:
    """Return a cell as the text that names it."""
    if isinstance(cell, _FLOATS) and float(cell).is_integer():
        return str(int(cell))
    return composed(str(cell))

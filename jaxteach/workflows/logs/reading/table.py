"""A log's columns as literal text, from a CSV file, a data frame or arrays."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.files.text import PathLike, read_text
from jaxteach.workflows.logs.reading import columns

LIMIT = 500 * 10**6
MOST_ROWS = 5 * 10**6
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50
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
        codes, distinct = pd.factorize(cells)
        if distinct.dtype.kind == "m":
            distinct = distinct.astype(np.int64)
        merged, texts = pd.factorize(np.array([*map(as_text, distinct), ""], object))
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
    """

    columns: dict[str, Column]
    names: dict[str, str]
    numbers: NDArray[np.intp]
    decimal_point: bool
    unused: dict[str, Column] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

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
        # Files that were joined keep their byte-order marks.
        return _from_text(read_text(source, LIMIT).replace("\ufeff", ""), mapping, reviews)
    if not isinstance(source, pd.DataFrame | Mapping):
        raise InputError(
            f"a log is a path, a data frame or named arrays, not {values.shown(source)}"
        )
    try:
        frame = pd.DataFrame(source)
    except ValueError as error:
        raise InputError(f"the log's arrays do not make a table: {error}") from None
    _check_rows(len(frame))
    header = [str(name) for name in frame.columns]
    places, missing = columns.find(header, mapping, reviews)
    if missing:
        raise columns.absent(header, mapping, missing)
    found = {
        role: Column.of(_in_units(frame.iloc[:, place], role)) for role, place in places.items()
    }
    names = {role: header[place] for role, place in places.items()}
    return Table(found, names, np.arange(len(frame)), decimal_point=True)


def _in_units(cells: Any, role: str) -> Any:
    """Give spans of time as numbers, if the role names their unit."""
    if cells.dtype.kind == "m" and role in ("day", "seconds", "milliseconds"):
        return cells / pd.Timedelta(f"1 {role}")
    return cells


def _from_text(text: str, mapping: Mapping[str, str], reviews: bool) -> Table:
    _check_rows(text.count("\n") - 1)
    delimiter, skipped, header = _header(text, mapping, reviews)
    places, _ = columns.find(header, mapping, reviews)
    pick, width = itemgetter(*places.values()), len(header)
    while not header[width - 1].strip():
        width -= 1
    cells: list[str] = []
    numbers, number = [], skipped
    try:
        for number, row in enumerate(_rows(text, delimiter, skipped), skipped + 1):
            if not "".join(row).strip() or row == header:
                continue
            if len(row) < width:
                raise InputError(f"row {number} has {len(row)} cells, and the header has {width}")
            if len(row) > len(header) and "".join(row[len(header) :]).strip():
                raise InputError(
                    f"row {number} has {len(row)} cells, and the header has {width}; "
                    f"put quotes round a cell that holds {delimiter!r}"
                )
            cells += pick(row)
            numbers.append(number)
    except csv.Error as error:
        raise InputError(f"row {number + 1}: a quote is not closed, or the like: {error}") from None
    grid = np.array(cells, object).reshape(-1, len(places))
    found = {role: Column.of(column) for role, column in zip(places, grid.T, strict=True)}
    names = {role: header[place].strip() for role, place in places.items()}
    return Table(found, names, np.array(numbers, np.intp), decimal_point=delimiter == ",")


def _header(text: str, mapping: Mapping[str, str], reviews: bool) -> tuple[str, int, list[str]]:
    """Return the delimiter, the lines up to the header's own, and its names."""
    nearest: list[tuple[int, int, int, list[str], list[str]]] = []
    for number, line in enumerate(islice(_lines(text), _HEADER_WITHIN), 1):
        for delimiter in _DELIMITERS:
            header = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
            places, missing = columns.find(header, mapping, reviews)
            if not missing:
                return delimiter, number, header
            nearest.append((-len(places), -len(header), number, header, missing))
    raise columns.absent(min(nearest)[3], mapping, min(nearest)[4])


def _rows(text: str, delimiter: str, skipped: int) -> Iterator[list[str]]:
    lines = islice(_lines(text), skipped, None)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _lines(text: str) -> Iterator[str]:
    # Spaces after a closing quote would be an error to a strict reader.
    return (match[0].rstrip(" \n") + "\n" for match in re.finditer(r".*\n|.+", text))


def _check_rows(count: int) -> None:
    if count > MOST_ROWS:
        raise InputError(f"the log has {count:,} rows, and the limit is {MOST_ROWS:,}")


def as_text(cell: Any) -> str:
    """Return a cell as the text that names it."""
    if isinstance(cell, _FLOATS) and float(cell).is_integer():
        return str(int(cell))
    return " ".join(unicodedata.normalize("NFC", str(cell)).split())

"""A log in delimited text. pandas parses it, and what pandas would pass over is checked here."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from jaxteach.errors import InputError
from jaxteach.workflows.logs.reading import grid
from jaxteach.workflows.logs.reading.columns import ANSWERS, TRANSITIONS
from jaxteach.workflows.logs.reading.grid import Cells, Grid, Header, Numbers

_DELIMITERS = ",;\t|"
_CELLS_AT_ONCE = 500_000
# pandas fills a short row with blanks, so each line gets a cell that marks its end. The text holds
# no byte-order mark of its own.
_END = "\ufeff"
_OPEN_QUOTE = "a quote is not closed"
# The roles whose cells recur from row to row.
_NAMING = {*TRANSITIONS, *ANSWERS, "card", "grade"}


class _RowError(InputError):
    """A row that does not fit the table."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(f"row {row}{cause}")
        self.row = row


@dataclass(frozen=True)
class _Layout:
    """Where the header is, and how cells are written.

    Attributes:
        number: The header's row.
        start: Its first character.
        delimiter: What parts the cells.
        spaced: Whether a space follows that, as one follows a comma in prose.
        quoted: Whether a quote can open a cell.
    """

    number: int
    start: int
    delimiter: str
    spaced: bool
    quoted: bool = True

    def line_end(self, width: int) -> str:
        """Return the mark. Without the room that its spaces take, pandas 2 overflows a buffer."""
        return self.delimiter + " " * width + _END + "\n"


class _Marked(io.TextIOBase):
    """Text from the header on, with `mark` for each line end."""

    def __init__(self, text: str, start: int, mark: str) -> None:
        self._text, self._at, self._mark = text, start, mark

    def read(self, size: int | None = -1, /) -> str:
        block = self._text[self._at : self._at + (1 << 16)]
        self._at += len(block)
        return block.replace("\n", self._mark)


def read_delimited(
    text: str, mapping: Mapping[str, str], reviews: bool
) -> tuple[Grid, str, list[str]]:
    """Return a log's cells, their delimiter, and notes."""
    # Files that were joined keep their byte-order marks.
    text = text.replace(_END, "")
    text += "" if text.endswith("\n") else "\n"
    layout, header = grid.find_header(_first_rows(text), mapping, reviews)
    try:
        return grid.gather(header, _batches(text, layout, header)), layout.delimiter, []
    except _RowError as error:
        # Many programs that write tabs quote nothing.
        if layout.delimiter == "\t" and '"' in text and text[layout.start] != '"':
            with suppress(_RowError):
                batches = _batches(text, replace(layout, quoted=False), header)
                note = f"row {error.row}: {_OPEN_QUOTE}, so every quote was read as plain text"
                return grid.gather(header, batches), layout.delimiter, [note]
        raise InputError(str(error)) from None


def _first_rows(text: str) -> Iterator[tuple[_Layout, list[str]]]:
    """Split the first lines in each way. R's spaces come last, since titles have spaces too."""
    found = list(islice(re.finditer(r"(?m)^.{0,100000}", text), grid.HEADER_WITHIN))
    lines = [match[0].rstrip(" ") for match in found]
    ways = [(at, delimiter) for at in range(len(lines)) for delimiter in _DELIMITERS]
    ways += [(at, " ") for at, line in enumerate(lines) if {*line}.isdisjoint(_DELIMITERS)]
    for at, delimiter in ways:
        spaced = lines[at].partition(delimiter)[2][:1] == " "
        names = next(csv.reader([lines[at]], delimiter=delimiter, skipinitialspace=True))
        yield _Layout(at + 1, found[at].start(), delimiter, spaced), names


def _batches(text: str, layout: _Layout, header: Header) -> Iterator[tuple[Numbers, Cells]]:
    """Yield the rows from the header on, numbered, with a cell for each name."""
    number, skipped, has_quotes = layout.number, 0, layout.quoted and '"' in text
    names = header.names
    # A header may end in delimiters that its rows lack.
    needed = max(place for place, name in enumerate(names, 1) if name.strip())
    for cells in _parsed(text, layout, len(names), needed):
        numbers, ends = number + np.arange(len(cells)), cells == _END
        counts = np.where(ends.any(axis=1), ends.argmax(axis=1), cells.shape[1])
        cells[ends] = ""
        if number == layout.number:
            skipped = int(_has_row_names(cells, counts, len(names), text[layout.start] == '"'))
        if has_quotes:
            naming = [skipped + header.places[role] for role in _NAMING & header.places.keys()]
            widths = range(skipped + needed, skipped + len(names) + 1)
            _restore_breaks(cells, counts, numbers, layout, widths, naming)
        if number == layout.number:
            cells[0] = ""
        width = skipped + len(names)
        beyond = (cells[:, width:] != "").any(axis=1)
        for row in np.flatnonzero((counts < skipped + needed) | beyond):
            given = list(cells[row, : counts[row]])
            if given == names or not "".join(given).strip():
                cells[row] = ""
            elif len(given) < skipped + needed or "".join(given[width:]).strip():
                raise _misfit(number + int(row), len(given), needed + skipped, layout)
        yield numbers, cells[:, skipped:width]
        number += len(cells)


def _parsed(text: str, layout: _Layout, width: int, needed: int) -> Iterator[Cells]:
    """Leave room beyond the header for row names, for delimiters that end a row, and the mark."""
    spare, ends = 2, (("", "\n"), (" ", ""), ('""', ""))
    while any((layout.delimiter + blank) * spare + end in text for blank, end in ends):
        spare *= 2
    width += spare + 2
    try:
        with pd.read_csv(
            _Marked(text, layout.start, layout.line_end(width)),
            sep=layout.delimiter,
            header=None,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            quoting=csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE,
            low_memory=False,
            chunksize=max(_CELLS_AT_ONCE // width, grid.GLIMPSE),
        ) as frames:
            yield from (frame.to_numpy(object, copy=True) for frame in frames)
    except pd.errors.ParserError as error:
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            raise _stray_quote(layout.number + int(found[1])) from None
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            row, count = layout.number + int(found[1]) - 1, int(found[2]) - 1
            raise _misfit(row, count, needed, layout) from None
        raise InputError(f"cannot read it as a table: {error}") from None


def _restore_breaks(
    cells: Cells,
    counts: Numbers,
    numbers: Numbers,
    layout: _Layout,
    widths: range,
    naming: list[int],
) -> None:
    """Take the marks out of cells that span lines, unless those lines are rows.

    They are if most have a row's `widths`, or if one repeats other rows' cells at all of `naming`.
    """
    delimiter, line_end = layout.delimiter, layout.line_end(cells.shape[1])
    broken = [column for column in cells.T if "\n" in "".join(column)]
    seen = {place: {*cells[:, place]} for place in naming if broken}
    for row in sorted({at for column in broken for at, cell in enumerate(column) if "\n" in cell}):
        cells[row] = [cell.replace(line_end, "\n") for cell in cells[row]]
        inside = "".join(cell for cell in cells[row] if "\n" in cell)
        if (taken := inside.count(delimiter)) + 1 < widths.start:
            continue
        prose = 2 * inside.count(f"{delimiter} ") > taken and not layout.spaced
        joined = delimiter.join(cells[row, : counts[row]]).split("\n")
        lines = [line.split(delimiter) for line in joined if line.strip()]
        whole = [line for line in lines if len(line) >= widths.start]
        fitting = sum(not "".join(line[widths[-1] :]).strip() for line in whole)
        familiar = any(
            all(line[place].lstrip() in texts for place, texts in seen.items())
            for line in whole
            if line is not lines[0]
        )
        if familiar or (not prose and 3 * fitting > 2 * len(lines)):
            effect = f", and joins {len(joined):,} lines that look like rows"
            raise _stray_quote(numbers[row], effect)


def _has_row_names(cells: Cells, counts: Numbers, width: int, quoted: bool) -> bool:
    """R's `write.table` starts each row with a name of its own, and gives that column none."""
    rows = np.flatnonzero(counts > 1)[1 : grid.GLIMPSE]
    cells, counts = cells[rows], counts[rows]
    return bool(
        (counts == width + 1).all()
        and any(cells[:, width])
        and len({*cells[:, 0]}) == len(cells)
        and (quoted or cells[0, 0] == "1")
    )


def _stray_quote(row: int, effect: str = "") -> _RowError:
    advice = "remove it, or double it and put the cell in quotes"
    return _RowError(row, f": {_OPEN_QUOTE}{effect}; {advice}")


def _misfit(row: int, count: int, needed: int, layout: _Layout) -> _RowError:
    cause = f" has {count} cells, and the header has {needed}"
    if count > needed:
        cause += f"; put quotes round a cell that holds {layout.delimiter!r}"
        cause += ", or give a column of row names a header" * (row == layout.number + 1)
    return _RowError(row, cause)

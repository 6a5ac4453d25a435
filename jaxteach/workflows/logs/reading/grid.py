"""What text files and workbooks share: a header to be found, and rows to be kept beneath it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.workflows.logs.reading import columns, looks

HEADER_WITHIN = 50
GLIMPSE = 200

Cells = NDArray[np.object_]
Numbers = NDArray[np.intp]
_Where = TypeVar("_Where")


@dataclass(frozen=True)
class Header:
    """The names of all the columns, and the place of each role's."""

    names: list[str]
    places: dict[str, int]

    def with_dated(self, first: Cells) -> "Header":
        """Give the roles `dated 0`, … to other columns whose `first` cells may be times.

        A log that has a usual column for its order needs no more of them than those cells.
        """
        if self.places.keys() & {"order", "clock", "card"}:
            return self
        dated = {
            f"dated {place}": place
            for place, name in enumerate(self.names)
            if name.strip()
            and place not in self.places.values()
            and looks.dated(name, first[:, place])
        }
        return Header(self.names, self.places | dated)


@dataclass(frozen=True)
class Grid:
    """A log's cells, as its source holds them.

    Attributes:
        header: What the columns are.
        used: By role, every row's cell.
        first: The first `GLIMPSE` rows, whole.
        numbers: Each row's number.
    """

    header: Header
    used: dict[str, Cells]
    first: Cells
    numbers: Numbers


def find_header(
    rows: Iterable[tuple[_Where, list[str]]], mapping: Mapping[str, str], reviews: bool
) -> tuple[_Where, Header]:
    """Return the first of some rows that names a log's columns, or say what the nearest lacks."""
    misses = []
    for where, names in rows:
        places, missing = columns.find(names, mapping, reviews)
        if not missing:
            return where, Header(names, places)
        misses.append((len(places), sum(map(bool, names)), names, missing))
    if not misses:
        raise InputError("the file is empty")
    *_, names, missing = max(misses, key=lambda miss: miss[:2])
    raise columns.absent(names, mapping, missing)


def gather(header: Header, batches: Iterable[tuple[Numbers, Cells]]) -> Grid:
    """Join numbered rows of text, but for empty ones and copies of the header."""
    leading = next(iter(header.places.values()))
    names = [name.strip() for name in header.names]
    used: list[Cells] = []
    numbers, first = [], np.empty((0, len(names)), object)
    for numbered, cells in batches:
        idle = "", names[leading]
        kept = np.array([cell.strip() not in idle for cell in cells[:, leading]], bool)
        for row in np.flatnonzero(~kept):
            texts = [cell.strip() for cell in cells[row]]
            kept[row] = any(texts) and texts != names
        first = np.concatenate([first, cells[np.flatnonzero(kept)[: GLIMPSE - len(first)]]])
        header = header if used else header.with_dated(first)
        numbers.append(numbered[kept])
        used.append(cells[:, list(header.places.values())][kept])
    by_role = dict(zip(header.places, np.concatenate(used).T, strict=True))
    return Grid(header, by_role, first, np.concatenate(numbers))

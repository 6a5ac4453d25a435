"""A log in an Excel or OpenDocument workbook."""

from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from jaxteach.errors import InputError
from jaxteach.workflows.logs.reading import grid
from jaxteach.workflows.logs.reading.grid import Cells, Grid, Header

# A spreadsheet keeps 15 digits of a number.
_EXACT_BELOW = 10**15


def read_workbook(data: bytes, mapping: Mapping[str, str], reviews: bool) -> tuple[Grid, list[str]]:
    """Read the first sheet that holds a log. Returns it, and a note of any others that do."""
    sheets = _sheets(data)

    def header_in(*names: str) -> tuple[tuple[str, int], Header]:
        rows = (
            ((name, number), list(row))
            for name in names
            for number, row in enumerate(sheets[name][: grid.HEADER_WITHIN], 1)
        )
        return grid.find_header(rows, mapping, reviews)

    (name, number), header = header_in(*sheets)
    cells, notes = sheets.pop(name), []
    for other in sheets:
        with suppress(InputError):
            header_in(other)
            notes.append(f"only the sheet {name!r} was read, though {other!r} holds a log too")
    return grid.gather(header, [(np.arange(number, len(cells)) + 1, cells[number:])]), notes


def _sheets(data: bytes) -> dict[str, Cells]:
    from python_calamine import CalamineError

    try:
        frames = pd.read_excel(
            BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise InputError(f"cannot read it as a workbook: {error}") from None
    as_texts = np.vectorize(_text, otypes=[object])
    return {name: as_texts(frame.to_numpy(object)) for name, frame in frames.items()}


def _text(cell: Any) -> str:
    """Write a cell as a CSV export would, so that an id that was rounded shows it."""
    return f"{cell:.14E}" if isinstance(cell, int) and abs(cell) >= _EXACT_BELOW else str(cell)

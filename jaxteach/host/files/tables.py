"""Tables as CSV, in which text stays text when a spreadsheet opens them."""

import csv
import re
from typing import Any

import pandas as pd

from jaxteach.host.files.atomic import replacing
from jaxteach.host.files.text import PathLike

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠\t\r]")


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Save `frame` atomically, with an apostrophe before any text that starts like a formula."""
    table = frame.rename(columns=_as_text)
    for column, cells in table.select_dtypes(exclude=["number", "bool"]).items():
        table[column] = pd.Series(map(_as_text, cells), cells.index, dtype=object)
    text = table.to_csv(index=False, lineterminator="\n")
    if "\r" in text:  # Python before 3.13 leaves it unquoted, where it would start a row
        text = table.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    with replacing(path) as file:
        file.write(text.encode())


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

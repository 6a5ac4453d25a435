"""`jaxteach plot`."""

from pathlib import Path
from typing import Annotated

import typer

import jaxteach
from jaxteach.cli.common import AsJson, print_json


def plot(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a run.")],
    as_json: AsJson = False,
) -> None:
    """Redraw the plots from saved results."""
    paths = jaxteach.plots.save_all(
        jaxteach.load_results(folder), folder if folder.is_dir() else folder.parent
    )
    if as_json:
        print_json({"plots": [str(path) for path in paths]})
    else:
        print(*paths, sep="\n")

"""`jaxteach plot`."""

from pathlib import Path
from typing import Annotated

import typer

import jaxteach
from jaxteach.cli.common import SWEEP_PLOTS, AsJson, print_json
from jaxteach.cli.terminal import print_lines
from jaxteach.host.files.lock import sole_writer
from jaxteach.host.files.writable import require_writable


def plot(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a run.")],
    as_json: AsJson = False,
) -> None:
    """Redraw the plots from saved results."""
    results = jaxteach.load_results(folder)
    out = folder if folder.is_dir() else folder.parent
    require_writable(out, *SWEEP_PLOTS)
    with sole_writer(out):
        paths = jaxteach.plots.save_all(results, out)
    if as_json:
        print_json({"plots": [str(path) for path in paths]})
    else:
        print_lines(*paths)

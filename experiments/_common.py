"""What the experiments share. Each writes a plot and a CSV of its own name to out/experiments.

With `--quick` a script runs a small part of its work, into out/quick, only to show that it runs.
"""

import sys
import warnings
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

import jaxteach
from jaxteach.cli.common import start_jax
from jaxteach.plots.style import saving

QUICK = "--quick" in sys.argv
OUT = Path("out", "quick" if QUICK else "experiments")

start_jax()
# Several experiments break the paper's assumptions on purpose. Their tables count what follows.
warnings.simplefilter("ignore", jaxteach.TeachingWarning)


def sized(whole, quick):
    """Return the size of the experiment, or that of a quick run."""
    return quick if QUICK else whole


@contextmanager
def report(script, table, **layout):
    """Save and print `table`, and yield the axes of the plot that goes with it."""
    OUT.mkdir(parents=True, exist_ok=True)
    path = OUT / Path(script).stem
    table.to_csv(path.with_suffix(".csv"), index=False)
    with saving(path.with_suffix(".png"), **layout) as axes:
        yield axes
    with pd.option_context("display.width", 200, "display.precision", 4):
        print(table.to_string(index=False, max_rows=100), f"\nSaved {path}.png and .csv")


def costs(results, by=(), **columns):
    """Return the columns of a summary that the experiments report, after `columns`."""
    table = jaxteach.summarize(results, by)
    names = [*table.loc[:, :"episodes"].columns.drop("kind"), "truncated", "mean_cost", "stderr"]
    return pd.DataFrame(columns, table.index).join(
        table[[*names, "adjusted_cost", "adjusted_stderr", "adjusted_low", "adjusted_high"]]
    )


def band(table, mean="adjusted_cost", error="adjusted_stderr"):
    """Return a mean of many draws with its 95% interval."""
    return table[mean], table[mean] - 1.96 * table[error], table[mean] + 1.96 * table[error]

"""The demo's figure, at the width of a printed page."""

from typing import Any

import pandas as pd
import xarray as xr

from jaxteach.host.files.text import PathLike
from jaxteach.plots.costs import mean_costs
from jaxteach.plots.regret import cumulative_regret
from jaxteach.plots.style import COLORS, saving


def save_demo(
    paper: xr.Dataset,
    repeated: xr.Dataset,
    totals: pd.DataFrame,
    least_regret: float,
    path: PathLike,
) -> None:
    """Draw the paper's experiment, beside the regret of `repeated` and its proven limit.

    `totals` has each teacher's last row of `regret`. Algorithm 1 is the second teacher of both
    experiments, so it keeps its colour.
    """
    with saving(path, columns=2, size=(4.6, 3.6), dpi=220) as (left, right):
        mean_costs(paper.assign_coords(teacher=["optimal", "Algorithm 1", "random"]), left)
        left.set_title("(a) The paper's regressor: one episode", loc="left")
        for baseline in left.patches[::2]:
            baseline.set_facecolor(COLORS[-1])

        cumulative_regret(repeated, right).set_title(
            "(b) Learning styles: many episodes", loc="left"
        )
        right.legend([], frameon=False)  # the lines lie far apart, so each carries its own name
        beside: dict[str, Any] = {"textcoords": "offset points", "ha": "right"}
        for line, row in zip(right.get_lines(), totals.to_dict("records"), strict=True):
            end = row["repeat"] + 1, row["cumulative_regret"]
            reach = row["cumulative_high"] - row["cumulative_regret"]
            digits = int(reach < 1)
            words = f"{row['teacher']}: {end[1]:,.{digits}f} ± {reach:.{digits}f}"
            right.annotate(words, end, (0, 5), color=line.get_color(), **beside)
        right.set_ylim(least_regret / 3.5, 2 * right.get_ylim()[1])
        right.axhspan(right.get_ylim()[0], least_regret, color="0.88", linewidth=0, zorder=0)
        words = f"proven limit for any teacher: {least_regret:.2f}"
        right.annotate(words, (end[0], least_regret), (0, -7), va="top", **beside)

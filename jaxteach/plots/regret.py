"""Regret over the repeats of a run. Intervals cover 95%."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from jaxteach.host.checks import notes
from jaxteach.plots.curves import (
    HIGH,
    LOGARITHMIC,
    LONG_RUN,
    LOW,
    MEAN,
    TRUNCATED,
    episodes_to_draw,
    mean_table,
    short_legend,
    thinned,
    truncation_note,
)
from jaxteach.plots.style import dashes, look, styled, whole_numbers
from jaxteach.plots.text import name_text
from jaxteach.workflows.sweeps.episodes import Episodes
from jaxteach.workflows.sweeps.regret import accumulated
from jaxteach.workflows.sweeps.simulated import Results

# Regret below this share of the largest is rounding.
_ROUNDING = 1e-12
_MARKERS = 8
_NUMBER = "{x:,.10g}"


@notes.once
def cumulative_regret(results: Results, ax: Axes | None = None, *, unit: str | None = None) -> Axes:
    """Draw each teacher's cumulative regret by episode, with its total beside its name.

    Both axes are logarithmic where the totals differ a hundredfold; the lines suit any scale that
    you set afterwards. `unit` is as for `summarize`.

    Example:
        >>> results = jaxteach.sweep(scenario, jaxteach.RandomTeacher(), seeds=100, repeats=3)
        >>> ax = jaxteach.plots.cumulative_regret(results)
    """
    table = _points(episodes_to_draw(results, unit))
    ax = styled(ax, xlabel="episodes", ylabel="cumulative regret, with 95% interval")
    for index, (_, line) in enumerate(table.groupby(level=0)):
        x, style = line["repeat"], look(index)
        # A fraction spreads markers evenly on any scale, but fails where no point can be drawn.
        drawn = (np.isfinite(line[MEAN]) & (line[MEAN] > 0)).sum()
        every = 1 / _MARKERS if drawn > _MARKERS else max(len(line) // _MARKERS, 1)
        style |= {"linestyle": dashes(index), "markersize": 4, "markevery": every}
        ax.plot(x, line[MEAN], label=_label(line), **style)
        ax.fill_between(x, line[LOW], line[HIGH], color=style["color"], alpha=0.2, linewidth=0)
    _scale(ax, table)
    short_legend(ax)
    return ax


def _points(episodes: Episodes) -> pd.DataFrame:
    """Return the figures to draw, with `repeat` counted from 1."""
    episodes = accumulated(episodes)
    ran = episodes.totals["status"].any(axis=(1, 2, 3, 4))
    kept = np.arange(count := ran.shape[1])
    if count > LONG_RUN:  # teachers that were joined may each end at another repeat
        kept = np.union1d(thinned(count, LONG_RUN), count - 1 - ran[:, ::-1].argmax(axis=1))
    totals = {name: array[..., kept] for name, array in episodes.totals.items()}
    totals["truncated"] = totals["cumulative_truncated"]
    ticks = episodes.ticks | {"repeat": episodes.ticks["repeat"][kept] + 1}
    episodes = replace(episodes, ticks=ticks, totals=totals)
    table = mean_table(episodes, "cumulative_regret", ["repeat"])
    # What is all but 0 would stretch a logarithmic axis by many decades.
    largest = table[MEAN][np.isfinite(table[MEAN])].max()
    table.loc[table[MEAN].abs() < _ROUNDING * largest, [MEAN, LOW, HIGH]] = 0
    table.loc[table[LOW].between(0, table[MEAN] / LOGARITHMIC), LOW] = 0
    return table


def _label(line: pd.DataFrame) -> str:
    total, truncated = line[MEAN].iloc[-1], line[TRUNCATED].iloc[-1]
    if np.isfinite(total):
        text = "≥ " * bool(truncated) + (f"{total:,.0f}" if abs(total) >= 100 else f"{total:.3g}")
    else:
        text = "unknown" if np.isnan(total) else "∞"
    note = f"\n({truncation_note(truncated)})" * bool(truncated)
    return f"{name_text(line['teacher'].iloc[0])}: {text}{note}"


def _scale(ax: Axes, table: pd.DataFrame) -> None:
    totals = table[MEAN][np.isfinite(table[MEAN]) & (table[MEAN] > 0)].groupby(level=0).last()
    if totals.max() >= LOGARITHMIC * totals.min():
        ax.set(xscale="log", yscale="log")
        ax.yaxis.set_major_formatter(_NUMBER)
    elif ax.get_xscale() == "linear":
        ax.xaxis.set_major_locator(whole_numbers())
    ax.xaxis.set_major_formatter(_NUMBER)

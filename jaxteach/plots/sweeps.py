"""Plots of a sweep's results. Intervals cover 95%."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jaxteach.core.engine.outcome import Status
from jaxteach.errors import InputError
from jaxteach.host.checks import notes, values
from jaxteach.host.files.text import PathLike
from jaxteach.plots.style import bars, dashes, legend, look, marked, saving, series, styled
from jaxteach.workflows.sweeps.episodes import Episodes, episodes_of
from jaxteach.workflows.sweeps.summary import GROUPS, cost_table

_MOST_LINES = 12


@notes.once
def mean_costs(results: xr.Dataset, ax: Axes | None = None, *, adjusted: bool = False) -> Axes:
    """Draw each teacher's mean cost as a bar, as in Figure 3 (left) of Wang et al.

    Example:
        >>> ax = jaxteach.plots.mean_costs(jaxteach.sweep(scenario, jaxteach.RandomTeacher()))
    """
    table = _table(_episodes(results), adjusted)
    means, low, high = _columns(table, adjusted)
    figures = [
        f"≥ {mean:.4g}\n({count:,} truncated)" if count else f"{mean:.4g}"
        for mean, count in zip(means, table["truncated"], strict=True)
    ]
    ax = styled(ax, xlabel=_cost_label(adjusted))
    labels = list(table["teacher"])
    bars(ax, labels, means, low, high, figures, list(table.get("kind", labels)))
    return ax


@notes.once
def cost_by(
    results: xr.Dataset, name: str, ax: Axes | None = None, *, adjusted: bool = False
) -> Axes:
    """Draw mean cost against a setting, or `instance`, `learner`, `start` or `repeat`.

    Example:
        >>> teachers = [jaxteach.OptimisticTeacher(lam=lam) for lam in (2, 4, 8)]
        >>> ax = jaxteach.plots.cost_by(jaxteach.sweep(scenario, teachers), "lam", adjusted=True)
    """
    episodes = _episodes(results)
    if values.choice("setting or axis", name, [*_numeric_settings(episodes), *GROUPS]) in GROUPS:
        table = _table(episodes, adjusted, name)
        lines = [(rows["teacher"].iloc[0], rows) for _, rows in table.groupby(level=0)]
    else:
        table = _table(episodes, adjusted).dropna(subset=name)
        labels = pd.Series([_label_without(row, name) for _, row in table.iterrows()], table.index)
        lines = list(table.groupby(labels, sort=False))
    ax = styled(ax, xlabel=name, ylabel=_cost_label(adjusted))
    for index, (label, line) in enumerate(lines):
        line = line.sort_values(name)
        note = _truncated(line["truncated"].sum())
        series(ax, index, label, line[name], *_columns(line, adjusted), note)
    if name in GROUPS:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    elif table[name].max() >= 100 * table[name].min() > 0:
        ax.set_xscale("log")
    _legend(ax)
    return ax


@notes.once
def cost_distribution(results: xr.Dataset, ax: Axes | None = None) -> Axes:
    """Draw the share of episodes that reach the goal within each cost, with the DKW band.

    Example:
        >>> results = jaxteach.sweep(scenario, jaxteach.RandomTeacher())
        >>> ax = jaxteach.plots.cost_distribution(results)
    """
    episodes = _episodes(results)
    ax = styled(ax, xlabel="cost", ylabel="share of episodes that reach the goal within it")
    for index, (teacher, _) in enumerate(episodes.groups()):
        cost, status = (episodes.totals[name][teacher] for name in ("cost", "status"))
        costs = np.sort(cost[status & Status.REACHED.value != 0])
        ranks = np.unique(np.linspace(0, len(costs) - 1, min(len(costs), 500)).astype(int))
        x, y = np.append(0, costs[ranks]), np.append(0, (ranks + 1) / np.count_nonzero(status))
        runs = status.any(axis=-1).sum()  # the episodes of a run are not independent
        band, color = np.sqrt(np.log(40) / (2 * runs)), look(index)["color"]
        note = _truncated(int(np.count_nonzero(status & Status.TRUNCATED.value)))
        label = marked(episodes.ticks["teacher"][teacher], note)
        ax.step(x, y, where="post", color=color, linestyle=dashes(index), label=label)
        ax.fill_between(x, y - band, y + band, step="post", color=color, alpha=0.15, linewidth=0)
    ax.set(xlim=(0, None), ylim=(0, 1.02))
    _legend(ax)
    return ax


@notes.once
def save_all(results: xr.Dataset, folder: PathLike) -> list[Path]:
    """Save every plot that suits `results`, and return the files.

    Example:
        >>> results = jaxteach.sweep(scenario, jaxteach.RandomTeacher())
        >>> [path.name for path in jaxteach.plots.save_all(results, tmp_path)]
        ['costs.png', 'distribution.png']
    """
    episodes = _episodes(results)
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, "costs.png"), Path(folder, "distribution.png")]
    with saving(paths[0], size=(7, 1.4 + 0.4 * len(episodes.teachers))) as (ax,):
        mean_costs(results, ax)
    with saving(paths[1]) as (ax,):
        cost_distribution(results, ax)
    axes = [axis for axis in GROUPS if axis != "start" and len(episodes.ticks[axis]) > 1]
    for name in (*_numeric_settings(episodes), *axes):
        paths.append(Path(folder, f"cost_by_{name}.png"))
        with saving(paths[-1], columns=2, size=(5, 4)) as (plain, adjusted):
            cost_by(results, name, plain)
            cost_by(results, name, adjusted, adjusted=True)
    return paths


def _episodes(results: xr.Dataset) -> Episodes:
    episodes = episodes_of(results)
    if not episodes.totals["status"].any():
        raise InputError("the results hold no episodes")
    return episodes


def _table(episodes: Episodes, adjusted: bool, *by: str) -> pd.DataFrame:
    return cost_table(episodes, by, costs=["adjusted_cost" if adjusted else "cost"])


def _columns(table: pd.DataFrame, adjusted: bool) -> tuple[pd.Series, pd.Series, pd.Series]:
    if adjusted:
        return table["adjusted_cost"], table["adjusted_low"], table["adjusted_high"]
    return table["mean_cost"], table["low"], table["high"]


def _cost_label(adjusted: bool) -> str:
    return f"mean {'adjusted ' * adjusted}cost, with 95% interval"


def _truncated(count: int) -> str:
    return f"{count:,} truncated: a lower bound" if count else ""


def _legend(ax: Axes) -> None:
    lines = ax.get_legend_handles_labels()[0]
    title = f"the first {_MOST_LINES} of {len(lines)}" if len(lines) > _MOST_LINES else None
    legend(ax, handles=lines[:_MOST_LINES], title=title, fontsize="small")


def _numeric_settings(episodes: Episodes) -> list[str]:
    ran = episodes.teachers.iloc[[teacher for teacher, _ in episodes.groups()]]
    return [
        str(name) for name, column in ran.select_dtypes("number").items() if column.nunique() > 1
    ]


def _label_without(row: pd.Series, name: str) -> str:
    settings = json.loads(row.get("settings", "{}"))
    others = (f"{key}={value}" for key, value in settings.items() if key != name)
    return " ".join([row.get("kind", ""), *others])

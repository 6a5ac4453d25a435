"""Plots of a sweep's results. Intervals cover 95%."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jaxteach.host.checks import values
from jaxteach.host.files.text import PathLike
from jaxteach.plots.style import bars, dashes, literal, look, saving, series, styled
from jaxteach.workflows.sweeps.summary import summarize

_AXES = "instance", "learner", "start", "repeat"
_MOST_LINES = 12


def mean_costs(results: xr.Dataset, ax: Axes | None = None, *, adjusted: bool = False) -> Axes:
    """Draw each teacher's mean cost as a bar, as in Figure 3 (left) of Wang et al.

    Example:
        >>> ax = jaxteach.plots.mean_costs(jaxteach.sweep(scenario, jaxteach.RandomTeacher()))
    """
    table = summarize(results)
    means, low, high = _columns(table, adjusted)
    notes = [
        f"≥ {mean:.4g} ({count:,} truncated)" if count else f"{mean:.4g}"
        for mean, count in zip(means, table["truncated"], strict=True)
    ]
    ax = styled(ax, xlabel=_cost_label(adjusted))
    bars(
        ax,
        list(table["teacher"]),
        means,
        low,
        high,
        notes,
        list(table.get("kind", table["teacher"])),
    )
    return ax


def cost_by(
    results: xr.Dataset, name: str, ax: Axes | None = None, *, adjusted: bool = False
) -> Axes:
    """Draw mean cost against a setting, or `instance`, `learner`, `start` or `repeat`.

    Example:
        >>> teachers = [jaxteach.OptimisticTeacher(lam=lam) for lam in (2, 4, 8)]
        >>> ax = jaxteach.plots.cost_by(jaxteach.sweep(scenario, teachers), "lam", adjusted=True)
    """
    if values.choice("setting or axis", name, [*_numeric_settings(results), *_AXES]) in _AXES:
        table = summarize(results, name)
        table["line"] = table["teacher"]
    else:
        lines = [
            _label_without(results.isel(teacher=row), name)
            for row in range(results.sizes["teacher"])
        ]
        table = summarize(results).assign(line=lines).dropna(subset=name)
    ax = styled(ax, xlabel=name, ylabel=_cost_label(adjusted))
    for index, (label, line) in enumerate(table.groupby("line", sort=False)):
        line = line.sort_values(name)
        series(
            ax,
            index,
            _marked(label, line["truncated"].sum()),
            line[name],
            *_columns(line, adjusted),
        )
    if name in _AXES:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    elif table[name].max() >= 100 * table[name].min() > 0:
        ax.set_xscale("log")
    _legend(ax)
    return ax


def cost_distribution(results: xr.Dataset, ax: Axes | None = None) -> Axes:
    """Draw the share of episodes that reach the goal within each cost, with the DKW band.

    Example:
        >>> results = jaxteach.sweep(scenario, jaxteach.RandomTeacher())
        >>> ax = jaxteach.plots.cost_distribution(results)
    """
    ax = styled(ax, xlabel="cost", ylabel="share of episodes that reach the goal within it")
    whole = results if "teacher" in results.dims else results.expand_dims("teacher")
    for index, row in enumerate(summarize(whole).to_dict("records")):
        episodes = whole.sel(teacher=row["teacher"])
        costs = np.sort(episodes["cost"].values[episodes["status"].values % 2 == 1])
        ranks = np.unique(np.linspace(0, len(costs) - 1, min(len(costs), 500)).astype(int))
        x, y = np.append(0, costs[ranks]), np.append(0, (ranks + 1) / row["episodes"])
        band, color = np.sqrt(np.log(40) / (2 * row["episodes"])), look(index)["color"]
        label = literal(_marked(row["teacher"], row["truncated"]))
        ax.step(x, y, where="post", color=color, linestyle=dashes(index), label=label)
        ax.fill_between(x, y - band, y + band, step="post", color=color, alpha=0.15, linewidth=0)
    ax.set(xlim=(0, None), ylim=(0, 1.02))
    _legend(ax)
    return ax


def save_all(results: xr.Dataset, folder: PathLike) -> list[Path]:
    """Save every plot that suits `results`, and return the files.

    Example:
        >>> results = jaxteach.sweep(scenario, jaxteach.RandomTeacher())
        >>> [path.name for path in jaxteach.plots.save_all(results, tmp_path)]
        ['costs.png', 'distribution.png']
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, "costs.png"), Path(folder, "distribution.png")]
    with saving(paths[0], size=(7, 1.4 + 0.4 * results.sizes.get("teacher", 1))) as (ax,):
        mean_costs(results, ax)
    with saving(paths[1]) as (ax,):
        cost_distribution(results, ax)
    axes = [axis for axis in _AXES if axis != "start" and results.sizes.get(axis, 1) > 1]
    for name in (*_numeric_settings(results), *axes):
        paths.append(Path(folder, f"cost_by_{name}.png"))
        with saving(paths[-1], columns=2, size=(5, 4)) as (plain, adjusted):
            cost_by(results, name, plain)
            cost_by(results, name, adjusted, adjusted=True)
    return paths


def _columns(table: pd.DataFrame, adjusted: bool) -> tuple[pd.Series, pd.Series, pd.Series]:
    if adjusted:
        return table["adjusted_cost"], table["adjusted_low"], table["adjusted_high"]
    return table["mean_cost"], table["low"], table["high"]


def _cost_label(adjusted: bool) -> str:
    return f"mean {'adjusted ' * adjusted}cost, with 95% interval"


def _marked(label: object, truncated: int) -> str:
    return f"{label} ({truncated:,} truncated: a lower bound)" if truncated else str(label)


def _legend(ax: Axes) -> None:
    lines = ax.get_legend_handles_labels()[0]
    title = f"the first {_MOST_LINES} of {len(lines)}" if len(lines) > _MOST_LINES else None
    ax.legend(handles=lines[:_MOST_LINES], title=title, fontsize="small", frameon=False)


def _numeric_settings(results: xr.Dataset) -> list[str]:
    return [
        str(name)
        for name, coord in results.coords.items()
        if coord.dims == ("teacher",)
        and coord.dtype.kind in "if"
        and pd.Series(coord.values).nunique() > 1
    ]


def _label_without(row: xr.Dataset, name: str) -> str:
    settings = json.loads(row["settings"].item())
    return " ".join(
        [row["kind"].item(), *(f"{key}={value}" for key, value in settings.items() if key != name)]
    )

"""Mean cost against a teacher's setting, a problem's option or an axis. Intervals cover 95%."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from jaxteach.core.engine.outcome import Status
from jaxteach.errors import InputError
from jaxteach.host.checks import notes
from jaxteach.plots.costs import cost_and_label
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
from jaxteach.plots.style import look, marked, series, styled, whole_numbers
from jaxteach.plots.text import families, name_text
from jaxteach.workflows.sweeps.episodes import Episodes
from jaxteach.workflows.sweeps.simulated import Results
from jaxteach.workflows.sweeps.tables import GROUPS, known_names, value_text

_WINDOWS = 100
# A band through more points is a blur, and can overflow Matplotlib's renderer.
_MOST_JOINED = 20_000
_MOST_LABELS = 30
# About as many characters as fit side by side below a plot.
_WIDEST_LABELS = 45


@notes.once
def cost_by(
    results: Results,
    name: str | Sequence[str],
    ax: Axes | None = None,
    *,
    adjusted: bool = False,
    unit: str | None = None,
) -> Axes:
    """Draw mean cost against a teacher's setting, or anything that `summarize` takes as `by`.

    Of several names the first goes along the axis, and each value of the others gets a line. Over
    1,000 repeats are averaged in windows. `unit` is as for `summarize`.

    Example:
        >>> teachers = [jaxteach.OptimisticTeacher(lam=lam) for lam in (2, 4, 8)]
        >>> ax = jaxteach.plots.cost_by(jaxteach.sweep(scenario, teachers), "lam", adjusted=True)
    """
    episodes, (total, ylabel) = episodes_to_draw(results, unit), cost_and_label(adjusted)
    settings = numeric_settings(episodes)
    names = known_names("setting or axis", name, [*settings, *GROUPS, *episodes.options])
    if not names:
        raise InputError("name is empty; give what to draw the cost against")
    name, by = names[0], [one for one in names if one not in settings]
    long_run = name == "repeat" and len(episodes.ticks[name]) > LONG_RUN
    table = mean_table(_in_windows(episodes, total) if long_run else episodes, total, by)
    table = table.dropna(subset=name) if name in settings else table
    lines = _lines(table, name if name in settings else None, [one for one in by if one != name])
    ax, x = styled(ax, xlabel=name, ylabel=ylabel), table[name]
    if x.dtype.kind in "iuf" and np.isfinite(x).all():
        _draw_lines(ax, lines, name)
        if long_run:
            ax.set_xscale("symlog", linthresh=1, linscale=0.3)
            ax.set_xlabel("repeat, averaged over widening windows")
        elif name not in GROUPS and x.max() >= LOGARITHMIC * x.min() > 0:
            ax.set_xscale("log")
        elif name in GROUPS or (name not in settings and x.dtype.kind != "f"):
            ax.xaxis.set_major_locator(whole_numbers())
    else:
        _draw_side_by_side(ax, lines, name, pd.Index(x.unique()))
    short_legend(ax)
    return ax


def numeric_settings(episodes: Episodes) -> list[str]:
    """Return the settings that are numbers, and vary between the teachers."""
    ran = episodes.teachers.iloc[episodes.teachers_that_ran()].select_dtypes("number")
    return [str(name) for name, column in ran.items() if column.nunique() > 1]


def _in_windows(episodes: Episodes, total: str) -> Episodes:
    """Average each long run over windows of repeats, each of which stands at its middle."""
    repeats, status = episodes.ticks["repeat"], episodes.totals["status"]
    starts = thinned(len(repeats), _WINDOWS)[:-1]
    order = slice(None) if (repeats[1:] >= repeats[:-1]).all() else repeats.argsort()

    def sums(array: Any, dtype: type) -> Any:
        return np.add.reduceat(array[..., order], starts, -1, dtype)

    counts = sums(status > 0, np.int32)
    totals = {
        "status": np.minimum(counts, 1),
        "truncated": sums(status & Status.TRUNCATED.value != 0, np.int32),
        total: sums(np.where(status > 0, episodes.totals[total], 0), float) / np.maximum(counts, 1),
    }
    middles = sums(repeats, float) / np.diff(starts, append=len(repeats))
    return replace(episodes, ticks=episodes.ticks | {"repeat": middles}, totals=totals)


def _lines(
    table: pd.DataFrame, setting: str | None, others: list[str]
) -> list[tuple[str, pd.DataFrame]]:
    """Return each line's label and rows. Teachers that differ only in `setting` share a line."""
    teachers = (
        table.index if setting is None else [_label(row, setting) for _, row in table.iterrows()]
    )
    keys = [np.asarray(teachers), *(table[other].to_numpy() for other in others)]
    lines = []
    for (teacher, *place), rows in table.groupby(keys, sort=False, dropna=False):
        label = rows["teacher"].iloc[0] if setting is None else teacher
        parts = (f"{other}={value_text(value)}" for other, value in zip(others, place, strict=True))
        lines.append((" ".join([str(label), *parts]), rows))
    return lines


def _label(row: pd.Series, without: str) -> str:
    settings = json.loads(row.get("settings", "{}"))
    others = (f"{key}={value}" for key, value in settings.items() if key != without)
    return " ".join([row.get("kind", ""), *others])


def _draw_lines(ax: Axes, lines: list[tuple[str, pd.DataFrame]], name: str) -> None:
    for index, (label, line) in enumerate(lines):
        line, note = line.sort_values(name), truncation_note(line[TRUNCATED].sum())
        if len(line) <= _MOST_JOINED:
            series(ax, index, label, line[name], line[MEAN], line[LOW], line[HIGH], note)
        else:
            note = "; ".join(filter(None, [note, "too many points for intervals"]))
            dots: dict[str, Any] = {"linestyle": "none", "markersize": 1, "rasterized": True}
            ax.plot(line[name], line[MEAN], label=marked(label, note), **dots, **look(index))


def _draw_side_by_side(
    ax: Axes, lines: list[tuple[str, pd.DataFrame]], name: str, values: pd.Index
) -> None:
    """Draw points that no line joins, as `values` have no order."""
    for index, (label, line) in enumerate(lines):
        x = values.get_indexer(pd.Index(line[name])) + 0.5 * ((index + 0.5) / len(lines) - 0.5)
        label = marked(label, truncation_note(line[TRUNCATED].sum()))
        ax.plot(x, line[MEAN], linestyle="none", markersize=5, label=label, **look(index))
        ax.vlines(x, line[LOW], line[HIGH], color=look(index)["color"])
    places = range(0, len(values), -(-len(values) // _MOST_LABELS))
    texts = [name_text(value_text(values[place])) for place in places]
    crowded = max(map(len, texts)) * len(texts) > _WIDEST_LABELS
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places, texts, fontfamily=families(*texts), **(slant if crowded else {}))
    ax.set_xlim(-0.5, len(values) - 0.5)
    ax.grid(False, axis="x")

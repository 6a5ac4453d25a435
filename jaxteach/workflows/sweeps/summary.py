"""Tables from results: means with honest errors, and paired differences.

Learners and starts are fixed strata, so an error uses the variance over seeds within each. Across
several problem instances, the instance is the unit.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from jaxteach.core.engine.outcome import Status
from jaxteach.errors import InputError
from jaxteach.host.checks import notes, values
from jaxteach.host.intervals import mean_interval
from jaxteach.workflows.sweeps.episodes import Episodes, episodes_of

GROUPS = "instance", "learner", "start", "repeat"
_QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
_COLUMNS = {
    "cost": ("mean_cost", "stderr", "low", "high"),
    "adjusted_cost": ("adjusted_cost", "adjusted_stderr", "adjusted_low", "adjusted_high"),
}

# From a teacher, a place, and their name in a warning, to the figures of a row if it has any.
_Describe = Callable[[int, dict[str, int], str], dict[str, Any] | None]


@notes.once
def summarize(
    results: xr.Dataset, by: str | Sequence[str] = (), *, level: float = 0.95
) -> pd.DataFrame:
    """Return a row for each teacher, or for each teacher and value of the axes in `by`.

    The columns are the mean cost and mean adjusted cost, each with its standard error and
    confidence interval; quantiles of cost; and counts of episodes, steps and plans. `lower_bound`
    marks a mean that includes truncated episodes. An error is NaN with one seed, or an infinite
    mean. A `TeachingWarning` names the teachers whose sample is too small to trust.

    Args:
        results: From `sweep` or `load_results`, whole, selected from, masked or joined.
        by: Any of `"instance"`, `"learner"`, `"start"` and `"repeat"`.
        level: The intervals' coverage.

    Example:
        >>> results = jaxteach.sweep(scenario, [jaxteach.OptimalTeacher()], seeds=100)
        >>> jaxteach.summarize(results, by="start")[["start", "episodes", "adjusted_cost"]].round(3)
           start  episodes  adjusted_cost
        0      0       100          2.703
        1      1       100          1.351
    """
    table = cost_table(episodes_of(results), by, level)
    return table.drop(columns="settings", errors="ignore").reset_index(drop=True)


def cost_table(
    episodes: Episodes,
    by: str | Sequence[str] = (),
    level: float = 0.95,
    costs: Sequence[str] = tuple(_COLUMNS),
) -> pd.DataFrame:
    """Return the rows of `summarize`, indexed by teacher, with the means of `costs` alone."""
    level = values.number("level", level, above=0, below=1)
    kinds = episodes.teachers.get("kind", pd.Series())

    def describe(teacher: int, place: dict[str, int], subject: str) -> dict[str, Any]:
        totals = episodes.of(teacher, place)
        ran = totals["status"] > 0
        count, truncated = int(ran.sum()), _count(totals["status"], Status.TRUNCATED)
        row = {
            "episodes": count,
            "reached": _count(totals["status"], Status.REACHED),
            "truncated": truncated,
            "share_truncated": truncated / count,
            "lower_bound": truncated > 0,
        }
        for name in costs:
            constant = name == "adjusted_cost" and kinds.get(teacher) == "optimal"
            figures = _estimate(totals[name], ran, level, subject, constant)
            row |= zip(_COLUMNS[name], figures, strict=True)
        quantiles = np.quantile(totals["cost"][ran], list(_QUANTILES.values()))
        return row | {
            **dict(zip(_QUANTILES, quantiles, strict=True)),
            "mean_steps": totals["steps"].sum(where=ran) / count,
            **{
                name: int(totals[name].sum(where=ran))
                for name in ("plans", "cut_plans", "empty_sets")
            },
            "not_converged": _count(totals["status"], Status.NOT_CONVERGED),
        }

    return _table(episodes, by, describe)


@notes.once
def paired_differences(
    results: xr.Dataset,
    baseline: str | None = None,
    by: str | Sequence[str] = (),
    *,
    level: float = 0.95,
) -> pd.DataFrame:
    """Return each teacher's cost less the baseline's, episode by episode on the same noise.

    The columns are the mean difference in cost and in adjusted cost, each with its standard error
    and confidence interval, and the number of pairs in which either episode was truncated.
    An episode that only one of the two ran makes no pair.

    Args:
        results: From `sweep` or `load_results`.
        baseline: A teacher's label; by default the first.
        by: As for `summarize`.
        level: The intervals' coverage.

    Example:
        >>> teachers = [jaxteach.OptimalTeacher(), jaxteach.RandomTeacher()]
        >>> table = jaxteach.paired_differences(jaxteach.sweep(scenario, teachers), "optimal")
        >>> table.teacher.tolist(), bool(table.adjusted_low[0] > 0)
        (['random'], True)
    """
    episodes, level = episodes_of(results), values.number("level", level, above=0, below=1)
    labels = {teacher: str(episodes.ticks["teacher"][teacher]) for teacher, _ in episodes.groups()}
    if not labels:
        raise InputError("the results hold no episodes")
    choices = list(labels.values())
    baseline = choices[0] if baseline is None else values.choice("teacher", baseline, choices)
    base = list(labels)[choices.index(baseline)]

    def describe(teacher: int, place: dict[str, int], subject: str) -> dict[str, Any] | None:
        ours, theirs = episodes.of(teacher, place), episodes.of(base, place)
        both = (ours["status"] > 0) & (theirs["status"] > 0)
        if not both.any():
            return None
        status = (ours["status"] | theirs["status"])[both]
        row = {"baseline": baseline, "truncated": _count(status, Status.TRUNCATED)}
        for name, prefix in (("cost", ""), ("adjusted_cost", "adjusted_")):
            with np.errstate(invalid="ignore"):
                gaps = ours[name].astype(float) - theirs[name]
            columns = (prefix + column for column in ("difference", "stderr", "low", "high"))
            figures = _estimate(gaps, both, level, None if teacher == base else subject)
            row |= zip(columns, figures, strict=True)
        return row

    table = _table(episodes, by, describe)
    for teacher in sorted(labels.keys() - set(table.index)):
        notes.add("there is no row for {}: the baseline ran other episodes", repr(labels[teacher]))
    return table.drop(index=base, columns="settings", errors="ignore").reset_index(drop=True)


def _table(episodes: Episodes, by: str | Sequence[str], describe: _Describe) -> pd.DataFrame:
    axes = [values.choice("axis", axis, GROUPS) for axis in ([by] if isinstance(by, str) else by)]
    names, rows, teachers = episodes.teachers.to_dict("records"), [], []
    for teacher, place in episodes.groups(axes):
        subject = repr(names[teacher]["teacher"]) + f" by {' and '.join(axes)}" * bool(axes)
        if figures := describe(teacher, place, subject):
            ticks = {axis: episodes.ticks[axis][at] for axis, at in place.items()}
            rows.append(names[teacher] | ticks | figures)
            teachers.append(teacher)
    return pd.DataFrame(rows, teachers)


def _count(status: NDArray[Any], flag: Status) -> int:
    return int(np.count_nonzero(status & flag.value))


def _estimate(
    sample: NDArray[Any],
    ran: NDArray[np.bool_],
    level: float,
    subject: str | None,
    constant: bool = False,
) -> tuple[float, float, float, float]:
    """Return the mean, its standard error, and Welch's interval."""
    units, drawn = _mean_of_last(sample, ran)  # the episodes of a run are not independent
    if drawn.any(axis=(1, 2, 3)).sum() > 1:
        strata = (part.reshape(1, len(sample), -1) for part in _mean_of_last(units, drawn))
        units, drawn = _mean_of_last(*strata)
    kept = drawn.any(axis=-1)
    return mean_interval(units[kept], level, drawn=drawn[kept], subject=subject, constant=constant)


def _mean_of_last(
    sample: NDArray[Any], ran: NDArray[np.bool_]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the means along the last axis of what ran, and where anything did."""
    counts = ran.sum(axis=-1)
    with np.errstate(invalid="ignore"):
        return sample.sum(axis=-1, dtype=float, where=ran) / counts, counts > 0

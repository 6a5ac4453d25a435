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
from jaxteach.host.checks import values
from jaxteach.host.intervals import mean_interval

_GROUPS = "instance", "learner", "start", "repeat"
_ORDER = "instance", "learner", "start", "seed", "repeat"
_QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}

# The arrays of one teacher and group, `[instance, learner, start, seed, repeat]`, by name.
_Arrays = Callable[..., NDArray[Any]]


def summarize(
    results: xr.Dataset, by: str | Sequence[str] = (), *, level: float = 0.95
) -> pd.DataFrame:
    """Return a row for each teacher, or for each teacher and value of the axes in `by`.

    The columns are the mean cost and mean adjusted cost, each with its standard error and
    confidence interval; quantiles of cost; and counts of episodes, steps and plans. `lower_bound`
    marks a mean that includes truncated episodes. An error is NaN with one seed, or an infinite
    mean.

    Args:
        results: From `sweep` or `load_results`, whole or selected from.
        by: Any of `"instance"`, `"learner"`, `"start"` and `"repeat"`.
        level: The intervals' coverage.

    Example:
        >>> results = jaxteach.sweep(scenario, [jaxteach.OptimalTeacher()], seeds=100)
        >>> jaxteach.summarize(results, by="start")[["start", "episodes", "adjusted_cost"]].round(3)
           start  episodes  adjusted_cost
        0      0       100          2.703
        1      1       100          1.351
    """

    def describe(arrays: _Arrays) -> dict[str, Any]:
        status = arrays("status")
        ran, truncated = status > 0, status & Status.TRUNCATED.value != 0
        plain = ("mean_cost", "stderr", "low", "high")
        adjusted = ("adjusted_cost", "adjusted_stderr", "adjusted_low", "adjusted_high")
        return {
            "episodes": int(ran.sum()),
            "reached": int(np.count_nonzero(status & Status.REACHED.value)),
            "truncated": int(truncated.sum()),
            "share_truncated": truncated.sum() / ran.sum(),
            "lower_bound": bool(truncated.any()),
            **dict(zip(plain, _estimate(arrays("cost"), ran, level), strict=True)),
            **dict(zip(adjusted, _estimate(arrays("adjusted_cost"), ran, level), strict=True)),
            **dict(
                zip(
                    _QUANTILES,
                    np.quantile(arrays("cost")[ran], list(_QUANTILES.values())),
                    strict=True,
                )
            ),
            "mean_steps": arrays("steps").sum() / ran.sum(),
            **{name: int(arrays(name).sum()) for name in ("plans", "cut_plans", "empty_sets")},
            "not_converged": int(np.count_nonzero(status & Status.NOT_CONVERGED.value)),
        }

    return _table(results, by, describe)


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
    labels = [str(label) for label in np.atleast_1d(results["teacher"].values)]
    baseline = labels[0] if baseline is None else values.choice("teacher", baseline, labels)

    def describe(arrays: _Arrays) -> dict[str, Any]:
        status = arrays("status") | arrays("status", labels.index(baseline))
        row = {
            "baseline": baseline,
            "truncated": int(np.count_nonzero(status & Status.TRUNCATED.value)),
        }
        for name, prefix in (("cost", ""), ("adjusted_cost", "adjusted_")):
            with np.errstate(invalid="ignore"):
                gaps = arrays(name).astype(float) - arrays(name, labels.index(baseline))
            columns = (prefix + column for column in ("difference", "stderr", "low", "high"))
            row |= dict(zip(columns, _estimate(gaps, status > 0, level), strict=True))
        return row

    table = _table(results, by, describe)
    return table[table["teacher"] != baseline].reset_index(drop=True)


def _table(
    results: xr.Dataset, by: str | Sequence[str], describe: Callable[[_Arrays], dict[str, Any]]
) -> pd.DataFrame:
    groups = [
        values.choice("axis", axis, _GROUPS) for axis in ([by] if isinstance(by, str) else by)
    ]
    whole = results.expand_dims([axis for axis in ("teacher", *_ORDER) if axis not in results.dims])
    labelled = [
        name
        for name, coord in results.coords.items()
        if "teacher" in results.dims and coord.dims == ("teacher",)
    ]
    rows = []
    for teacher, *cell in np.ndindex(*(whole.sizes[axis] for axis in ("teacher", *groups))):
        place = dict(zip(groups, cell, strict=True))
        window = tuple(
            slice(place[axis], place[axis] + 1) if axis in place else slice(None) for axis in _ORDER
        )

        def arrays(name: str, teacher: int = teacher, window: Any = window) -> NDArray[Any]:
            return np.asarray(
                whole[name].variable.transpose("teacher", *_ORDER).values[teacher][window]
            )

        if arrays("status").any():
            names = {
                name: whole[name].values.item(teacher)
                for name in ("teacher", *labelled)
                if name != "settings"
            }
            rows.append(
                names
                | {axis: whole[axis].values[at] for axis, at in place.items()}
                | describe(arrays)
            )
    return pd.DataFrame(rows)


def _estimate(
    sample: NDArray[Any], ran: NDArray[np.bool_], level: float
) -> tuple[float, float, float, float]:
    """Return the mean, its standard error, and Student's interval."""
    level = values.number("level", level, above=0, below=1)
    # One array for each instance, [strata, seeds]. The episodes of a run are not independent.
    instances = [
        part[mask[..., 0, 0]].mean(axis=-1, dtype=float)
        for part, mask in zip(sample, ran, strict=True)
        if mask.any()
    ]
    with np.errstate(invalid="ignore"):
        units = (
            instances[0] if len(instances) == 1 else np.array([[part.mean() for part in instances]])
        )
    return mean_interval(units, level)

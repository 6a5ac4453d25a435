"""What `apprentice` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import pandas as pd
import xarray as xr

from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.intervals import mean_interval
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.workflows.apprenticeship.methods.loop import Ending, SeedResult

_ALERTS = {
    Ending.CAPPED: "reached the cap without a good enough policy; raise the cap, or alpha",
    Ending.SINGULAR: "stopped at a singular regression; lower kappa, or vary the demonstrations",
    Ending.DIVERGED: "had a trial in which the plant diverged; it was ended there, as a crash",
}


@dataclass(frozen=True, eq=False)
class Apprenticeship:
    """The runs of each method.

    Attributes:
        runs: On `algorithm` and `seed`: `iterations`, `within_alpha`, and the flags `converged`,
            `capped`, `singular` and `diverged`. On `iteration` too: the plan's true `utility`,
            the one that its model `promised`, the one that its trials `measured`, and the method's
            own `trials` and `crashes` so far. A run that has ended repeats its last figures.
        demonstrator_utility: Exact on a discrete system, and the mean of any recorded trials.

    Example:
        >>> study = jaxteach.apprentice(jaxteach.builtin_system("cliff"), methods="apprentice")
        >>> study.runs.utility.dims, study.policy(seed=3).shape
        (('algorithm', 'seed', 'iteration'), (20, 25))
    """

    runs: xr.Dataset
    demonstrator_utility: float
    _policies: dict[str, Any]

    def summary(self) -> pd.DataFrame:
        """Return a row for each method: means over seeds with standard errors, and counts."""
        rows = []
        for method in self.runs["algorithm"].values.tolist():
            last = self.runs.sel(algorithm=method).isel(iteration=-1)
            row: dict[str, Any] = {"method": method, "seeds": last.sizes["seed"]}
            for name in ("utility", "within_alpha", "iterations", "trials", "crashes"):
                row[name], row[f"{name}_stderr"], _, _ = mean_interval(last[name].values[None])
            rows.append(row | {name: int(last[name].sum()) for name in map(_name, Ending)})
        return pd.DataFrame(rows)

    def policy(self, method: str = "apprentice", seed: int = 0) -> Any:
        """Return a run's last policy: actions, `[H, S]`, or a function like a demonstrator."""
        policies = self._policies[values.choice("method", method, self._policies)]
        seed = values.whole("seed", seed, most=self.runs.sizes["seed"] - 1)
        return jax.tree.map(lambda leaf: leaf[seed], policies)


def gather(
    runs: dict[str, SeedResult], shown: float, target: float, alpha: float, watch: Stopwatch
) -> Apprenticeship:
    """Label the methods' runs."""
    length = max(int(run.iterations.max()) for run in runs.values())

    def dataset(run: SeedResult) -> xr.Dataset:
        places = np.minimum(np.arange(length), run.history.utility.shape[1] - 1)
        history = {name: rows[:, places] for name, rows in vars(run.history).items()}
        if not all(np.isfinite(rows).all() for rows in history.values()):
            raise InputError("a trial's return is not finite: the reward must be, in every state")
        totals = {_name(flag): run.status & flag.value != 0 for flag in Ending} | {
            "iterations": run.iterations,
            "within_alpha": history["utility"][:, -1] >= target - alpha,
        }
        return xr.Dataset(
            {name: (("seed", "iteration"), rows) for name, rows in history.items()}
            | {name: ("seed", column) for name, column in totals.items()},
            {"seed": np.arange(len(run.status)), "iteration": np.arange(1, length + 1)},
        )

    # Not "method", which xarray's `sel` keeps for itself.
    whole = xr.concat(
        [dataset(run) for run in runs.values()], pd.Index(list(runs), name="algorithm")
    )
    whole.attrs = {"alpha": alpha, "target": target}
    whole.attrs |= {"seconds_compile": watch.compile, "seconds_run": watch.run}
    return Apprenticeship(whole, shown, {name: run.policy for name, run in runs.items()})


def alerts(runs: xr.Dataset) -> Iterator[str]:
    """Say what went wrong, and in how many seeds."""
    for flag, words in _ALERTS.items():
        counts = runs[_name(flag)].sum("seed")
        for method, count in zip(runs["algorithm"].values, counts.values, strict=True):
            if count:
                yield f"{method}: {count:,} of {runs.sizes['seed']:,} seeds {words}"


def _name(flag: Ending) -> str:
    return str(flag.name).lower()

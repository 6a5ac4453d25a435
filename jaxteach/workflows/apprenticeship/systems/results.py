"""What `apprentice` returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import pandas as pd
import xarray as xr

from jaxteach.core.numerics.brief import call_text
from jaxteach.core.numerics.pytree import take
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.intervals import mean_interval
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.workflows.apprenticeship.methods.dynamics import Ending
from jaxteach.workflows.apprenticeship.methods.loop import SeedResult
from jaxteach.workflows.apprenticeship.systems.models import LinearModel, TableModel, model_maker
from jaxteach.workflows.apprenticeship.systems.system import System, demonstration_count
from jaxteach.workflows.apprenticeship.systems.trials import trial_table

_ALERTS = {
    Ending.CAPPED: "reached the cap without a good enough policy; raise the cap, or alpha",
    Ending.SINGULAR: "stopped at a singular regression; kappa is too high for the state's scale, "
    "so lower it or leave it out, or vary the demonstrations",
    Ending.DIVERGED: "had a trial in which the plant diverged; it was ended there, as a crash",
    Ending.UNDEFINED_STEP: "had such a trial because a feature or an input, or what step gave, "
    "was not finite",
    Ending.UNDEFINED_FEATURE: "met a step at which features gave a number that is not finite; no "
    "fit uses such a step",
    Ending.UNDEFINED_GRADIENT: "met a gradient that is not finite, from the reward, the input's "
    "cost or a feature (a norm at 0, say), and planned without it, which is less exact",
    Ending.FLAT_GRADIENT: "met a gradient of zero, since the reward is flat or the inputs had no "
    "effect in the data, and planned without it, which is less exact",
}
_COUNTED = Ending.CONVERGED, Ending.CAPPED, Ending.SINGULAR, Ending.DIVERGED


@dataclass(frozen=True, eq=False)
class Apprenticeship:
    """The runs of each method.

    Attributes:
        runs: On `algorithm` and `seed`: `iterations`, `within_alpha`, and the flags `converged`,
            `capped`, `singular`, `diverged`, `undefined_step`, `undefined_feature`,
            `undefined_gradient` and `flat_gradient`. On `iteration` too: the plan's true `utility`,
            the one that its model `promised`, the one that its trials `measured`, the method's own
            `trials` and `crashes` so far, and for a system from `make_function_system` the model's
            `misfit`. A run that has ended repeats its last figures. Its `attrs` hold the `alpha`
            that was used.
        demonstrator_utility: Exact on a discrete system, and the mean of any recorded trials.

    Example:
        >>> study = jaxteach.apprentice(jaxteach.builtin_system("cliff"), methods="apprentice")
        >>> study.runs.utility.dims, study.policy(seed=3).shape
        (('algorithm', 'seed', 'iteration'), (20, 25))
        >>> study.model(seed=3).transitions.shape, study.trials(seed=3).states.dims
        ((25, 4, 25), ('trial', 'time'))
    """

    runs: xr.Dataset
    demonstrator_utility: float
    _results: dict[str, SeedResult]
    _demonstrations: int
    _model: Callable[[Any], LinearModel | TableModel]

    def __repr__(self) -> str:
        shown = {
            "methods": self.runs["algorithm"].values.tolist(),
            "seeds": self.runs.sizes["seed"],
            "demonstrator_utility": self.demonstrator_utility,
        }
        return call_text("Apprenticeship", shown)

    def summary(self) -> pd.DataFrame:
        """Return a row for each method: means over seeds with standard errors, and counts."""
        rows = []
        for method in self.runs["algorithm"].values.tolist():
            last = self.runs.sel(algorithm=method).isel(iteration=-1)
            row: dict[str, Any] = {"method": method, "seeds": last.sizes["seed"]}
            for name in ("utility", "within_alpha", "iterations", "trials", "crashes"):
                row[name], row[f"{name}_stderr"], _, _ = mean_interval(last[name].values[None])
            row |= {name: int(last[name].sum()) for name in map(_name, _COUNTED)}
            for name in ("promised", "misfit") if "misfit" in last else ():
                row[name], row[f"{name}_stderr"], _, _ = mean_interval(last[name].values[None])
            rows.append(row)
        return pd.DataFrame(rows)

    def policy(self, method: str = "apprentice", seed: int = 0) -> Any:
        """Return a run's last policy: actions, `[H, S]`, or a function like a demonstrator."""
        return self._run(method, seed).policy

    def model(self, method: str = "apprentice", seed: int = 0) -> LinearModel | TableModel:
        """Return the model behind a run's last policy, fitted to all earlier iterations' trials.

        It is a `LinearModel` of a continuous system, and a `TableModel` of a discrete one.
        """
        return self._model(self._run(method, seed).model)

    def trials(self, method: str = "apprentice", seed: int = 0) -> xr.Dataset:
        """Return a run's trials in order, from the demonstrations on.

        Each `trial` has an `iteration`, which is 0 for a demonstration, and a `pilot`, and says
        whether it `crashed`. Its `states` and `rewards` lie on `time`, from 0 to H, and its
        `actions` on `step`, from 0 to H − 1. A step is not `valid` if it diverged, or came after
        the end of a continuous trial.
        """
        run = self._run(method, seed)
        if run.log is None:
            raise InputError("this study kept no trials; run it with keep_trials=True")
        return trial_table(
            method, run.log, self._demonstrations * (method == "apprentice"), run.history.trials
        )

    def _run(self, method: str, seed: int) -> SeedResult:
        runs = self._results[values.choice("method", method, self._results)]
        seed = values.whole("seed", seed, most=self.runs.sizes["seed"] - 1)
        return take(runs, seed)


def gather(
    runs: dict[str, SeedResult],
    system: System,
    shown: float,
    target: float,
    alpha: float,
    watch: Stopwatch,
) -> Apprenticeship:
    """Label the methods' runs."""
    count = demonstration_count(system)
    runs = {name: _trimmed(run, count) for name, run in runs.items()}
    length = max(int(run.iterations.max()) for run in runs.values())

    def dataset(run: SeedResult) -> xr.Dataset:
        places = np.minimum(np.arange(length), run.history.utility.shape[1] - 1)
        figures = {name: rows for name, rows in vars(run.history).items() if rows is not None}
        history = {name: rows[:, places] for name, rows in figures.items()}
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
    return Apprenticeship(whole, shown, runs, count, model_maker(system.dynamics))


def alerts(runs: xr.Dataset, notes: list[str]) -> Iterator[str]:
    """Say for each method what went wrong and in how many seeds, after `notes` on the causes."""
    for method in runs["algorithm"].values:
        said = notes + [
            f"{count:,} of {runs.sizes['seed']:,} seeds {words}"
            for flag, words in _ALERTS.items()
            if (count := int(runs[_name(flag)].sel(algorithm=method).sum()))
        ]
        said += _misfit_notes(runs.sel(algorithm=method).isel(iteration=-1))
        if said:
            yield f"{method}: {'. Also, '.join(said)}"


def _misfit_notes(last: xr.Dataset) -> Iterator[str]:
    if "misfit" in last and last["capped"].any():
        medians = last[["promised", "utility", "misfit"]].isel(seed=last["capped"].values).median()
        yield (
            f"the capped seeds' models promise {medians['promised']:.4g} where the truth gives "
            f"{medians['utility']:.4g}, with a misfit of {medians['misfit']:.2g} (medians); if the "
            "features cannot express step, no cap need be enough"
        )


def _trimmed(run: SeedResult, demonstrations: int) -> SeedResult:
    """Let go of the room for trials that no seed reached."""
    used = demonstrations + run.history.trials[:, -1].max()
    return run.replace(log=jax.tree.map(lambda rows: rows[:, :used].copy(), run.log))


def _name(flag: Ending) -> str:
    return str(flag.name).lower()

"""`limit`: the least that teaching can cost when the learner is not known."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import fmean
from typing import Any

from jaxteach.errors import InputError
from jaxteach.host.checks import notes, values
from jaxteach.host.files.text import PathLike
from jaxteach.host.runtime.progress import Progress, report, shown
from jaxteach.host.scenarios.scenario import Scenario, require_scenario
from jaxteach.workflows.limits.budget import Budget
from jaxteach.workflows.limits.population import Population
from jaxteach.workflows.limits.search import least_excess
from jaxteach.workflows.sweeps.lazy_scenarios import as_sequence


@dataclass(frozen=True)
class Limit:
    """Mean costs of a first episode, over a scenario's learners and starts.

    Attributes:
        optimal_cost: That of a teacher who knows the learner.
        lower_bound: No teacher who does not know it can pay less. If it is `inf`, none can be
            sure to bring every learner to the goal.
        converged: Whether the search ended because refining had ceased to pay. Otherwise it ran
            out of time or memory, and the bound holds but may be loose.

    Example:
        >>> jaxteach.limit(scenario)
        Limit(optimal_cost=2.02703, lower_bound=2.02703, converged=True)
    """

    optimal_cost: float
    lower_bound: float
    converged: bool

    def __repr__(self) -> str:
        costs = f"optimal_cost={self.optimal_cost:.6g}, lower_bound={self.lower_bound:.6g}"
        return f"Limit({costs}, converged={self.converged})"


@notes.once
def limit(
    scenarios: Scenario | Iterable[Scenario] | Mapping[str, Scenario] | PathLike,
    *,
    seconds: float = 60,
    progress: Progress = False,
) -> Limit:
    """Prove a lower bound on the mean cost of any teacher who does not know its learner.

    The teacher may know all else: the scenario's learners, their shares and the start. The bound is
    for a first episode that runs to the goal, and for the mean over learners, not for each one.

    Args:
        scenarios: One, several, or the path of an experiment file. Several give the mean over
            them, and share the time.
        seconds: The most time to take. The bound tightens with it, and holds however short it is.
            Each learner is solved exactly first, even if that takes longer.
        progress: Whether to show a bar, or a function to call with the work done and its total.

    Example:
        >>> found = jaxteach.limit(scenario.replace(learner=[[1, 0], [0, 1]]))
        >>> round(found.optimal_cost, 2), round(found.lower_bound, 2)
        (1.67, 2.26)
    """
    began, seconds = time.monotonic(), values.number("seconds", seconds, least=0)

    def report_time() -> None:
        report("seconds of refining", int(min(time.monotonic() - began, seconds)), ceil(seconds))

    with shown(progress):
        instances, found = _instances(scenarios), list[Limit]()
        for scenario in instances:
            require_scenario(scenario)
            if scenario.problem.horizon is not None:
                notes.add("the problem's horizon is for `solve`; the bound is for whole episodes")
            population, now = Population.of(scenario), time.monotonic()
            share = max(began + seconds - now, 0) / (len(instances) - len(found))
            found.append(bound(population, Budget(now + share, report=report_time)))
    return Limit(
        optimal_cost=fmean(one.optimal_cost for one in found),
        lower_bound=fmean(one.lower_bound for one in found),
        converged=all(one.converged for one in found),
    )


def bound(population: Population, budget: Budget) -> Limit:
    """Return one instance's limit."""
    excess, converged = least_excess(population, budget)
    return Limit(population.optimal_cost, population.optimal_cost + excess, converged)


def _instances(given: Any) -> Sequence[Any]:
    if isinstance(given, str | os.PathLike):
        # It imports xarray, which a scenario in hand does not need.
        from jaxteach.workflows.sweeps.experiment_file import load_experiment

        experiment = load_experiment(given)
        if experiment.run.repeats > 1:
            notes.add(
                f"the bound is for a first episode. With repeats = {experiment.run.repeats}, a "
                "teacher learns from one episode to the next, and its mean cost can be lower"
            )
        return experiment.scenarios
    instances = as_sequence(given)
    if not instances:
        raise InputError("there is no scenario to bound")
    return instances

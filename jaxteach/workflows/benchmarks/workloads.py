"""The workloads by name. Each takes the number of timed runs and a multiplier on its seeds."""

from collections.abc import Callable
from functools import partial
from typing import Any

from jaxteach.core.teachers.information_directed import InformationDirectedTeacher
from jaxteach.host.catalog.builders.adaptive import styles
from jaxteach.host.catalog.builders.regression import regression
from jaxteach.host.scenarios.scenario import Scenario
from jaxteach.workflows.apprenticeship.systems.catalog import cliff
from jaxteach.workflows.benchmarks import problems
from jaxteach.workflows.benchmarks.timing import (
    Figures,
    time_apprentice,
    time_backups,
    time_lesson,
    time_solving,
    time_sweep,
)


def teach(
    build: Callable[[], Scenario], seeds: int, runs: int, scale: int, **settings: Any
) -> Figures:
    """Time Algorithm 1."""
    scenario = build()
    return time_sweep(scenario, problems.algorithm_1(scenario, **settings), seeds * scale, runs)


WORKLOADS: dict[str, Callable[[int, int], Figures]] = {
    "paper": partial(teach, regression, 50),
    "paper-cut": partial(teach, regression, 50, radius_scale=0.01),
    "eight-components": partial(teach, problems.many_components, 50),
    "eight-components-cut": partial(teach, problems.many_components, 2, radius_scale=0.01),
    "sparse-states": partial(teach, problems.many_states, 50),
    "sparse-states-cut": partial(teach, problems.many_states, 2, radius_scale=0.01),
    "styles": lambda runs, scale: time_sweep(
        styles(), InformationDirectedTeacher(), 5000 * scale, runs
    ),
    "cliff": lambda runs, scale: time_apprentice(cliff(), 1000 * scale, runs),
    "lesson-step": lambda runs, _: time_lesson(styles(levels=500).problem, 100 * runs),
    "dense-solves": lambda runs, _: time_solving(problems.dense_batch(1000), runs)[0],
    "sparse-solve": lambda runs, _: time_solving(problems.sparse_problem(), runs)[0],
    "backups": lambda runs, _: time_backups(regression().problem, runs),
}

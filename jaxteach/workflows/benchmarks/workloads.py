"""The workloads by name, each with what its result must agree with."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from jaxteach.core.numerics.pytree import take
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.information_directed import InformationDirectedTeacher
from jaxteach.core.teachers.optimistic import OptimisticTeacher
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.host.catalog.builders.adaptive import drill, styles
from jaxteach.host.catalog.builders.regression import regression
from jaxteach.host.exact.solve import solve
from jaxteach.host.scenarios.scenario import Scenario
from jaxteach.workflows.apprenticeship.systems.catalog import cliff
from jaxteach.workflows.benchmarks import problems
from jaxteach.workflows.benchmarks.timing import (
    TOLERANCE,
    Figures,
    time_apprentice,
    time_backups,
    time_lesson,
    time_solving,
    time_sweep,
)

_GROWTH = 4
# The device is full once two growths in a row each add less throughput than this.
_LEAST_GAIN = 1.1
_MOST_EPISODES = 2 * 10**7


class Effort(NamedTuple):
    """The timed `runs` at each size, a `scale` on the first, and the longest run to grow to."""

    runs: int = 3
    scale: int = 1
    seconds: float = 5.0


@dataclass(frozen=True)
class Sweep:
    """A sweep that starts from `seeds`, and has a `reference` adjusted cost and standard error.

    `method` is a teacher, or the `radius_scale` of Algorithm 1.
    """

    scenario: Callable[[], Scenario]
    method: Teacher | float
    seeds: int
    reference: tuple[float, float]
    grows: bool = True

    def teacher(self, scenario: Scenario) -> Teacher:
        """Return the teacher to time."""
        if isinstance(self.method, Teacher):
            return self.method
        return problems.algorithm_1(scenario, radius_scale=self.method)

    def __call__(self, effort: Effort) -> Figures:
        """Grow the seeds until the device is full. Return the fastest size, and all `sizes`."""
        scenario = self.scenario()
        teacher, seeds = self.teacher(scenario), self.seeds * (effort.scale if self.grows else 1)
        sizes = [time_sweep(scenario, teacher, seeds, effort.runs)]
        while self.grows and not (limit := _limit(sizes, effort)):
            seeds *= _GROWTH
            sizes.append(time_sweep(scenario, teacher, seeds, effort.runs))
        return max(sizes, key=lambda size: size["episodes_a_second"]) | {
            "compile_seconds": sizes[0]["compile_seconds"],
            "reference_cost": self.reference[0],
            "agrees": all(map(self._agrees, sizes)),
            "stopped_by": limit if self.grows else None,
            "sizes": sizes,
        }

    def _agrees(self, size: Figures) -> bool:
        # A single episode has no standard error of its own.
        error = math.hypot(np.nan_to_num(size["adjusted_stderr"]), self.reference[1])
        close = (
            abs(size["adjusted_cost"] - self.reference[0]) <= 5 * error + 1e-3 * self.reference[0]
        )
        return bool(close and not size["truncated"] and not size["not_converged"])


def _limit(sizes: list[Figures], effort: Effort) -> str | None:
    rates, last = [size["episodes_a_second"] for size in sizes[-3:]], sizes[-1]
    if len(rates) == 3 and max(rates[1] / rates[0], rates[2] / rates[1]) < _LEAST_GAIN:
        return "device"
    if last["seconds"] * _GROWTH > effort.seconds:
        return "seconds"
    return "episodes" if last["episodes"] * _GROWTH > _MOST_EPISODES else None


def _solving(build: Callable[[], Problem], effort: Effort) -> Figures:
    """The first problem's values are held to those of the float64 solver."""
    problem = build()
    figures, values = time_solving(problem, effort.runs)
    if values.ndim == 2:
        problem, values = take((problem, values), 0)
    return figures | {"agrees": bool(np.abs(values - solve(problem).values).max() <= TOLERANCE)}


# The references are from larger float64 runs on a CPU, with root_seed = 1. That of the long episode
# includes the spread of one episode.
WORKLOADS: dict[str, Callable[[Effort], Figures]] = {
    "paper": Sweep(regression, 1.0, 50, (29.048, 0.001)),
    "paper-cut": Sweep(regression, 0.01, 50, (32.5, 0.08)),
    "eight-components": Sweep(problems.many_components, 1.0, 50, (29.13, 0.04)),
    "eight-components-cut": Sweep(problems.many_components, 0.01, 2, (29.32, 0.16)),
    "random-all-cut": Sweep(problems.random_components, 0.001, 1, (33.0, 0.5)),
    "sparse-states": Sweep(problems.many_states, 1.0, 50, (11.435, 0.007)),
    "sparse-states-cut": Sweep(problems.many_states, 0.01, 2, (11.17, 0.03)),
    "styles": Sweep(styles, InformationDirectedTeacher(), 5000, (28.977, 0.008)),
    "styles-likelihood": Sweep(
        styles, OptimisticTeacher(confidence="likelihood"), 500, (33.207, 0.013)
    ),
    "drill": Sweep(drill, InformationDirectedTeacher(), 2000, (39.808, 0.017)),
    "long-episode": Sweep(problems.slow_learner, 1.0, 1, (125_000, 4000), grows=False),
    "cliff": lambda effort: time_apprentice(cliff(), 1000 * effort.scale, effort.runs),
    "lesson-step": lambda effort: time_lesson(styles(levels=500).problem, 100 * effort.runs),
    "dense-solves": partial(_solving, partial(problems.dense_batch, 1000)),
    "sparse-solve": partial(_solving, problems.sparse_problem),
    "backups": lambda effort: time_backups(regression().problem, effort.runs),
}

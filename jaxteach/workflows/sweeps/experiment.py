"""An experiment: teachers × problem instances × learners × starts × seeds, checked and labelled."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from jaxteach.core.engine.streams import MAX_STEPS
from jaxteach.core.numerics.pytree import mapped_fields
from jaxteach.core.problem.pomdp import Pomdp
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.protocol import Teacher, is_built_in, kind_of
from jaxteach.errors import InputError, located
from jaxteach.host.checks import values
from jaxteach.host.scenarios.task import AnyScenario
from jaxteach.host.setup import configure, options
from jaxteach.workflows.sweeps.fingerprints import plain
from jaxteach.workflows.sweeps.labels import TeacherSpec, labelled
from jaxteach.workflows.sweeps.lazy_scenarios import as_sequence
from jaxteach.workflows.sweeps.outline import Outline
from jaxteach.workflows.sweeps.room import Room

MOST_REPEATS = 10**6


@dataclass(frozen=True)
class RunOptions:
    """How episodes are run. See `sweep` for each field."""

    seeds: int = 50
    max_steps: int = 10_000
    repeats: int = 1
    root_seed: int = 0
    dtype: str = "float32"
    trajectories: bool = False

    @classmethod
    def checked(cls, **given: Any) -> "RunOptions":
        """Return these settings, or say what is wrong with them."""
        run = cls(**given)
        return cls(
            seeds=values.whole("seeds", run.seeds, least=1),
            max_steps=values.whole("max_steps", run.max_steps, least=1, most=MAX_STEPS),
            repeats=values.whole("repeats", run.repeats, least=1, most=MOST_REPEATS),
            root_seed=values.whole("root_seed", run.root_seed),
            dtype=values.float_type(run.dtype),
            trajectories=values.flag("trajectories", run.trajectories),
        )


@dataclass(frozen=True)
class LabelledTeacher:
    """One setting of one teacher, configured for each instance."""

    label: str
    kind: str
    settings: dict[str, Any]
    given: Teacher
    teachers: tuple[Teacher, ...]

    def described(self, instance: int) -> dict[str, Any]:
        """Return its kind and options. A teacher inside stands as given; a `Stamp` has the rest."""
        held = mapped_fields(lambda inner: inner, self.given, Teacher)
        return {"kind": self.kind, "options": plain(options(self.teachers[instance]) | held)}


@dataclass(frozen=True)
class Experiment:
    """Everything that decides a sweep's results, and the text of its file if it has one.

    Reading one of `scenarios` may build it anew, so prefer its outline. They may have `names`.
    """

    scenarios: Sequence[AnyScenario]
    outlines: tuple[Outline, ...]
    rows: tuple[LabelledTeacher, ...]
    run: RunOptions
    source: str | None = None
    names: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        scenarios: AnyScenario | Iterable[AnyScenario] | Mapping[str, AnyScenario],
        specs: Sequence[TeacherSpec],
        run: RunOptions,
        source: str | None = None,
    ) -> "Experiment":
        """Check each teacher against each scenario, and label it."""
        names = tuple(map(str, scenarios)) if isinstance(scenarios, Mapping) else ()
        scenarios = as_sequence(scenarios)
        if not scenarios or not specs:
            raise InputError(f"there is no {'teacher' if scenarios else 'scenario'} to run")
        given, steps = [spec.teacher for spec in specs], run.max_steps * run.trajectories
        room = Room(given, len(scenarios), run.seeds * run.repeats, steps)
        outlines, configured = [], []
        for scenario in scenarios:
            _check_scenario(scenario, run)
            room.admit_scenario(scenario)
            room.admit_teachers(teachers := list(_configured(specs, scenario)))
            configured.append(teachers)
            outlines.append(Outline.of(scenario, teachers, run.dtype))
        rows = (
            LabelledTeacher(label, kind_of(spec.teacher), own, spec.teacher, tuple(teachers))
            for spec, (label, own), *teachers in zip(
                specs, labelled(specs), *configured, strict=True
            )
        )
        return cls(scenarios, tuple(outlines), tuple(rows), run, source, names)

    def has_own_code(self, row: int, instance: int) -> bool:
        """Return whether these episodes run a user's code, which the configuration cannot show."""
        return self.outlines[instance].own_code or not is_built_in(
            self.rows[row].teachers[instance]
        )

    def configuration(self) -> dict[str, Any]:
        """Describe the experiment as JSON. A large array stands as its digest."""
        return {
            "instances": [
                outline.description
                | {
                    "starts": list(outline.starts),
                    "teachers": [row.described(instance) for row in self.rows],
                }
                for instance, outline in enumerate(self.outlines)
            ],
            "run": asdict(self.run),
        }


def _configured(specs: Sequence[TeacherSpec], scenario: AnyScenario) -> Iterator[Teacher]:
    for number, spec in enumerate(specs):
        with located(spec.place or f"teacher {number + 1}"):
            teacher = configure(spec.teacher, scenario)
        yield teacher


def _check_scenario(scenario: AnyScenario, run: RunOptions) -> None:
    problem, limits = scenario.problem, np.finfo(run.dtype)
    if not isinstance(problem, Problem | Pomdp):
        return
    rounds_to_one = problem.discount < 1 and np.asarray(problem.discount, run.dtype) == 1
    paid = np.asarray(problem.cost)[np.asarray(problem.cost) > 0]
    # The regression squares the values.
    out_of_range = (
        paid.size and not float(limits.tiny) ** 0.4 < paid.max() < float(limits.max) ** 0.3
    )
    if rounds_to_one or out_of_range:
        cause = f"the discount {problem.discount}" if rounds_to_one else f"a cost of {paid.max():g}"
        raise InputError(f'{cause} is beyond {run.dtype}; rescale it, or set dtype = "float64"')

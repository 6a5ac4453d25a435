"""Checks on teachers' settings."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.belief import BayesianTeacher
from jaxteach.core.teachers.protocol import Teacher, WhiteBoxTeacher
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.runtime.machine import require_memory
from jaxteach.host.scenarios.learner import point_of
from jaxteach.host.scenarios.scenario import Scenario

_RULES: dict[str, Callable[[str, Any], Any]] = {
    "delta0": partial(values.number, least=0),
    "lam": partial(values.number, least=1, most=1e12),
    "delta": partial(values.number, above=0, below=1),
    "value_bound": partial(values.number, above=0, most=1e15),
    "radius_scale": partial(values.number, least=0),
    "planner": partial(values.choice, options=("fast", "paper")),
    "inner": partial(values.choice, options=("exact", "projection")),
    "num_particles": partial(values.whole, least=1, most=10**6),
    "weights": values.finite,
    "share_plans": values.flag,
}

_CHECKED = {*_RULES, "theta0", "particles", "rule"}

# The options whose value is itself an array, with its number of axes.
ARRAY_OPTIONS = {"theta0": 1, "particles": 2, "weights": 1}


def options(teacher: Teacher | type[Teacher]) -> dict[str, Any]:
    """Return a teacher's settings, or a class's defaults, without the truth that is filled in."""
    kind = teacher if isinstance(teacher, type) else type(teacher)
    hidden = ("learner", "solution") if issubclass(kind, WhiteBoxTeacher | BayesianTeacher) else ()
    fields = dataclasses.fields(kind)
    return {
        field.name: getattr(teacher, field.name, None)
        for field in fields
        if field.name not in hidden
    }


def kind_of(teacher: Teacher) -> str:
    """Return a teacher's name in tables."""
    return vars(type(teacher)).get("kind") or type(teacher).__name__


def with_prior(teacher: Teacher, scenario: Scenario) -> Teacher:
    """Give `teacher` the scenario's prior where it has none."""
    if not isinstance(teacher, Teacher):
        hint = "; call the class to make one" if isinstance(teacher, type) else ""
        raise InputError(f"{values.shown(teacher)} is not a Teacher{hint}")
    settings = options(teacher)
    names = [name for name in ("theta0", "delta0", "particles", "weights") if name in settings]
    absent = [name for name in names if settings[name] is None]
    prior = {"theta0": scenario.theta0, "delta0": scenario.delta0}
    if scenario.pure_types and isinstance(teacher, BayesianTeacher) and absent[-3:] == names[1:]:
        shares = (
            scenario.theta0
            if "theta0" in absent
            else point_of(scenario.problem, "theta0", settings["theta0"])
        )
        prior |= {"particles": np.eye(scenario.problem.num_components), "weights": shares}
    return teacher.replace(**{name: prior.get(name) for name in absent})


def configure(teacher: Teacher, scenario: Scenario) -> Teacher:
    """Give `teacher` the scenario's prior, check built-in settings, and draw any particles."""
    teacher = with_prior(teacher, scenario)
    settings = options(teacher)
    ours = {name for base in type(teacher).__mro__ if _built_in(base) for name in options(base)}
    for name, value in settings.items():
        if name in ours & _CHECKED and (value is not None or name == "rule"):
            settings[name] = _checked(scenario, name, value)
    teacher = teacher.replace(**settings)
    return (
        _with_particles(teacher, scenario.problem)
        if isinstance(teacher, BayesianTeacher)
        else teacher
    )


def _with_particles(teacher: BayesianTeacher, problem: Problem) -> Teacher:
    particles: Any = teacher.particles
    count = teacher.num_particles if particles is None else len(particles)
    if teacher.weights is not None:
        weights = np.asarray(teacher.weights)
        if (
            particles is None
            or weights.shape != (count,)
            or weights.min() < 0
            or weights.max() == 0
        ):
            raise InputError(
                "weights needs one number for each of the particles given, none "
                "negative and not all 0"
            )
    require_memory(24 * count * problem.cost.size, f"the plans of {count:,} particles", "use fewer")
    return teacher.with_particles(problem)


def _built_in(base: type) -> bool:
    return issubclass(base, Teacher) and base.__module__.startswith("jaxteach.")


def _checked(scenario: Scenario, name: str, value: Any) -> Any:
    if name == "theta0":
        return point_of(scenario.problem, name, value)
    if name == "particles":
        if (rows := values.finite(name, value)).ndim != 2 or not len(rows):
            raise InputError(
                "particles must have a row for each particle; to draw some, give num_particles"
            )
        return np.stack(
            [point_of(scenario.problem, f"particles[{k}]", row) for k, row in enumerate(rows)]
        )
    if name == "rule":
        if not scenario.rules:
            raise InputError(
                "this problem has no classical rule; version-space, gradient, skills and memory do"
            )
        first = next(iter(scenario.rules))
        return scenario.rules[
            values.choice("rule", first if value is None else value, scenario.rules)
        ]
    return _RULES[name](name, value)

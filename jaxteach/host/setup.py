"""From a teacher as a user gives it to one that can run: defaults, checks, then solutions."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from jaxteach.core.engine.contract import require_able, require_arrays
from jaxteach.core.engine.driver import Driver
from jaxteach.core.engine.rehearsal import rehearse
from jaxteach.core.learners.protocol import LearnerProcess
from jaxteach.core.numerics.pytree import cast, field_values, map_parts, parts
from jaxteach.core.problem.problem import Problem
from jaxteach.core.problem.task import Task
from jaxteach.core.teachers.protocol import Teacher, kind_of, writes
from jaxteach.core.teachers.services import Context
from jaxteach.core.teachers.settings import ADDED, SOLVED, Check
from jaxteach.errors import ConvergenceError, InputError, TeachingWarning
from jaxteach.host.checks import values
from jaxteach.host.scenarios.cards import assumed_weights
from jaxteach.host.scenarios.learner import point_of
from jaxteach.host.scenarios.scenario import Scenario
from jaxteach.host.scenarios.task import AnyScenario


def options(teacher: Any) -> dict[str, Any]:
    """Return a teacher's settings, or a class's defaults."""

    def is_setting(name: str, value: Any) -> bool:
        marks, unset = _marks(teacher, name), value is None and not isinstance(teacher, type)
        return SOLVED not in marks and not (ADDED in marks and unset)

    return {name: value for name, value in field_values(teacher).items() if is_setting(name, value)}


def check_of(teacher: Teacher | type[Teacher], name: str) -> Check | None:
    """Return the check on a setting."""
    return next((mark for mark in _marks(teacher, name) if isinstance(mark, Check)), None)


def with_prior(teacher: Teacher, scenario: AnyScenario) -> Teacher:
    """Give `teacher` the scenario's prior and rule, where it has none."""
    if not isinstance(teacher, Teacher):
        hint = "; call the class to make one" if isinstance(teacher, type) else ""
        raise InputError(f"{values.shown(teacher)} is not a Teacher{hint}")
    require_able(teacher, scenario.problem, hidden=not isinstance(scenario, Scenario))
    if (table := scenario if isinstance(scenario, Scenario) else scenario.assumed) is None:
        return teacher.with_defaults(Context(scenario.problem))
    defaults = table.theta0, table.delta0, table.rules, table.pure_types
    check = partial(point_of, scenario.problem, "theta0")
    return teacher.with_defaults(Context(scenario.problem, *defaults, check))


def configure(teacher: Teacher, scenario: AnyScenario) -> Teacher:
    """Give `teacher` the scenario's prior, check its settings, and draw any particles."""
    teacher = _checked(scenario.problem, with_prior(teacher, scenario))
    require_arrays(teacher)
    return teacher.with_particles(scenario.problem)


def driver_of(
    teacher: Teacher,
    problem: Problem | Task,
    seen: dict[Any, Any] | None = None,
    learners: LearnerProcess | None = None,
) -> Driver:
    """Rehearse a teacher that has its solutions, in the problem's dtype."""
    driver = rehearse(cast(teacher, problem.dtype), problem, seen, learners)
    if not driver.plans and any(map(_has_planner, parts(teacher, Teacher))):
        message = f"{kind_of(teacher)} has no `plan` that calls that of the teacher inside it"
        warnings.warn(message, TeachingWarning, stacklevel=2)
    return driver


def require_ready(ready: Any, teacher: Teacher, dtype: str) -> None:
    """Refuse a teacher whose `prepare` stopped short."""
    if not ready:
        hint = '; try dtype = "float64"' if dtype != "float64" else ""
        cause = f"the {kind_of(teacher)} teacher's exact planning did not converge"
        raise ConvergenceError(cause + hint)


def _has_planner(teacher: Teacher) -> bool:
    inside = parts(teacher, Teacher)
    return any(map(_has_planner, inside)) if inside else writes(teacher, "plan")


def _marks(teacher: Any, name: str) -> list[Any]:
    """A subclass that only gives a field another default keeps its marks."""
    bases = (teacher if isinstance(teacher, type) else type(teacher)).__mro__
    types = (vars(base).get("__dataclass_fields__", {}).get(name) for base in bases)
    return [mark for one in types if one for mark in getattr(one.type, "__metadata__", ())]


def _checked(problem: Any, teacher: Teacher) -> Teacher:
    checks: dict[str, Any] = {
        "number": values.number,
        "whole": values.whole,
        "flag": values.flag,
        "choice": values.choice,
        "point": partial(point_of, problem),
        "points": partial(_points, problem),
        "weights": _weights,
        "memory": partial(assumed_weights, problem),
        "instance": _instance,
    }
    checked = {
        name: checks[check.name](name, value, **check.limits(teacher))
        for name, value in options(teacher).items()
        if value is not None and (check := check_of(teacher, name))
    }
    return map_parts(partial(_checked, problem), teacher.replace(**checked), Teacher)


def _points(problem: Problem, name: str, value: Any) -> Any:
    if (rows := values.finite(name, value)).ndim != 2 or not len(rows):
        raise InputError(f"{name} must have a row for each one; to draw some, give num_particles")
    return np.stack([point_of(problem, f"{name}[{k}]", row) for k, row in enumerate(rows)])


def _weights(name: str, value: Any) -> Any:
    weights = values.finite(name, value)
    if weights.ndim != 1 or (weights < 0).any() or not weights.any():
        raise InputError(f"{name} needs a list of numbers, none negative and not all 0")
    return weights


def _instance(name: str, value: Any, kind: type, names: Sequence[str]) -> Any:
    if isinstance(value, str):
        return values.choice(name, value, names)
    if not isinstance(value, kind):
        raise InputError(
            f"{name} must be a {kind.__name__} or one of {', '.join(names)}, "
            f"not {values.shown(value)}"
        )
    return value

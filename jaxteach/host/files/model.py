"""Model files: a problem file with one more key, `fit`, for the prior and where it came from."""

import json
from functools import partial
from typing import Any

import msgspec
import numpy as np

from jaxteach.core.problem.feasible.polytope import Polytope
from jaxteach.core.problem.features import SparseFeatures
from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError, located
from jaxteach.host.checks.structs import as_struct
from jaxteach.host.checks.values import NumberedNames, Position
from jaxteach.host.files.atomic import replacing
from jaxteach.host.files.problem import FORMAT, JSON_LIMIT, problem_and_fit, read_content
from jaxteach.host.files.text import PathLike
from jaxteach.host.runtime.machine import size_text
from jaxteach.host.scenarios.scenario import Scenario, make_scenario


class Answers(msgspec.Struct, forbid_unknown_fields=True):
    """The chance of a right answer, `[types][run of right answers]`, in each skill of the log."""

    threshold: float
    skills: dict[str, list[list[float]]]
    any_skill: list[list[float]]


class Fit(msgspec.Struct, forbid_unknown_fields=True):
    """What `fit` found, apart from the problem."""

    theta0: list[float]
    delta0: float
    pure_types: bool
    learners: list[list[float]]
    starts: list[int]
    rows: dict[str, Any]
    order: str
    heldout_loglik_per_row: dict[str, float]
    notes: list[str]
    answers: Answers | None = None

    def scenario(self, problem: Problem) -> Scenario:
        """Return the problem with these learners and this prior."""
        prior: dict[str, Any] = {"theta0": self.theta0, "delta0": self.delta0}
        starts = [*map(Position, self.starts)]
        return make_scenario(
            problem, self.learners, starts=starts, pure_types=self.pure_types, **prior
        )


def read_model(path: PathLike) -> tuple[Problem, Fit | None]:
    """Read a model file, or a plain problem file."""
    with located(path):
        return model_of(read_content(path))


def model_of(content: dict[str, Any]) -> tuple[Problem, Fit | None]:
    """Return the problem and any fit in such a file's content."""
    problem, described = problem_and_fit(content)
    if described is None:
        return problem, None
    fit = as_struct("fit", described, Fit, strict=False)
    with located("fit"):
        fit.scenario(problem)
        _check_answers(fit)
    return problem, fit


def write_model(problem: Problem, fit: Fit, path: PathLike) -> None:
    """Save a model atomically, with a line for each key."""
    content = {"format": FORMAT, "fit": msgspec.to_builtins(fit)} | _arguments(problem)
    write_json(content, path, "fit")


def write_json(content: dict[str, Any], path: PathLike, *spread: str) -> None:
    """Save a model's keys that have values, one to a line, as are those within `spread`."""
    text = (_object(content, "", spread) + "\n").encode()
    if len(text) > JSON_LIMIT:
        raise InputError(f"the model takes {size_text(len(text))}, too much for a model file")
    with replacing(path) as file:
        file.write(text)


def _arguments(problem: Problem) -> dict[str, Any]:
    """Return the arguments of `make_problem` that give `problem`."""
    features, feasible = problem.features, problem.feasible
    constraints = None
    if isinstance(feasible, Polytope):
        normals, offsets = feasible.inequalities()
        across = feasible.basis()[:, feasible.dimension :].T
        parts = {
            "A": -normals,
            "b": offsets,
            "A_eq": across,
            "b_eq": across @ feasible.base_point(),
        }
        constraints = {name: part.tolist() for name, part in parts.items() if part.size}
    names = {"states": problem.state_names, "actions": problem.action_names}
    goal: list[Any] = np.flatnonzero(problem.goal).tolist()
    if isinstance(problem.state_names, NumberedNames):
        goal = [problem.state_names[state] for state in goal]
    tables = {
        "goal": goal,
        "discount": problem.discount,
        "horizon": problem.horizon,
        "constraints": constraints,
        "cost": problem.cost,
        "allowed": problem.allowed,
        "successors": features.successors if isinstance(features, SparseFeatures) else None,
        "components": features.components,
    }
    return {key: getattr(labels, "given", labels) for key, labels in names.items()} | {
        key: np.asarray(table).tolist() for key, table in tables.items()
    }


def _object(content: dict[str, Any], indent: str, spread: tuple[str, ...] = ()) -> str:
    text, inner = partial(json.dumps, ensure_ascii=False, allow_nan=False), indent + "  "
    lines = (
        f"{inner}{text(key)}: {_object(value, inner) if key in spread else text(value)}"
        for key, value in content.items()
        if value is not None
    )
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _check_answers(fit: Fit) -> None:
    if fit.answers is None:
        return
    rows = [row for table in (fit.answers.any_skill, *fit.answers.skills.values()) for row in table]
    whole = len(rows) == len(fit.theta0) * (1 + len(fit.answers.skills))
    if not whole or len({*map(len, rows)}) > 1 or not all(0 < p < 1 for row in rows for p in row):
        raise InputError("answers needs tables of one shape, with chances between 0 and 1")

"""Experiment files: TOML with the tables problem, learner, prior, run and teacher."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import fields
from functools import cache, partial
from pathlib import Path
from typing import Any

import xarray as xr

from jaxteach.errors import InputError, located
from jaxteach.host.catalog.learners import builder_of, is_single_value
from jaxteach.host.catalog.teachers import TEACHERS
from jaxteach.host.checks import values
from jaxteach.host.files.model import read_model
from jaxteach.host.files.text import PathLike, check_format, parse_toml, read_text
from jaxteach.host.runtime.progress import Progress
from jaxteach.host.scenarios.learner import make_learner
from jaxteach.host.scenarios.options import still_true
from jaxteach.host.scenarios.scenario import Scenario, make_scenario
from jaxteach.host.setup import check_of, options
from jaxteach.workflows.sweeps.experiment import Experiment, RunOptions, TeacherSpec
from jaxteach.workflows.sweeps.lazy_scenarios import LazyScenarios
from jaxteach.workflows.sweeps.sweep import run_sweep

FORMAT = 1
LIMIT = 10 * 10**6
MOST_COMBINATIONS = 10_000

_DEFAULT_TEACHERS = [{"kind": kind} for kind in ("optimal", "optimistic", "random")]


def run_experiment(
    path: PathLike,
    *,
    out: PathLike | None = None,
    devices: int | None = None,
    progress: Progress = None,
) -> xr.Dataset:
    """Run an experiment file, as `jaxteach run` does. The options and the result are `sweep`'s.

    Example:
        >>> jaxteach.run_experiment("examples/fractions.toml").kind.values.tolist()
        ['optimal', 'optimistic', 'optimistic', 'prior', 'random']
    """
    return run_sweep(load_experiment(path), out, devices, progress)


def load_experiment(path: PathLike) -> Experiment:
    """Read and check an experiment file."""
    with located(path):
        text = read_text(path, LIMIT)
        content = parse_toml(text)
        check_format(content.get("format", FORMAT), FORMAT)
        values.known_keys(content, ("problem", "learner", "prior", "run", "teacher", "format"))
        settings = _table(content, "run", ["starts", *(field.name for field in fields(RunOptions))])
        starts = settings.pop("starts", None)
        with located("[run]"):
            run = RunOptions.checked(**settings)
        scenarios = _scenarios(content, starts, Path(path).parent)
        tables = content.get("teacher", _DEFAULT_TEACHERS)
        specs: list[TeacherSpec] = []
        for number, table in enumerate(tables if isinstance(tables, list) else [tables]):
            with located(place := f"[[teacher]] {number + 1}"):
                specs += _teacher_specs(table, place)
        return Experiment.of(scenarios, specs, run, text)


def _teacher_specs(table: Any, place: str) -> Iterator[TeacherSpec]:
    """Yield each setting of a `[[teacher]]` table."""
    if not isinstance(table, dict):
        raise InputError(f"expected a table, not {values.shown(table)}")
    if "kind" not in table:
        near = [key for key in table if not any(key in options(kind) for kind in TEACHERS.values())]
        values.known_keys(near, ("kind", "name"))
        raise InputError(f"kind is missing. Choose from: {', '.join(TEACHERS)}")
    kind = TEACHERS[values.choice("teacher", table["kind"], TEACHERS)]
    values.known_keys(table, ["kind", "name", *options(kind)])
    given = {key: value for key, value in table.items() if key not in ("kind", "name")}
    axes = {key: check.axes for key in given if (check := check_of(kind, key))}
    swept = tuple(key for key, value in given.items() if _depth(value) > axes.get(key, 0))
    name = str(table["name"]) if "name" in table else None
    for chosen in _combinations(given, swept.__contains__):
        yield TeacherSpec(kind(**chosen), name, swept, place)


def _scenarios(content: Mapping[str, Any], starts: Any, folder: Path) -> LazyScenarios:
    learner = _table(content, "learner", ("theta", "file"))
    prior = _table(content, "prior", ("theta0", "delta0"))
    true_problem = cache(lambda: _file(folder, learner["file"])[0])

    def build(instance: Callable[[], dict[str, Any]]) -> Scenario:
        with located("[problem]"):
            arguments = instance()
        with located("[learner]"):
            if learner or "learner" not in arguments:
                truth = true_problem() if "file" in learner else arguments["problem"]
                arguments["learner"] = make_learner(truth, learner.get("theta"))
                arguments["options"] = still_true(arguments["options"], ["learner"])
        with located("[problem]"):
            scenario = make_scenario(**arguments)
        with located("[prior]"):
            scenario = scenario.replace(**prior)
        with located("[run]"):
            return scenario if starts is None else scenario.replace(starts=starts)

    with located("[problem]"):
        instances = _instances(_table(content, "problem", None), folder)
        return LazyScenarios(partial(build, instance) for instance in instances)


def _instances(table: dict[str, Any], folder: Path) -> list[Callable[[], dict[str, Any]]]:
    """Return a function for each instance, which builds or reads it. A list gives several."""
    if "builtin" in table and "file" not in table:
        name = table.pop("builtin")
        choices = _combinations(table, lambda key: not is_single_value(name, key, table[key]))
        return [partial(_built_in, builder_of(name, chosen)) for chosen in choices]
    values.known_keys(table, ("file", "builtin"))
    if len(table) != 1:
        raise InputError('give exactly one of file = "…" and builtin = "…"')
    choices = _combinations(table, lambda key: True)
    return [partial(_problem_or_model, folder, chosen["file"]) for chosen in choices]


def _built_in(build: Callable[[], Scenario]) -> dict[str, Any]:
    return dict(vars(build()))


def _problem_or_model(folder: Path, name: Any) -> dict[str, Any]:
    problem, fit = _file(folder, name)
    arguments = {"problem": problem} if fit is None else vars(fit.scenario(problem))
    return arguments | {"options": {"file": name}}


def _file(folder: Path, name: Any) -> Any:
    if not isinstance(name, str):
        raise InputError(f"file must be a path in quotes, not {values.shown(name)}")
    return read_model(folder / Path(name).expanduser())


def _table(content: Mapping[str, Any], name: str, keys: Collection[str] | None) -> dict[str, Any]:
    table = content.get(name, {})
    if not isinstance(table, dict):
        raise InputError(f"{name} must be a table, written [{name}], not {values.shown(table)}")
    with located(f"[{name}]"):
        values.known_keys(table, table if keys is None else keys)
    return dict(table)


def _combinations(
    table: Mapping[str, Any], is_axis: Callable[[str], bool]
) -> Iterator[dict[str, Any]]:
    """Yield a table for each choice from the lists that are axes; the last varies fastest."""
    axes = {
        key: value if isinstance(value, list) and is_axis(key) else [value]
        for key, value in table.items()
    }
    count = 1
    for key, axis in axes.items():
        count *= len(axis)
        if not 0 < count <= MOST_COMBINATIONS:
            cause = f"makes over {MOST_COMBINATIONS:,} combinations" if axis else "is an empty list"
            raise InputError(f"{key} {cause}")
    return (dict(zip(axes, chosen, strict=True)) for chosen in itertools.product(*axes.values()))


def _depth(value: Any) -> int:
    return 1 + (_depth(value[0]) if value else 0) if isinstance(value, list) else 0

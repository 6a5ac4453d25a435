"""The problem instances of an experiment file, from `[problem]`, `[learner]` and `[prior]`."""

import inspect
import itertools
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from jaxteach.errors import InputError, located
from jaxteach.host.catalog.imports import imported
from jaxteach.host.catalog.learners import builder_of, is_single_value
from jaxteach.host.checks import values
from jaxteach.host.files.memory import memory_of
from jaxteach.host.files.model import model_of, read_model
from jaxteach.host.files.pomdp import is_pomdp_file, load_pomdp
from jaxteach.host.files.problem import is_memory_model, read_content
from jaxteach.host.scenarios.cards import make_card_scenario
from jaxteach.host.scenarios.learner import make_learner
from jaxteach.host.scenarios.options import still_true
from jaxteach.host.scenarios.pomdp import make_pomdp_scenario
from jaxteach.host.scenarios.population import sample_learners
from jaxteach.host.scenarios.scenario import Scenario, make_scenario, with_options, with_shares
from jaxteach.host.scenarios.task import AnyScenario, TaskScenario, require_any_scenario
from jaxteach.workflows.sweeps.lazy_scenarios import LazyScenarios
from jaxteach.workflows.sweeps.reading.axes import (
    MOST_COMBINATIONS,
    Table,
    combinations,
    depth,
    table_of,
)

_LISTING = "theta", "file", "shares"
_SAMPLING = "sample", "seed", "concentration"

# Builds or reads a problem. For a table, it returns the arguments of `make_scenario`.
_Source = Callable[[], Table | TaskScenario]


def read_scenarios(content: Mapping[str, Any], starts: Any, folder: Path) -> LazyScenarios:
    """Return an instance for each problem, population and prior; the last varies fastest."""
    learner = table_of(content, "learner", _LISTING + _SAMPLING)
    prior = table_of(content, "prior", ("theta0", "delta0"))
    true_problem = cache(lambda: read_model(_path(folder, learner["file"]))[0])

    def build(source: _Source, learner: Table, prior: Table) -> AnyScenario:
        with located("[problem]"):
            arguments = source()
        if isinstance(arguments, TaskScenario):
            _refuse_for_hidden({"[learner]": learner, "[prior]": prior, "starts": starts})
            return arguments
        with located("[learner]"):
            problem = true_problem() if "file" in learner else arguments["problem"]
            if learner.keys() & {"theta", "file"} or "learner" not in arguments:
                # Sampled learners come later, since they may follow the prior.
                theta = problem.feasible.base_point() if "sample" in learner else None
                arguments["learner"] = make_learner(problem, learner.get("theta", theta))
                arguments["options"] = still_true(arguments["options"], ["learner"])
        with located("[problem]"):
            scenario = make_scenario(**arguments)
        with located("[learner]"):
            scenario = with_shares(scenario, learner.get("shares"))
        with located("[prior]"):
            scenario = with_options(scenario.replace(**prior), **prior)
        with located("[learner]"):
            if "sample" in learner:
                how = {key: value for key, value in learner.items() if key != "sample"}
                scenario = sample_learners(scenario, learner["sample"], **how)
        with located("[run]"):
            return scenario if starts is None else scenario.replace(starts=starts)

    with located("[problem]"):
        sources = _sources(table_of(content, "problem", None), folder)
    with located("[learner]"):
        _refuse_mixed(learner)
        learners = list(combinations(learner, lambda key, _: key in _SAMPLING))
    with located("[prior]"):
        priors = list(combinations(prior, lambda key, value: key == "delta0" or depth(value) > 1))
    if (count := len(sources) * len(learners) * len(priors)) > MOST_COMBINATIONS:
        raise InputError(
            f"[problem], [learner] and [prior] make {count:,} instances together, "
            f"and the limit is {MOST_COMBINATIONS:,}"
        )
    choices = itertools.product(sources, learners, priors)
    return LazyScenarios(partial(build, *chosen) for chosen in choices)


def _refuse_for_hidden(given: Table) -> None:
    for name, value in given.items():
        if value not in (None, {}, "all"):
            raise InputError(
                f"{name} does not apply to a learner whose state is hidden; "
                "give its options in [problem]"
            )


def _refuse_mixed(learner: Table) -> None:
    for key in learner:
        if "sample" in learner and key in _LISTING:
            raise InputError(f"`sample` draws the learners, so `{key}` does not apply")
        if "sample" not in learner and key in _SAMPLING:
            raise InputError(f"`{key}` is for sampled learners; say how many, as in sample = 100")


def _sources(table: Table, folder: Path) -> list[_Source]:
    if "builtin" in table and "file" not in table:
        name = table.pop("builtin")
        choices = combinations(table, lambda key, value: not is_single_value(name, key, value))
        return [partial(_built, builder_of(name, chosen)) for chosen in choices]
    if "function" in table and "file" not in table:
        function = imported(str(path := table.pop("function")), folder)
        choices = combinations(table, lambda *_: True)
        return [partial(_built, _own_builder(path, function, chosen)) for chosen in choices]
    values.known_keys(table, ("file", "builtin", "function"))
    if len(table) != 1:
        raise InputError('give exactly one of file = "…", builtin = "…" and function = "…"')
    choices = combinations(table, lambda *_: True)
    return [partial(_problem_or_model, folder, chosen["file"]) for chosen in choices]


def _own_builder(path: str, function: Any, options: Table) -> Callable[[], AnyScenario]:
    try:
        inspect.signature(function).bind(**options)
    except TypeError as error:
        raise InputError(f"{path} cannot be called with these options: {error}") from None

    def build() -> AnyScenario:
        with located(path):
            require_any_scenario(scenario := function(**options))
        labelled: AnyScenario = with_options(scenario, **options)
        return labelled

    return build


def _built(build: Callable[[], AnyScenario]) -> Table | TaskScenario:
    return dict(vars(scenario)) if isinstance(scenario := build(), Scenario) else scenario


def _problem_or_model(folder: Path, name: Any) -> Table | TaskScenario:
    if is_pomdp_file(path := _path(folder, name)):
        return with_options(make_pomdp_scenario(load_pomdp(path)), file=name)
    with located(path):
        if is_memory_model(content := read_content(path)):
            return with_options(make_card_scenario(memory_of(content)[1]), file=name)
        problem, fit = model_of(content)
    arguments = {"problem": problem} if fit is None else vars(fit.scenario(problem))
    return arguments | {"options": {"file": name}}


def _path(folder: Path, name: Any) -> Path:
    if not isinstance(name, str):
        raise InputError(f"file must be a path in quotes, not {values.shown(name)}")
    return folder / Path(name).expanduser()

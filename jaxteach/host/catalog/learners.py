"""The built-in learners by name."""

from collections.abc import Callable, Mapping
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from jaxteach.errors import located
from jaxteach.host.catalog.builders.adaptive import drill, prerequisites, styles
from jaxteach.host.catalog.builders.cards import spaced_repetition
from jaxteach.host.catalog.builders.concepts import letter_arithmetic, number_game
from jaxteach.host.catalog.builders.descent import gradient_descent
from jaxteach.host.catalog.builders.gradient import gradient
from jaxteach.host.catalog.builders.hypotheses import unknown_hypotheses
from jaxteach.host.catalog.builders.items import forgetful
from jaxteach.host.catalog.builders.memory import memory
from jaxteach.host.catalog.builders.misspecified import misspecified
from jaxteach.host.catalog.builders.regression import regression
from jaxteach.host.catalog.builders.signed import signed
from jaxteach.host.catalog.builders.skills import skills
from jaxteach.host.catalog.builders.tracing import knowledge_tracing
from jaxteach.host.catalog.builders.version_space import version_space
from jaxteach.host.checks import values
from jaxteach.host.checks.options import Chance, converted, declared
from jaxteach.host.scenarios.scenario import Scenario, with_options
from jaxteach.host.scenarios.task import AnyScenario

_BUILDERS: list[Callable[..., AnyScenario]] = [
    regression,
    version_space,
    gradient,
    skills,
    memory,
    styles,
    prerequisites,
    drill,
    signed,
    misspecified,
    knowledge_tracing,
    letter_arithmetic,
    number_game,
    gradient_descent,
    unknown_hypotheses,
    spaced_repetition,
    forgetful,
]
BUILDERS = {builder.__name__.replace("_", "-"): builder for builder in _BUILDERS}


def builtin(name: str, /, **options: Any) -> Any:
    """Return a built-in problem with its learners, starts and prior.

    `jaxteach list` shows the names and their options. A table gives a `Scenario`, and takes
    `discount`, for epiphany learners. A learner whose state is hidden gives a `TaskScenario`.

    Example:
        >>> paper = jaxteach.builtin("regression", states=30, seed=1)
        >>> paper.problem.num_states, paper.learner.theta
        (30, array([[0.8, 0.2]]))
    """
    return builder_of(name, options)()


def builder_of(name: str, options: Mapping[str, Any]) -> Callable[[], AnyScenario]:
    """Check a built-in problem's options now, and return a function that builds it."""
    added = {"discount": Chance} if _is_table(name) else {}
    checked = converted(name, _builder(name), options, **added)
    made_with = converted(name, _builder(name), defaults(name) | checked, **added)
    discount = checked.pop("discount", None)

    def build() -> AnyScenario:
        with located(name):
            scenario = _builder(name)(**checked)
        if discount is not None and isinstance(scenario, Scenario):
            problem = scenario.problem.replace(discount=np.asarray(discount))
            scenario = scenario.replace(problem=problem)
        return with_options(scenario, builtin=name, **made_with)

    return build


def defaults(name: str) -> dict[str, Any]:
    """Return a builder's options with their defaults."""
    return declared(_builder(name)) | ({"discount": 1.0} if _is_table(name) else {})


def is_single_value(name: str, key: str, value: Any) -> bool:
    """Return whether `value` is one value of an option, and not a list of them."""
    for _ in range(_axes(get_type_hints(_builder(name)).get(key))):
        value = value[0] if isinstance(value, list) and value else value
    return not isinstance(value, list)


def _axes(hint: Any) -> int:
    """Return how deeply a type nests its tuples."""
    return (get_origin(hint) is tuple) + max(map(_axes, get_args(hint)), default=0)


def _is_table(name: str) -> bool:
    return get_type_hints(_builder(name)).get("return") is Scenario


def _builder(name: str) -> Callable[..., AnyScenario]:
    return BUILDERS[values.choice("built-in problem", name, BUILDERS)]

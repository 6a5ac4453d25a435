"""The built-in learners by name."""

import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

import msgspec
import numpy as np

from jaxteach.errors import InputError, located
from jaxteach.learners.adaptive import drill, prerequisites, styles
from jaxteach.learners.gradient import gradient
from jaxteach.learners.memory import memory
from jaxteach.learners.misspecified import misspecified
from jaxteach.learners.options import Chance
from jaxteach.learners.regression import regression
from jaxteach.learners.signed import signed
from jaxteach.learners.skills import skills
from jaxteach.learners.version_space import version_space
from jaxteach.validation import values
from jaxteach.validation.scenario import Scenario

_BUILDERS: list[Callable[..., Scenario]] = [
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
]
BUILDERS = {builder.__name__.replace("_", "-"): builder for builder in _BUILDERS}


def builtin(name: str, /, **options: Any) -> Scenario:
    """Return a built-in problem with its learners, starts and prior.

    `jaxteach list` shows the names and their options. All take `discount`, for epiphany learners.

    Example:
        >>> scenario = jaxteach.builtin("regression", states=30, seed=1)
        >>> scenario.problem.num_states, scenario.learner.theta
        (30, array([[0.8, 0.2]]))
    """
    checked = {key: _converted(name, key, value) for key, value in options.items()}
    discount = checked.pop("discount", None)
    with located(name):
        scenario = _builder(name)(**checked)
    if discount is None:
        return scenario
    return scenario.replace(problem=scenario.problem.replace(discount=np.asarray(discount)))


def defaults(name: str) -> dict[str, Any]:
    """Return a builder's options with their defaults."""
    parameters = inspect.signature(_builder(name)).parameters
    return {key: parameter.default for key, parameter in parameters.items()} | {"discount": 1.0}


def is_single_value(name: str, key: str, value: Any) -> bool:
    """Return whether `value` is one value of an option, and not a list of them."""
    default = defaults(name).get(key)
    while isinstance(default, tuple) and isinstance(value, list) and value:
        default, value = default[0], value[0]
    return not isinstance(value, list)


def _builder(name: str) -> Callable[..., Scenario]:
    return BUILDERS[values.choice("built-in problem", name, BUILDERS)]


def _converted(name: str, key: str, value: Any) -> Any:
    values.choice(f"option of {name}", key, defaults(name))
    hints = {"discount": Chance} | get_type_hints(_builder(name), include_extras=True)
    value = value.tolist() if hasattr(value, "tolist") else value
    try:
        return msgspec.convert(value, hints[key], strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: {key} = {values.shown(value)}: {error}") from None

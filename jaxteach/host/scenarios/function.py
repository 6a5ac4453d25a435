"""A scenario from a user's own `init` and `step`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.tree_util import keystr
from numpy.typing import ArrayLike

from jaxteach.core.learners.function import FunctionLearner
from jaxteach.core.numerics.pytree import cast, stack
from jaxteach.core.numerics.shapes import is_key
from jaxteach.core.problem.problem import Problem
from jaxteach.core.problem.spaces import Box, Choices, Space
from jaxteach.core.problem.task import FunctionTask
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.scenarios.options import checked_options
from jaxteach.host.scenarios.scenario import Scenario, make_scenario
from jaxteach.host.scenarios.task import TaskScenario


def make_function_scenario(
    init: Callable[..., Any],
    step: Callable[..., Any],
    instructions: int | Sequence[str] | tuple[ArrayLike, ArrayLike] | Problem | Scenario,
    *,
    parameters: Any = None,
    known: Any = None,
    options: Mapping[str, Any] | None = None,
) -> TaskScenario:
    """Make a scenario whose learner is two pure JAX functions, written for one episode.

    Its state and its observations are any pytrees of arrays, whose shapes never change. Teachers
    see only the observations, unless they are declared `white_box`.

    Args:
        init: `init(key)` returns `(state, observation)`.
        step: `step(key, state, instruction)` returns `(state, observation, cost, done)`. A fifth
            value, `failed`, ends the episode short of its goal.
        instructions: Their number, their names, or the bounds `(low, high)` of an array of floats.
            Or the `Problem` or `Scenario` that teachers take the learner to follow: each
            observation is then one of its states, and the teachers of tables apply.
        parameters: For several learners, a list of them, or a pytree of arrays with a row for each.
            Both functions then take the learner's row as a last argument.
        known: A pytree of arrays that teachers may read, as `problem.known`.
        options: Numbers, text or lists by name, to label results with.

    Example:
        >>> def init(key):
        ...     return 0.0, ()
        >>> def step(key, skill, effort):
        ...     skill = skill + effort * jax.random.uniform(key)
        ...     return skill, (), 1 + effort**2, skill >= 1
        >>> practice = jaxteach.make_function_scenario(init, step, (0.0, 2.0))
        >>> int(jaxteach.summarize(jaxteach.sweep(practice, jaxteach.RandomTeacher())).reached[0])
        50
    """
    if isinstance(instructions, Problem):
        instructions = make_scenario(instructions, instructions.feasible.base_point())
    assumed = instructions if isinstance(instructions, Scenario) else None
    if assumed and known is not None:
        raise InputError("teachers of a table know only that table, so `known` does not apply")
    problem = (
        assumed.problem if assumed else FunctionTask(_space(instructions), _arrays("known", known))
    )
    last = [] if parameters is None else ["parameters"]
    learner = FunctionLearner(
        _function("init", init, ["key", *last]),
        _function("step", step, ["key", "state", "instruction", *last]),
        None if parameters is None else _rows(parameters),
        assumed.problem.allowed if assumed else None,
    )
    dtype = jax.dtypes.canonicalize_dtype(float)
    cast(learner, dtype).traced(cast(problem, dtype).instructions.blank())  # to find faults now
    return TaskScenario(problem, learner, checked_options(options or {}), assumed)


def _function(name: str, given: Any, arguments: Sequence[str]) -> Callable[..., Any]:
    try:
        inspect.signature(given).bind(*arguments)
    except TypeError as error:
        raise InputError(
            f"{name} must be a function of ({', '.join(arguments)}): {error}"
        ) from None
    # Part of a program's name, so it must have a hash, which an object that holds arrays may lack.
    return given if inspect.isfunction(given) else partial(given)


def _space(given: Any) -> Space:
    if not isinstance(given, list | tuple):
        return Choices(values.whole("instructions", given, least=1))
    if given and all(isinstance(name, str) for name in given):
        if len(set(given)) < len(given):
            raise InputError(f"instructions has a name twice: {values.shown(given)}")
        return Choices(len(given), tuple(given))
    if not isinstance(given, tuple) or len(given) != 2:
        raise InputError(
            "instructions must be their number, a list of names, a tuple (low, high), or a "
            f"Problem, not {values.shown(given)}"
        )
    low, high = (values.floats("instructions", bound) for bound in given)
    if low.ndim and high.ndim and low.shape != high.shape:
        raise InputError(f"the instructions' bounds differ in shape: {low.shape} and {high.shape}")
    if not np.all(low <= high):
        raise InputError("the instructions' bounds must be (low, high), with no NaN")
    bounds: Any = map(np.array, np.broadcast_arrays(low, high))
    return Box(*bounds)


def _arrays(name: str, tree: Any) -> Any:
    """A list always holds rows, as in NumPy. Tuples and dicts hold parts."""

    def stacked(path: Any, node: Any) -> Any:
        place = name + keystr(path)
        if isinstance(node, list) and not all(map(np.isscalar, node)):
            rows = [_arrays(f"{place}[{number}]", row) for number, row in enumerate(node)]
            try:
                return stack(rows)
            except ValueError:
                cause = "its entries differ in shape; a list holds rows, and a tuple parts"
                raise InputError(f"{place}: {cause}") from None
        if is_key(node):
            raise InputError(f"{place} holds keys; give seeds, and make the keys from them")
        if np.isnan(numbers := values.floats(place, node)).any():
            raise InputError(f"{place} has a NaN")
        if (array := np.array(node)).dtype.kind in "iO" and (abs(numbers) >= 2**31).any():
            raise InputError(f"{place} has a whole number past 32 bits; give it as a float")
        return array

    return jax.tree.map_with_path(stacked, tree, is_leaf=lambda node: isinstance(node, list))


def _rows(parameters: Any) -> Any:
    rows = _arrays("parameters", parameters)
    counts = {leaf.shape[:1] for leaf in jax.tree.leaves(rows)}
    if len(counts) != 1 or counts & {(), (0,)}:
        raise InputError(
            "every array in parameters needs a row for each learner, and their shapes are "
            + str(jax.tree.map(np.shape, rows))
        )
    return rows

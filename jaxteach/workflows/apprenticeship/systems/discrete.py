"""`make_discrete_system`, and the files that hold its arguments."""

import inspect
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jaxteach.core.problem.features import SparseFeatures
from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError, located
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.files.problem import checked_arguments, read_content
from jaxteach.host.files.text import PathLike
from jaxteach.host.runtime.machine import require_memory
from jaxteach.host.scenarios.policy import probabilities
from jaxteach.host.scenarios.problem import make_problem, state_mask
from jaxteach.host.scenarios.rows import SUM_TOLERANCE, Places
from jaxteach.workflows.apprenticeship.methods.discrete import DiscreteDynamics
from jaxteach.workflows.apprenticeship.systems.system import System, demonstrator_of
from jaxteach.workflows.apprenticeship.systems.units import ALPHA

FORMAT = 1


def make_discrete_system(
    *,
    transitions: ArrayLike,
    reward: ArrayLike,
    horizon: int,
    start: ArrayLike = 0,
    demonstrator: ArrayLike | None = None,
    recorded: Sequence[Mapping[str, ArrayLike]] | None = None,
    crash: ArrayLike = (),
    successors: ArrayLike | None = None,
    allowed: ArrayLike | None = None,
    states: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
    alpha: float = ALPHA,
    demonstrations: int = 20,
    tests: int = 10,
) -> System:
    """Check a system with S states and A actions, and its demonstrator.

    Args:
        transitions: `[S, A, S]`, the real system, which the methods only sample.
        reward: `[S]`. A trial earns H + 1 of them.
        horizon: H.
        start: A state, or `[S]` probabilities.
        demonstrator: Actions, `[S]`, or their probabilities, `[S, A]` or `[H, S, A]`.
        recorded: In its place, trials: each has `states`, `[H + 1]`, and `actions`, `[H]`. One
            may stop early in a state that nothing leaves.
        crash: The states that count as a crash.
        successors: As for `make_problem`.
        allowed: Likewise.
        states: Likewise.
        actions: Likewise.
        alpha: See `System`.
        demonstrations: Likewise.
        tests: Likewise.

    Example:
        >>> walk = [[[1, 0], [0.5, 0.5]], [[0, 1], [1, 0]]]
        >>> system = jaxteach.make_discrete_system(
        ...     transitions=walk, reward=[0, 1], horizon=2, demonstrator=[1, 0]
        ... )
        >>> jaxteach.apprentice(system, methods="apprentice", seeds=4).demonstrator_utility
        1.25
    """
    horizon = values.whole("horizon", horizon, least=1)
    problem = make_problem(
        transitions=transitions,
        successors=successors,
        allowed=allowed,
        horizon=horizon,
        states=states,
        actions=actions,
    )
    count, rewards = problem.num_states, values.finite("reward", reward)
    require_memory(16 * horizon * problem.cost.size, "a policy", "shorten the horizon")
    if rewards.shape != (count,):
        raise InputError(
            f"reward needs one number for each of {count} states, not the shape "
            f"{values.shape_of(rewards)}"
        )
    parts: dict[str, Any] = {
        "kernel": _sparse(problem),
        "reward": rewards,
        "start": _start(problem, start),
        "crash": state_mask("crash", crash, count, problem.state_names),
        "allowed": problem.allowed,
    }
    dynamics = DiscreteDynamics(horizon, **parts)
    shown = demonstrator_of(
        demonstrator,
        recorded,
        partial(_policy, problem, horizon),
        partial(_trial, problem, dynamics),
    )
    return System(dynamics, shown, alpha, demonstrations, tests)


def load_system(path: PathLike) -> System:
    """Read a system file. Its keys are the arguments of `make_discrete_system`.

    Example:
        >>> jaxteach.load_system("examples/ford.json").alpha
        0.5
    """
    keys = inspect.signature(make_discrete_system).parameters
    with located(path):
        content = checked_arguments(read_content(path), keys, FORMAT)
        for key in ("transitions", "reward", "horizon"):
            if key not in content:
                raise InputError(f"{key} is missing")
        return make_discrete_system(**content)


def _sparse(problem: Problem) -> SparseFeatures:
    if isinstance(problem.features, SparseFeatures):
        return problem.features
    weights: Any = problem.features.components
    slots = np.count_nonzero(weights, axis=-1).max()
    order: Any = np.argsort(weights[0] == 0, axis=-1, kind="stable")[..., :slots].astype(np.int32)
    weights = np.take_along_axis(weights, order[None], axis=-1)
    return SparseFeatures(weights, order)


def _start(problem: Problem, given: Any) -> Floats:
    count = problem.num_states
    if not values.is_list(given):
        state = values.index("start state", given, count, problem.state_names)
        return np.asarray(np.arange(count) == state, float)
    start = values.finite("start", given)
    if start.shape != (count,) or start.min() < 0 or abs(start.sum() - 1) > SUM_TOLERANCE:
        raise InputError(
            f"start must be one state, or {count} probabilities that sum to 1, "
            f"not {values.shown(start)}"
        )
    return np.asarray(start / start.sum())


def _policy(problem: Problem, horizon: int, given: Any) -> Floats:
    if values.is_list(given) and any(isinstance(item, str) for item in given):
        given = _numbered("action", given, problem.num_actions, problem.action_names)
    table = values.finite("policy", given)
    if table.ndim == 3 and len(table) != horizon:
        raise InputError(f"it has {len(table)} steps, and the horizon is {horizon}")
    rules = np.stack(
        [probabilities(problem, rule) for rule in (table if table.ndim == 3 else [table])]
    )
    if (bad := values.first((rules > 0) & ~np.asarray(problem.allowed))) is not None:
        places = Places(problem.state_names, problem.action_names)
        raise InputError(f"{places.pair(*bad[1:])} is not allowed")
    return np.broadcast_to(rules, (horizon, *problem.cost.shape))


def _trial(
    problem: Problem, dynamics: DiscreteDynamics, states: Any, actions: Any
) -> tuple[Floats, Floats]:
    states = _numbered("state", states, problem.num_states, problem.state_names)
    actions = _numbered("action", actions, problem.num_actions, problem.action_names)
    weights, successors = dynamics.kernel.components[0], dynamics.kernel.successors
    if not dynamics.start[states[0]]:
        place = Places(problem.state_names, None).state(states[0])
        raise InputError(f"it begins in {place}, where the system never starts")
    last, missing = states[-1], dynamics.horizon - len(actions)
    stays = np.all((successors[last] == last) | (weights[last] == 0))
    if missing < 0 or (missing and not stays):
        raise InputError(
            f"it has {len(actions)} actions, and the horizon is {dynamics.horizon}; "
            "a trial may stop early only in a state that nothing leaves"
        )
    states = np.pad(states, (0, missing), "edge")
    actions = np.pad(actions, (0, missing), constant_values=np.argmax(problem.allowed[last]))
    pairs = states[:-1], actions
    possible = np.any((successors[pairs] == states[1:, None]) & (weights[pairs] > 0), axis=1)
    if (bad := values.first(~(possible & np.asarray(problem.allowed)[pairs]))) is not None:
        step, places = bad[0], Places(problem.state_names, problem.action_names)
        raise InputError(
            f"step {step}: the system cannot go from {places.pair(states[step], actions[step])} "
            f"to {places.state(states[step + 1])}"
        )
    return states, actions


def _numbered(name: str, given: Any, count: int, labels: Sequence[str] | None) -> Floats:
    return np.array([values.index(name, item, count, labels) for item in given], np.int32)

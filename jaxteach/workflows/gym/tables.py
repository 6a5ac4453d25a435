"""Gymnasium's toy-text tables as problems."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError, TeachingWarning
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.scenarios.mixture import require_room
from jaxteach.host.scenarios.problem import make_problem
from jaxteach.workflows.gym.differences import Table, differences


def problem_from_gym(environment: Any, *, discount: float = 1.0) -> tuple[Problem, float]:
    """Return the problem of a toy-text environment, or of its table `P`, and an offset.

    A transition that terminates leads to one added state, the goal. Costs cannot be negative, so
    each way of ending pays the offset: a policy's expected return is the offset less its cost.
    An action that a state lacks is not allowed there.

    Only the table is read. A warning names each wrapper that may change a step, and a time limit
    that changes the best return. Another says where never ending beats every way to end.

    Example:
        >>> from gymnasium.envs.toy_text import CliffWalkingEnv
        >>> cliff, offset = jaxteach.problem_from_gym(CliffWalkingEnv())
        >>> print(f"{offset - jaxteach.solve(cliff).values[36]:.1f}")
        -13.0
    """
    discount = values.number("discount", discount, least=0, most=1)
    table = _table(getattr(getattr(environment, "unwrapped", environment), "P", environment))
    chances, rewards, goal = table.chances, table.rewards, len(table.chances) - 1
    ending = np.where(table.landings == goal, 1, 1 - discount)
    if (bad := values.first((rewards > 0) & (ending == 0))) is not None:
        raise InputError(
            f"state {bad[0]}, action {bad[1]} earns {rewards[bad]:g} without ending the episode, "
            "so give a discount below 1"
        )
    offset = float(np.max(rewards[rewards > 0] / ending[rewards > 0], initial=0))
    problem = make_problem(
        transitions=chances,
        successors=table.landings,
        cost=np.sum(chances * np.maximum(offset * ending - rewards, 0), axis=-1),
        allowed=table.allowed,
        goal=[goal],
        discount=discount,
    )
    for message in differences(environment, table, problem, offset):
        warnings.warn(message, TeachingWarning, stacklevel=2)
    return problem, offset


def _table(given: Any) -> Table:
    try:
        entries, allowed = _entries([given[state] for state in range(len(given))])
    except InputError:
        raise
    except (TypeError, LookupError, ValueError):
        raise InputError(
            "expected an environment whose table P[state][action] lists "
            "(probability, next state, reward, terminated)"
        ) from None
    chances, landings, rewards, ends = np.moveaxis(entries, -1, 0)
    goal, goes_on = len(given), (chances != 0) & (ends == 0)
    if (bad := values.first(goes_on & ~np.isin(landings, np.arange(goal)))) is not None:
        raise InputError(
            f"state {bad[0]}, action {bad[1]} leads to {landings[bad]:g}, "
            f"not a state from 0 to {goal - 1}"
        )
    # A state that is entered only as an episode ends needs no action of its own.
    final = np.setdiff1d(np.flatnonzero(~allowed.any(axis=1)), [*landings[goes_on], goal])
    chances[final, 0, 0], allowed[final, 0], allowed[goal] = 1, True, True
    landings = np.where(goes_on, landings, goal).astype(int)
    return Table(chances, landings, np.where(chances > 0, rewards, 0), allowed)


def _entries(rows: list[Any]) -> tuple[Floats, Any]:
    """Return the outcomes, `[S + 1, A, K, 4]`, and the pairs that have any."""
    pairs = {
        (state, values.whole(f"an action of state {state}", action)): outcomes
        for state, row in enumerate(rows)
        for action, outcomes in (row.items() if isinstance(row, Mapping) else enumerate(row))
        if len(outcomes)
    }
    shape = len(rows) + 1, max(action for _, action in pairs) + 1, max(map(len, pairs.values()))
    require_room(*shape[:2], 1, shape[2])
    entries, allowed = np.zeros((*shape, 4)), np.zeros(shape[:2], bool)
    for pair, outcomes in pairs.items():
        entries[*pair, : len(outcomes)], allowed[pair] = outcomes, True
    return entries, allowed

"""Gymnasium's toy-text tables as problems."""

from typing import Any

import numpy as np

from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.scenarios.problem import make_problem


def problem_from_gym(environment: Any, *, discount: float = 1.0) -> tuple[Problem, float]:
    """Return the problem of a toy-text environment, or of its table `P`, and an offset.

    A transition that terminates leads to one added state, the goal. Costs cannot be negative, so
    each way of ending pays the offset: a policy's expected return is the offset less its cost.

    Example:
        >>> import gymnasium
        >>> cliff, offset = jaxteach.problem_from_gym(gymnasium.make("CliffWalking-v1"))
        >>> print(f"{offset - jaxteach.solve(cliff).values[36]:.1f}")
        -13.0
    """
    discount = values.number("discount", discount, least=0, most=1)
    table = getattr(getattr(environment, "unwrapped", environment), "P", environment)
    try:
        rows = [
            [table[state][action] for action in range(len(table[0]))] for state in range(len(table))
        ]
        slots = max(len(outcomes) for row in rows for outcomes in row)
        entries = np.zeros((len(rows) + 1, len(rows[0]), slots, 4))
        for state, row in enumerate(rows):
            for action, outcomes in enumerate(row):
                entries[state, action, : len(outcomes)] = outcomes
    except (TypeError, LookupError, ValueError):
        raise InputError(
            "expected an environment whose table P[state][action] lists "
            "(probability, next state, reward, terminated)"
        ) from None
    chances, landings, rewards, ends = np.moveaxis(entries, -1, 0)
    ending, rewards = np.where(ends, 1, 1 - discount), np.where(chances > 0, rewards, 0)
    if (bad := values.first((rewards > 0) & (ending == 0))) is not None:
        raise InputError(
            f"state {bad[0]}, action {bad[1]} earns {rewards[bad]:g} without ending the episode, "
            "so give a discount below 1"
        )
    offset = float(np.max(rewards[rewards > 0] / ending[rewards > 0], initial=0))
    problem = make_problem(
        transitions=chances,
        successors=np.where(ends, len(rows), landings),
        cost=np.sum(chances * np.maximum(offset * ending - rewards, 0), axis=-1),
        goal=[len(rows)],
        discount=discount,
    )
    return problem, offset

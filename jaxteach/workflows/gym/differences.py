"""Where the problem made from an environment's table is not that environment."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxteach.core.problem.problem import Problem
from jaxteach.host.checks.values import Floats, first
from jaxteach.host.exact.solve import solve

# Gymnasium's wrappers whose `step` passes everything on as it is.
_HARMLESS = {
    "Wrapper",
    "Autoreset",
    "HumanRendering",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
}
_MOST_STEPS = 10_000
_TOLERANCE = 1e-6


class Table(NamedTuple):
    """Outcomes, `[S + 1, A, K]`, and `allowed`, `[S + 1, A]`. The last state is the end."""

    chances: Floats
    landings: NDArray[np.intp]
    rewards: Floats
    allowed: NDArray[np.bool_]


def differences(environment: Any, table: Table, problem: Problem, offset: float) -> Iterator[str]:
    """Yield a message for each."""
    changes, limits = _layers(environment)
    if changes:
        yield (
            f"only the table P is read, so what {' and '.join(changes)} may do to rewards, "
            "actions, observations or endings is left out; put that in a table, and pass it"
        )
    idle = _idle_states(table) & (problem.discount == 1)
    if not limits and not idle.any():
        return
    returns = np.append(offset - np.asarray(solve(problem).values)[:-1], 0)
    slack = _TOLERANCE * (offset + np.abs(returns[np.isfinite(returns)]).max())
    if (state := first(idle & (returns < -slack))) is not None:
        yield (
            f"from state {state[0]}, never ending earns 0, but only policies that end are counted, "
            f"and the best earns {returns[state]:.4g}; give a discount below 1"
        )
    if limits:
        steps, limited = int(min(*limits, _MOST_STEPS)), np.zeros(len(returns))
        for _ in range(steps):
            onward = table.rewards + problem.discount * limited[table.landings]
            limited = np.where(table.allowed, (table.chances * onward).sum(-1), -np.inf).max(1)
            if not (apart := np.abs(limited - returns) > slack).any():
                return
        start = apart.argmax()
        yield (
            f"the wrapper TimeLimit is left out: from state {start} the best return is "
            f"{limited[start]:.4g} in {steps} steps, and {returns[start]:.4g} with no limit; "
            "pass environment.unwrapped if no limit is meant"
        )


def _layers(environment: Any) -> tuple[list[str], list[int]]:
    """Return what may make a step differ from the table, and the time limits."""
    changes, limits = [], []
    while environment is not getattr(environment, "unwrapped", environment):
        owner = _owners_of_step(environment)[0].__name__
        if owner == "TimeLimit":
            limits.append(environment._max_episode_steps)
        elif owner not in _HARMLESS:
            changes.append(f"the wrapper {type(environment).__name__}")
        environment = environment.env
    if any(".envs." in base.__module__ for base in _owners_of_step(environment)[1:]):
        changes.append(f"{type(environment).__name__}.step")
    if getattr(environment, "fickle_passenger", False):
        changes.append("Taxi's fickle_passenger")
    return changes, limits


def _owners_of_step(environment: Any) -> list[type]:
    return [base for base in type(environment).__mro__ if "step" in vars(base)]


def _idle_states(table: Table) -> NDArray[np.bool_]:
    """Return the states from which an episode can go on for ever, and earn nothing."""
    free = table.allowed & ~table.rewards.any(axis=-1)
    free[-1] = False
    while True:
        idle: NDArray[np.bool_] = np.asarray(free.any(axis=1))
        leaves = free & np.any((table.chances > 0) & ~idle[table.landings], axis=-1)
        if not leaves.any():
            return idle
        free &= ~leaves

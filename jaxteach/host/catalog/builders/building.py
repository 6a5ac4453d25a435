"""What the builders share: listing the reachable states, and a learner for each type."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.classical import Rule
from jaxteach.errors import InputError
from jaxteach.host.scenarios.mixture import require_room
from jaxteach.host.scenarios.problem import make_problem
from jaxteach.host.scenarios.scenario import Scenario, make_scenario

State = tuple[Any, ...]
Moves = Iterable[tuple[State, float]]

# Listing is done in Python, at a few hundred thousand rows a second.
_MOST_ROWS = 10**7


def explore(
    start: State,
    moves: Callable[[int, State, int], Moves],
    *,
    is_goal: Callable[[State], bool],
    name: Callable[[State], str],
    actions: Sequence[str],
    types: int,
    most_states: float,
) -> tuple[Problem, list[State]]:
    """Return the sparse problem on all states reachable from `start`, and those states, sorted.

    `moves(type, state, action)` gives next states with their probabilities, or none at all for an
    instruction that is not allowed. `most_states` bounds the count, for a quick refusal.
    """
    if most_states * len(actions) * types > _MOST_ROWS:
        count = f"up to {int(most_states):,}" if most_states < 1e15 else "over 1e15"
        limit = _MOST_ROWS // (len(actions) * types)
        raise InputError(f"these options give {count} states, and the limit for them is {limit:,}")
    found, numbers, entries = [start], {start: 0}, []
    for number, state in enumerate(found):
        for action in () if is_goal(state) else range(len(actions)):
            slots: dict[State, int] = {}
            for kind in range(types):
                for target, chance in moves(kind, state, action):
                    if chance > 0:
                        if numbers.setdefault(target, len(found)) == len(found):
                            found.append(target)
                        entries.append(
                            (
                                kind,
                                number,
                                action,
                                slots.setdefault(target, len(slots)),
                                numbers[target],
                                chance,
                            )
                        )
    states = sorted(found)
    if not entries or not any(map(is_goal, states)):
        raise InputError("with these options the start is the goal, or the goal cannot be reached")
    rank = np.argsort([numbers[state] for state in states])
    table = np.array(entries)
    kinds, sources, played, places, targets = table[:, :5].astype(int).T
    require_room(len(states), len(actions), types, places.max() + 1)
    components = np.zeros((types, len(states), len(actions), places.max() + 1))
    successors = np.zeros(components.shape[1:], int)
    np.add.at(components, (kinds, rank[sources], played, places), table[:, 5])
    successors[rank[sources], played, places] = rank[targets]
    problem = make_problem(
        components=components,
        successors=successors,
        goal=[is_goal(state) for state in states],
        allowed=components.any(axis=(0, 3)),
        states=[name(state) for state in states],
        actions=actions,
    )
    return problem, states


def one_learner_a_type(
    problem: Problem, starts: Any, purity: float, rules: Mapping[str, Rule] | None = None
) -> Scenario:
    """Return learners θ = purity·e_k + (1 − purity)/d, with θ0 uniform and δ0² = 1 − 1/d."""
    size = problem.num_components
    thetas = purity * np.eye(size) + (1 - purity) / size
    theta0, delta0 = np.full(size, 1 / size), math.sqrt(1 - 1 / size)
    return make_scenario(problem, thetas, starts=starts, theta0=theta0, delta0=delta0, rules=rules)


def with_entry(state: State, position: int, value: Any) -> State:
    """Return `state` with one entry changed."""
    return (*state[:position], value, *state[position + 1 :])


def power(base: int, exponent: int) -> float:
    """Return a count that may be astronomically large, cheaply."""
    return float(round(math.exp(min(exponent * math.log(base), 200))))

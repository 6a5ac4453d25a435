"""The version-space learner of Table 2, with a preference function."""

from functools import cache
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from jaxteach.core.teachers.classical import Rule
from jaxteach.host.catalog.builders.building import Moves, State, explore, one_learner_a_type, power
from jaxteach.host.checks.options import Chance
from jaxteach.host.scenarios.scenario import Scenario

Preference = Literal["local", "small", "large", "uniform", "worst"]

# A hypothesis is a set of points, and a version space a set of hypotheses; both are held as bits.
_LEARNT = 0, 0


def version_space(
    *,
    points: Annotated[int, Meta(ge=2, le=100)] = 12,
    hypotheses: Literal["intervals", "thresholds", "singletons"] = "intervals",
    preferences: Annotated[tuple[Preference, ...], Meta(min_length=1)] = (
        "local",
        "small",
        "large",
    ),
    purity: Chance = 0.9,
) -> Scenario:
    """Drops the hypotheses that an example contradicts, and holds the one it prefers.

    An instruction shows the target's label at one point of a line. The target is the middle third
    among intervals, the middle threshold, or the empty set among singletons. A state is a version
    space and the hypothesis held; the goal is to hold the target. A learner keeps its hypothesis
    until it is contradicted. It then takes the nearest (`local`), the smallest, the largest, any
    (`uniform`), or any but the target (`worst`). The classical rule is `set-cover`.
    """
    spaces = {
        "thresholds": points**2,
        "singletons": power(2, points),
        "intervals": power(2, points - points // 3),
    }
    sets, target = _hypotheses(hypotheses, points)
    agreeing = [
        sum(1 << k for k, one in enumerate(sets) if not (one ^ target) >> point & 1)
        for point in range(points)
    ]

    @cache
    def preferred(preference: str, space: int, held: int) -> list[State]:
        def rank(one: int) -> int:
            size, distance = one.bit_count(), (one ^ sets[held]).bit_count()
            return {"local": distance, "small": size, "large": -size, "worst": one == target}.get(
                preference, 0
            )

        ranks = {k: rank(one) for k, one in enumerate(sets) if space >> k & 1}
        least = min(ranks.values())
        return [_LEARNT if sets[k] == target else (space, k) for k in ranks if ranks[k] == least]

    def moves(kind: int, state: State, point: int) -> Moves:
        space, held = state[0] & agreeing[point], state[1]
        choices = (
            [(space, held)] if space >> held & 1 else preferred(preferences[kind], space, held)
        )
        return [(choice, 1 / len(choices)) for choice in choices]

    start = (1 << len(sets)) - 1, int(sets[0] == target)
    problem, states = explore(
        start,
        moves,
        is_goal=lambda state: state == _LEARNT,
        name=lambda state: "learnt" if state == _LEARNT else f"holds {state[1]} of {state[0]:x}",
        actions=[
            f"point {point} is {'in' if target >> point & 1 else 'out'}" for point in range(points)
        ],
        types=len(preferences),
        most_states=spaces[hypotheses] * len(sets),
    )
    left = np.array([[(space & kept).bit_count() for kept in agreeing] for space, _ in states])
    rules = {"set-cover": Rule(left == left.min(axis=1, keepdims=True))}
    return one_learner_a_type(problem, [states.index(start)], purity, rules)


def _hypotheses(kind: str, points: int) -> tuple[list[int], int]:
    def interval(low: int, high: int) -> int:
        return (1 << high) - (1 << low)

    if kind == "thresholds":
        return [interval(low, points) for low in range(points + 1)], interval(points // 2, points)
    if kind == "singletons":
        return [0, *(1 << point for point in range(points))], 0
    intervals = [
        interval(low, high) for low in range(points) for high in range(low + 1, points + 1)
    ]
    return [0, *intervals], interval(points // 3, points - points // 3)

"""Three problems on which θ matters. Rates are the chances of going up, staying and going down."""

from typing import Annotated

from msgspec import Meta

from jaxteach.errors import InputError
from jaxteach.host.catalog.builders.building import (
    Moves,
    State,
    explore,
    one_learner_a_type,
    power,
    with_entry,
)
from jaxteach.host.checks.options import Chance, Count, Seed
from jaxteach.host.scenarios.scenario import Scenario

Rates = tuple[Chance, Chance, Chance]
Orders = Annotated[tuple[tuple[Seed, ...], ...], Meta(min_length=1)]


def styles(
    *,
    levels: Count = 20,
    types: Count = 3,
    matched: Rates = (0.8, 0.2, 0),
    other: Rates = (0.1, 0.8, 0.1),
    purity: Chance = 0.9,
) -> Scenario:
    """Climbs a ladder of levels, quickly under the one style of instruction that suits it."""
    return _ladder(levels, types, matched, other, [], purity)


def drill(
    *,
    levels: Count = 30,
    types: Count = 5,
    matched: Rates = (0.9, 0.1, 0),
    other: Rates = (0.1, 0.8, 0.1),
    drilled: Rates = (0.25, 0.75, 0),
    purity: Chance = 0.9,
) -> Scenario:
    """As `styles`, with a drill that helps every type a little and so reveals nothing."""
    return _ladder(levels, types, matched, other, [drilled], purity)


def prerequisites(
    *,
    levels: Count = 3,
    orders: Orders = ((0, 1, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)),
    ready: Rates = (0.5, 0.5, 0),
    other: Rates = (0.05, 0.85, 0.1),
    purity: Chance = 0.9,
) -> Scenario:
    """Masters skills in an order of its own, and gains little from one taught out of turn."""
    count = len(orders[0])
    if not count or any(sorted(order) != list(range(count)) for order in orders):
        raise InputError("each of the orders must list the same skills once, numbered from 0")

    def moves(kind: int, state: State, skill: int) -> Moves:
        if state[skill] == levels:
            return [(state, 1)]
        due = next(one for one in orders[kind] if state[one] < levels)
        return _climb(state, skill, ready if skill == due else other)

    problem, _ = explore(
        (0,) * count,
        moves,
        is_goal=lambda state: min(state) == levels,
        name=lambda state: "-".join(map(str, state)),
        actions=[f"skill {skill}" for skill in range(count)],
        types=len(orders),
        most_states=power(levels + 1, count),
    )
    return one_learner_a_type(problem, [0], purity)


def _ladder(
    levels: int, types: int, matched: Rates, other: Rates, drills: list[Rates], purity: float
) -> Scenario:
    def moves(kind: int, state: State, action: int) -> Moves:
        return _climb(
            state, 0, drills[0] if action == types else matched if action == kind else other
        )

    problem, _ = explore(
        (0,),
        moves,
        is_goal=lambda state: state == (levels,),
        name=lambda state: str(state[0]),
        actions=[f"style {style}" for style in range(types)] + ["drill"] * len(drills),
        types=types,
        most_states=levels + 1,
    )
    return one_learner_a_type(problem, [0], purity)


def _climb(state: State, position: int, rates: Rates) -> Moves:
    levels = state[position] + 1, state[position], max(state[position] - 1, 0)
    return [
        (with_entry(state, position, level), rate)
        for level, rate in zip(levels, rates, strict=True)
    ]

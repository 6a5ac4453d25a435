"""The memory learner of Table 2: half-life regression."""

import numpy as np

from jaxteach.core.teachers.classical import Rule
from jaxteach.host.catalog.builders.building import (
    Moves,
    State,
    explore,
    one_learner_a_type,
    power,
    with_entry,
)
from jaxteach.host.checks.options import Chance, Count, Positive
from jaxteach.host.scenarios.scenario import Scenario


def memory(
    *,
    items: Count = 3,
    formats: Count = 3,
    boxes: Count = 4,
    longest_lag: Count = 6,
    half_life: Positive = 2.0,
    suited_gain: Count = 2,
    other_gain: Count = 1,
    loss: Count = 1,
    purity: Chance = 0.9,
) -> Scenario:
    """Forgets each item with a half-life that right answers raise and wrong ones lower.

    An item in box b has the half-life `half_life`·2^b, and is recalled after a lag with probability
    2^(−lag / that). A state is each item's box and lag; lags above `longest_lag` count as that. An
    instruction reviews an item in a format. Recalling it raises the box, most in the format that
    suits the learner. An item past the last box is retired, and the goal is to retire all. The
    classical rules are `greedy-review`, which raises recall `longest_lag` steps on the most, and
    `leitner`, which takes the lowest box and the longest lag, in any format.
    """

    def moves(kind: int, state: State, action: int) -> Moves:
        item, form = divmod(action, formats)
        box, lag = state[item]
        if box == boxes:
            return []
        recall = 2 ** (-lag / (half_life * 2**box))
        later = tuple((box, min(lag + 1, longest_lag) if box < boxes else 0) for box, lag in state)
        raised = min(box + (suited_gain if form == kind else other_gain), boxes)
        return [
            (with_entry(later, item, (raised, int(raised < boxes))), recall),
            (with_entry(later, item, (max(box - loss, 0), 1)), 1 - recall),
        ]

    start = ((0, 1),) * items
    problem, states = explore(
        start,
        moves,
        is_goal=lambda state: min(state)[0] == boxes,
        name=lambda state: ", ".join(
            "done" if box == boxes else f"box {box} lag {lag}" for box, lag in state
        ),
        actions=[f"item {item}, format {form}" for item in range(items) for form in range(formats)],
        types=formats,
        most_states=power(boxes * longest_lag + 1, items),
    )
    box, lag = np.array(states).transpose(2, 0, 1)
    forgotten = np.where(box == boxes, 0, 1 - 2 ** (-(lag + longest_lag) / (half_life * 2.0**box)))
    turn = box * (longest_lag + 1) - lag
    rules = {
        "greedy-review": Rule(potential=forgotten.sum(axis=1)),
        "leitner": Rule(np.repeat(turn == turn.min(axis=1, keepdims=True), formats, axis=1)),
    }
    return one_learner_a_type(problem, [states.index(start)], purity, rules)

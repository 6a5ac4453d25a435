"""The skill learner of Table 2: Bayesian knowledge tracing."""

from functools import cache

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
from jaxteach.host.checks.options import Chance, Count, Open, Several
from jaxteach.host.scenarios.scenario import Scenario


def skills(
    *,
    skills: Count = 3,
    formats: Count = 3,
    bins: Several = 14,
    suited_rate: Open = 0.3,
    other_rate: Open = 0.08,
    guess: Open = 0.2,
    slip: Open = 0.1,
    mastery: Open = 0.95,
    purity: Chance = 0.9,
) -> Scenario:
    """Masters skills by Bayesian knowledge tracing, fastest in the format that suits it.

    A state is each skill's probability of being known, from 0 at the start. An instruction is an
    exercise in a skill and a format; the answer updates that probability by Bayes' rule, and then
    the skill may be learnt. A probability is shared between the two nearest of `bins` values so
    that its mean is exact. A skill that reaches `mastery` is retired, and the goal is to retire
    all. The classical rule is `weakest-skill`, in the format best for the learner.
    """
    step = mastery / (bins - 1)

    @cache
    def practise(level: int, rate: float) -> list[tuple[int, float]]:
        known, outcomes = level * step, []
        for if_known, if_not in ((1 - slip, guess), (slip, 1 - guess)):
            chance = known * if_known + (1 - known) * if_not
            after = 1 - (1 - known) * if_not / chance * (1 - rate)
            below, excess = divmod(after / step, 1)
            spread = (
                [(int(below), 1 - excess), (int(below) + 1, excess)]
                if after < mastery
                else [(bins, 1.0)]
            )
            outcomes += [(level, chance * share) for level, share in spread]
        return outcomes

    def moves(kind: int, state: State, action: int) -> Moves:
        skill, form = divmod(action, formats)
        outcomes = (
            practise(state[skill], suited_rate if form == kind else other_rate)
            if state[skill] < bins
            else []
        )
        return [(with_entry(state, skill, level), chance) for level, chance in outcomes]

    problem, states = explore(
        (0,) * skills,
        moves,
        is_goal=lambda state: min(state) == bins,
        name=lambda state: " ".join(
            "done" if level == bins else f"{level * step:.4g}" for level in state
        ),
        actions=[
            f"skill {skill}, format {form}" for skill in range(skills) for form in range(formats)
        ],
        types=formats,
        most_states=power(bins + 1, skills),
    )
    levels = np.array(states, int)
    weakest = np.repeat(levels == levels.min(axis=1, keepdims=True), formats, axis=1)
    unknown = np.where(levels == bins, 0, 1 - levels * step).sum(axis=1)
    return one_learner_a_type(problem, [0], purity, {"weakest-skill": Rule(weakest, unknown)})

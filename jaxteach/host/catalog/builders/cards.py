"""People who review a card until it is learnt, by one of three models of memory."""

from typing import Any, Literal

import jax
import numpy as np

from jaxteach.core.planning.schedules.plan import RETENTIONS
from jaxteach.core.problem.memory.half_life import HALF_LIVES, HalfLifeRegression, SspMmc
from jaxteach.core.problem.memory.reviewer import Reviewer
from jaxteach.errors import InputError
from jaxteach.host.checks.options import Positive
from jaxteach.host.scenarios.cards import make_card_scenario, weight_rows
from jaxteach.host.scenarios.reviewer import checked_goal, make_reviewers
from jaxteach.host.scenarios.task import TaskScenario

Rows = tuple[float | tuple[float, ...], ...]

# Our own fit, by maximum likelihood, to one person's log.
_HALF_LIFE_WEIGHTS = 4.2933, -2.4015, -1.4713


def spaced_repetition(
    *,
    model: Literal["fsrs", "half-life", "ssp-mmc"] = "fsrs",
    weights: Rows | None = None,
    candidates: Rows | None = None,
    shares: tuple[Positive, ...] | None = None,
    goal_stability: float | None = None,
    cost_by_grade: tuple[Positive, ...] | None = None,
) -> TaskScenario:
    """Reviews one card until it will last, and forgets it between reviews.

    An instruction is the days to wait, an observation the grade, and a cost the seconds that the
    review takes. There is a learner for each row of `weights`. Teachers know only the `candidates`,
    by default the same rows, and their prior `shares`. The other defaults are the `model`'s.
    """
    usual: Any = _usual(model)
    if goal_stability is not None:
        usual = usual.replace(goal_stability=np.array([checked_goal(goal_stability)]))
    if model == "half-life" and usual.goal_stability >= (most := HALF_LIVES[1]):
        raise InputError(f"goal_stability must be below {most:g}, this model's longest half-life")
    if cost_by_grade is not None:
        if len(cost_by_grade) != (grades := len(usual.grades)):
            raise InputError(f"cost_by_grade needs {grades} numbers, not {len(cost_by_grade)}")
        usual = usual.replace(cost_by_grade=np.array([cost_by_grade]))

    def types(name: str, given: Rows) -> Reviewer:
        rows = weight_rows(usual.memory, name, given)
        alike = jax.tree.map(lambda leaf: np.repeat(leaf, len(rows), axis=0), usual)
        return alike.replace(memory=usual.memory.replace(weights=rows))  # type: ignore[no-any-return]

    return make_card_scenario(
        usual if weights is None else types("weights", weights),
        None if candidates is None else types("candidates", candidates),
        shares,
        default_weights=usual.memory.weights[0],
        retentions=np.arange(30, 100) / 100 if model == "ssp-mmc" else RETENTIONS,
    )


def _usual(model: str) -> Reviewer:
    """Return a stack of one reviewer, with the model's defaults."""
    if model == "fsrs":
        return make_reviewers()
    if model == "half-life":
        memory = HalfLifeRegression(np.array([_HALF_LIFE_WEIGHTS]))
        return make_reviewers(goal_stability=180).replace(memory=memory)
    # The setting of Ye, Su and Cao. A card's first grade is its difficulty, and it is learnt once
    # the nearest point of their grid is the last, 1.05^121.
    parts: Any = (np.array([one]) for one in (1.05**120.5, [9.0, 3.0], [0.1] * 10, [1.0]))
    return Reviewer(SspMmc(SspMmc().weights[None]), *parts)

"""Makes a scenario of people who review cards, and checks the weights of their memories."""

from typing import Any

import numpy as np

from jaxteach.core.learners.cards import CardLearner
from jaxteach.core.planning.schedules.plan import RETENTIONS
from jaxteach.core.problem.memory.fsrs import DEFAULT_WEIGHTS, Fsrs
from jaxteach.core.problem.memory.reviewer import Reviewer
from jaxteach.core.problem.memory.task import CardTask
from jaxteach.errors import InputError, located
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.scenarios.reviewer import make_reviewers
from jaxteach.host.scenarios.task import TaskScenario


def make_card_scenario(
    learners: Reviewer,
    candidates: Reviewer | None = None,
    shares: Any = None,
    *,
    default_weights: Any = DEFAULT_WEIGHTS,
    retentions: Any = RETENTIONS,
) -> TaskScenario:
    """Return checked `learners`, whom teachers take for `candidates`: by default themselves."""
    candidates = learners if candidates is None else candidates
    count = len(candidates.goal_stability)
    prior = np.ones(count) if shares is None else values.finite("shares", shares)
    if prior.shape != (count,) or (prior <= 0).any():
        raise InputError(
            f"shares needs a number above 0 for each of the {count:,} candidates, "
            f"not {values.shown(prior)}"
        )
    arrays: Any = prior / prior.sum(), np.array(default_weights), retentions
    return TaskScenario(CardTask(candidates, *arrays), CardLearner(learners))


def weight_rows(memory: Any, name: str, value: Any) -> Floats:
    """Return one row of weights or several for a model like `memory`, stacked in its own shape."""
    if isinstance(memory, Fsrs):
        with located(name):
            return np.asarray(make_reviewers(value).memory.weights)
    rows, shape = np.atleast_2d(values.finite(name, value)), np.shape(memory.weights)[1:]
    if rows.shape[1:] != (size := np.prod(shape),) or not len(rows):
        raise InputError(f"{name} needs {size} numbers in each row, not {values.shown(value)}")
    return rows.reshape(-1, *shape)


def assumed_weights(task: CardTask, name: str, value: Any) -> Floats:
    """Return the one row of weights that a teacher is given."""
    if len(rows := weight_rows(task.candidates.memory, name, value)) > 1:
        raise InputError(f"{name} must be one row, not {len(rows):,}; make a teacher for each")
    return rows.ravel()

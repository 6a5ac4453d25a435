"""When each card of a review log is next due."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from jaxteach.core.numerics.pytree import take
from jaxteach.core.planning.schedules.plan import SchedulePlan
from jaxteach.core.problem.memory.protocol import Card
from jaxteach.core.problem.memory.reviewer import Reviewer
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.runtime.batching import map_on_devices
from jaxteach.host.runtime.machine import local_devices
from jaxteach.workflows.logs.memory.model import MemoryModel
from jaxteach.workflows.logs.memory.replay import replay
from jaxteach.workflows.logs.memory.trials import Trial
from jaxteach.workflows.logs.reading.log import Integers, about
from jaxteach.workflows.logs.reading.reviews import ReviewLog, read_reviews
from jaxteach.workflows.logs.reading.table import Source


def read_for(model: MemoryModel, source: Source, **options: Any) -> ReviewLog:
    """Read a log of the model's learners, whose days by default turn as its own log's did."""
    with about(source):
        log = read_reviews(source, usual=model.calendar, **options)
        _places(log.learner_names, model.names)
    return log


def next_reviews(
    model: MemoryModel, trials: Trial, log: ReviewLog
) -> tuple[pd.DataFrame, list[str]]:
    """Return the table of `Schedule.next_reviews`, and what the user should know of it."""
    places = _places(log.learner_names, model.names)
    last = np.flatnonzero(np.diff(log.card, append=-1))
    weights = model.reviewers.memory.weights[places]
    cards, owners = take(replay(weights, log)[1], last), places[log.learner[last]]
    with jax.enable_x64(True):
        shared = model.reviewers, trials.plan, trials.retention
        retention, days, learnt = map_on_devices(
            _next_review, shared, (owners, cards), local_devices(1), width=1, phase="cards"
        )
    due = log.day[last] + days.astype(int)
    table = pd.DataFrame(
        {
            "learner": np.array(log.learner_names, object)[log.learner[last]],
            "card": log.card_names,
            "last_review": log.dates(log.day[last]),
            **cards._asdict(),
            "retention": retention,
            "days": days.astype(int),
            "due": log.dates(due),
            "learnt": learnt,
        }
    )
    order = np.lexsort((due, log.learner[last]))
    planned = np.asarray(trials.plan.converged)[owners[order]]
    table = table.iloc[order[planned]].reset_index(drop=True)
    table.attrs["rows"] = log.rows
    lost = f"{np.sum(~planned):,} cards have no next review, since their learners have no schedule"
    return table, log.notes + [lost] * (not planned.all())


def _next_review(
    shared: tuple[Reviewer, SchedulePlan, Array], owned: tuple[Array, Card]
) -> tuple[Any, ...]:
    owner, card = owned
    reviewer, plan, fixed = take(shared, owner)
    learnt = reviewer.learnt(card)
    retention = jnp.where(learnt, fixed, plan.retention_of(card))
    return retention, reviewer.days(card, retention), learnt


def _places(names: list[str], known: list[str]) -> Integers:
    """Return where each of a log's learners is in a model. One with no name stands for anyone."""
    if known == [""] or (names == [""] and len(known) == 1):
        return np.zeros(len(names), np.intp)
    if names == [""]:
        raise InputError(
            f"the model has {len(known):,} learners, and the log has no learner column"
        )
    places = pd.Index(known).get_indexer(pd.Index(names))
    if (absent := values.first(places < 0)) is not None:
        raise InputError(
            f"the model has no learner {values.shown(names[absent[0]])}; fit it to this log"
        )
    return places

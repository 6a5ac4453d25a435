"""What a transition log can reveal about the assumptions behind a verdict.

Most checks ask whether something in a learner's past predicts what it should not. A cause that
changes from row to row, and is not logged, leaves no such trace.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from jaxteach.core.problem.problem import Problem
from jaxteach.host.checks.values import Floats, Mask
from jaxteach.workflows.logs.advice.wording import counted
from jaxteach.workflows.logs.likelihoods.types import Types
from jaxteach.workflows.logs.models.model import forecast
from jaxteach.workflows.logs.models.transition_cells import TransitionCells
from jaxteach.workflows.logs.reading.log import Integers

COLUMNS = ["check", "passed", "p_value", "finding"]
ASSIGNMENT = "instructions were assigned at random or on the logged state alone"
ASSUMPTIONS = [
    f"The savings and the advice assume that {ASSIGNMENT}. An instruction that went to stronger "
    "learners or easier tasks, in a way that the log does not show, gets credit that it has not "
    "earned.",
    "They also assume that the next state depends only on the present one, the instruction and the "
    "learner's type, and that learners whose logs stop early are like those who go on.",
    "Passing the checks does not prove any of this, since an unlogged cause may leave no trace. "
    "To be sure, assign the instructions at random.",
]
_LEVEL = 0.01
_MOST_INSTRUCTIONS = 8

_Finding = tuple[str, float, str, str]
"""A check's name and p-value, and what to say if it fails and if it passes."""


def checks(
    cells: TransitionCells, fit: Types, forward: Mask, frame: Problem | None
) -> pd.DataFrame:
    """Test the log. `forward` marks the cells that bring a learner nearer the goal."""
    past = _Past(cells, forward[cells.of_row])
    findings = [
        *_assignment(cells, past),
        _coverage(cells, frame),
        _memory(cells, past, fit, forward),
        _leaving(cells, past),
    ]
    rows = [
        (name, p > _LEVEL, p, f"{passed if p > _LEVEL else failed}.")
        for name, p, failed, passed in findings
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


class _Past:
    """Each row's `learner` and `step`, and whether that step `advanced`."""

    def __init__(self, cells: TransitionCells, advanced: Mask) -> None:
        self.learner, self.advanced = cells.log.codes["learner"], advanced.astype(float)
        self._begins = np.flatnonzero(cells.log.firsts)[self.learner]
        self.step = np.arange(len(self.learner)) - self._begins

    def last(self, values: Floats) -> Floats:
        """Return the value in the learner's row before, or 0."""
        return np.asarray(np.roll(values, 1) * (self.step > 0))

    def mean(self, values: Floats) -> Floats:
        """Return the mean over the learner's earlier rows, drawn a little towards 0."""
        before = np.cumsum(values) - values
        return np.asarray((before - before[self._begins]) / (self.step + 2))


class _Strata:
    """Tests whether two things go together among rows of one stratum."""

    def __init__(self, stratum: Integers, learner: Integers) -> None:
        self._stratum, self._learner = stratum, learner
        self._own = np.unique(
            learner * (stratum.max(initial=0) + 1) + stratum, return_inverse=True
        )[1]
        self._others = np.bincount(stratum)[stratum] - np.bincount(self._own)[self._own]

    def centred(self, values: Any) -> Floats:
        """Subtract the mean of other learners' rows. A learner's own would tie them to its past."""
        totals = np.bincount(self._stratum, values)[self._stratum]
        totals = totals - np.bincount(self._own, values)[self._own]
        left = np.where(self._others > 0, values - totals / np.maximum(self._others, 1), 0)
        return np.asarray(left.round(12))

    def score(self, first: Floats, second: Floats) -> float:
        """Return a z-score for two centred columns, with learners as the independent units."""
        sums = np.bincount(self._learner, first * second)
        return float(sums.sum() / (np.linalg.norm(sums) or 1))


def _strongest(scores: Iterable[tuple[float, str]]) -> tuple[float, float, str]:
    """Return the p-value of the largest score, allowing for their number; that score; its name."""
    found = list(scores)
    score, name = max(found, key=lambda one: (round(abs(one[0]), 6), one[0]))
    return min(2 * len(found) * float(ndtr(-abs(score))), 1), score, name


def _assignment(cells: TransitionCells, past: _Past) -> Iterable[_Finding]:
    action, names = cells.log.codes["action"], cells.log.names["action"]
    strata = _Strata(cells.log.codes["state"], past.learner)
    success = strata.centred(past.advanced)
    outcomes = [strata.centred(recall(success)) for recall in (past.last, past.mean)]
    steps = strata.centred(np.log1p(past.step))
    own, earned, timed = (list[tuple[float, str]]() for _ in range(3))
    for code in np.argsort(-np.bincount(action), kind="stable")[:_MOST_INSTRUCTIONS]:
        given, name = strata.centred(action == code), repr(names[code])
        habits = (strata.centred(recall(given)) for recall in (past.last, past.mean))
        own += [(strata.score(given, habit), name) for habit in habits]
        earned += [(strata.score(given, outcome), name) for outcome in outcomes]
        timed.append((strata.score(given, steps), name))
    for check, scores, cause, words in (
        ("learner", own, "who the learner is", "to learners who had been given it before"),
        ("earlier outcomes", earned, "earlier outcomes", "to learners who had been doing well"),
        ("step number", timed, "the step number", "late in a learner's log"),
    ):
        p, score, name = _strongest(scores)
        failed = (
            f"In the same state, {name} was given {'more' if score > 0 else 'less'} often {words}"
        )
        yield check, p, failed, f"No sign was found that the instruction depends on {cause}"


def _coverage(cells: TransitionCells, frame: Problem | None) -> _Finding:
    codes, names = cells.log.codes, cells.log.names
    rows = np.zeros((len(names["state"]), len(names["action"])))
    np.add.at(rows, (codes["state"], codes["action"]), 1)
    possible = rows.any(axis=1, keepdims=True) & rows.any(axis=0)
    if frame is not None:
        possible[: frame.num_states] &= np.asarray(frame.playable)
    # The chance of no such row, had each instruction been as common there as overall.
    chances = (1 - rows.sum(axis=0) / rows.sum()) ** rows.sum(axis=1, keepdims=True)
    chances = np.where(possible & (rows == 0), np.minimum(chances * possible.sum(), 1), 1)
    state, action = np.unravel_index(chances.argmin(), chances.shape)
    states = int(np.any(chances <= _LEVEL, axis=1).sum())
    failed = (
        f"In {counted(states, 'state')}, an instruction was never tried and so cannot be judged, "
        f"such as {names['action'][action]!r} in {names['state'][state]!r}"
    )
    return "coverage", float(chances.min()), failed, "No busy state lacks a usual instruction"


def _memory(cells: TransitionCells, past: _Past, fit: Types, forward: Mask) -> _Finding:
    tables, pair = np.asarray(fit.tables), cells.pair[cells.of_row]
    chances = np.add.reduceat(tables * forward[:, None], cells.first)
    expected = forecast(
        past.learner,
        np.asarray(fit.shares),
        lambda at: (tables[cells.of_row[at]], chances[pair[at]]),
    )
    strata, surprise = _Strata(pair, past.learner), past.advanced - expected
    repeated = cells.log.codes["action"] == np.roll(cells.log.codes["action"], 1)
    causes = {
        "after a step forward": past.last(surprise),
        "when the instruction was repeated": repeated * (past.step > 0),
    }
    outcome = strata.centred(surprise)
    p, score, when = _strongest(
        (strata.score(outcome, strata.centred(cause)), when) for when, cause in causes.items()
    )
    failed = (
        f"Learners moved forward {'more' if score > 0 else 'less'} often {when}, "
        "so the state leaves out something that matters"
    )
    return "memory", p, failed, "No sign was found that the next state depends on the step before"


def _leaving(cells: TransitionCells, past: _Past) -> _Finding:
    going = ~np.isin(cells.log.codes["next_state"], [*cells.goal, *cells.traps])
    strata = _Strata(past.step[going], past.learner[going])
    stopped = strata.centred(np.roll(cells.log.firsts, -1)[going])
    success = past.advanced - past.advanced.mean()
    p, score, _ = _strongest(
        (strata.score(stopped, strata.centred(outcome[going])), "")
        for outcome in (success, past.mean(success) + success / (past.step + 2))
    )
    failed = (
        f"Logs stopped short of the goal more often for learners who were doing "
        f"{'well' if score > 0 else 'badly'}, so the figures describe only those who would stay"
    )
    return "leaving", p, failed, "No sign was found that logs stop early because of outcomes"

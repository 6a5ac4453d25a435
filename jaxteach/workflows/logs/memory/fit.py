"""`fit_reviews`: from a review log to a memory model."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from jaxteach.core.problem.memory.protocol import LAPSE
from jaxteach.errors import InputError
from jaxteach.host.checks.values import Floats, Mask
from jaxteach.host.runtime.progress import Progress, report, shown
from jaxteach.host.scenarios.reviewer import checked_goal, make_reviewers
from jaxteach.workflows.logs.likelihoods.reviews import FIRST, Reviews
from jaxteach.workflows.logs.memory import habits, heldout
from jaxteach.workflows.logs.memory.batch import fit_weights
from jaxteach.workflows.logs.memory.lanes import gaps_of
from jaxteach.workflows.logs.memory.model import MemoryModel, naming
from jaxteach.workflows.logs.notes import warn
from jaxteach.workflows.logs.reading.log import Integers, about
from jaxteach.workflows.logs.reading.reviews import ReviewLog, read_reviews
from jaxteach.workflows.logs.reading.table import Source

_FEW_REVIEWS = 100


def fit_reviews(
    log: Source | ReviewLog,
    *,
    test_from: Any = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    day_starts: float | None = None,
    timezone: Any = None,
    goal_stability: float = 365,
    progress: Progress = False,
) -> MemoryModel:
    """Fit each learner's FSRS-6 weights, costs and grades in a review log, and test the weights.

    Everything is shrunk towards the defaults. Every row updates its card, but only a review on a
    later day than the card's last is scored. To its account, `rows` adds how many were `scored`,
    and of those how many were `held_out` for the test, and `fitted` for the model returned.

    Args:
        log: Any that `fit` reads, with `card`, `grade`, and `day` or `time`.
            It may have `learner` and `seconds`.
        test_from: A day number or a date. The model is fitted to the rows before it, and tested on
            the rest. By default a fit is tested on each learner's last fifth of scored reviews,
            and the model returned is then fitted to every row.
        columns: The column for each role, where its name is another.
        encoding: A text file's, such as `"cp1251"`; by default it is detected.
        day_starts: The hour at which the day turns, in a log of times; by default 4.
        timezone: The learner's, such as `"Europe/Berlin"`.
        goal_stability: The days of stability at which `schedule` counts a card as learnt.
        progress: Whether to show a bar, or a function to call with the work done and its total.

    Example:
        >>> card, day = np.divmod(np.arange(600), 3)  # each is seen on days 0, 2 and 4
        >>> grade = np.where((day > 0) & (card % 3 == 0), 1, 3)  # and a third never stick
        >>> reviews = {"card": card, "day": card + 2 * day, "grade": grade, "seconds": 9 - grade}
        >>> scores = jaxteach.fit_reviews(reviews).heldout_loglik_per_row
        >>> print(f"{scores['model']:.2f} against {scores['default']:.2f}")
        -0.34 against -0.71
    """
    goal = checked_goal(goal_stability)
    with about(log), shown(progress):
        report("reading")
        rows = read_reviews(log, columns, encoding, day_starts=day_starts, timezone=timezone)
        model = _fitted(rows, None if test_from is None else rows.day_of(test_from), goal)
    warn(model.notes)
    return model


def _fitted(log: ReviewLog, test_from: int | None, goal: float) -> MemoryModel:
    gap = gaps_of(log.card, log.day)
    scored = _scored(gap)
    if test_from is None:
        later = heldout.last_fifth(log, scored)
        parts = [~later, np.ones_like(later)]
    else:
        later = heldout.from_day(log, scored, test_from)
        parts = [~later]
    held, used = later & scored, parts[-1]
    weights, converged = _fit_parts(log, gap, parts)
    report("testing")
    scores, calibration = heldout.tested(weights[0], log, held)
    costs, timed = habits.costs(log, gap, used)
    counts = {"scored": scored, "held_out": held, "fitted": used & scored}
    return MemoryModel(
        log.learner_names,
        make_reviewers(weights[-1], goal, costs, *habits.grade_chances(log, gap, used)),
        log.calendar,
        rows=log.rows | {name: int(marked.sum()) for name, marked in counts.items()},
        order=log.order,
        heldout_loglik_per_row=scores,
        notes=[
            *log.notes,
            *_learner_notes(log, used & scored, converged, timed),
            *_test_notes(scores, int(held.sum())),
        ],
        test_from=None if test_from is None else log.dates(test_from).item(),
        calibration=calibration,
    )


def _scored(gap: Integers) -> Mask:
    if not (gap > 0).any():
        seen = "only once" if (gap == FIRST).all() else "on only one day"
        raise InputError(
            f"each card is seen {seen}, so the log shows no forgetting; "
            "a fit needs reviews on a later day than the card's last"
        )
    return gap > 0


def _fit_parts(log: ReviewLog, gap: Integers, parts: list[Mask]) -> tuple[Floats, Mask]:
    """Return the weights for each part, `[parts, L, 21]`, and whose fits all converged."""
    count, (part, row) = len(log.learner_names), np.nonzero(parts)
    reviews, owner = Reviews(gap[row], log.grade[row]), part * count + log.learner[row]
    weights, converged = fit_weights(reviews, owner, len(parts) * count)
    return weights.reshape(len(parts), count, -1), converged.reshape(-1, count).all(axis=0)


def _learner_notes(log: ReviewLog, fitted: Mask, converged: Mask, timed: Mask) -> Iterator[str]:
    reviews, lapses = (
        np.bincount(log.learner[rows], minlength=len(log.learner_names))
        for rows in (fitted, fitted & (log.grade == LAPSE))
    )
    some = reviews > 0
    findings = [
        (~some, "no review to fit came on a later day than its card's last, so the defaults stand"),
        (
            some & (reviews < _FEW_REVIEWS),
            f"too little data: under {_FEW_REVIEWS} reviews, so the weights are near the defaults",
        ),
        (
            some & (lapses == 0),
            "no lapse to fit, so the log cannot show how fast cards are forgotten; if Hard was "
            "given to forgotten cards, the weights overstate recall",
        ),
        (
            some & (lapses == reviews),
            "every review to fit is a lapse, so the log cannot show what a recall gains",
        ),
        (~converged, "the fit did not converge, so the weights are rough"),
        (
            some & ~timed,
            "no review to fit was timed, so the costs are the defaults; "
            "map any column of durations to `seconds` or `milliseconds`",
        ),
    ]
    for whose, finding in findings:
        if whose.any():
            yield naming(log.learner_names, whose) + finding


def _test_notes(scores: dict[str, Any], held: int) -> Iterator[str]:
    if not held:
        yield "nothing could be held out: no learner has scored reviews on two different days"
    elif round(scores["model"], 4) < round(scores["default"], 4):
        yield (
            f"the fit predicts the {held:,} held-out review{'s' * (held > 1)} worse than the "
            f"default weights do: a log loss of {-scores['model']:.4f} against "
            f"{-scores['default']:.4f}"
        )

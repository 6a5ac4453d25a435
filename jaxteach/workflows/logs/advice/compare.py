"""`compare`: what should these learners be given, and would adaptive teaching help them?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats, Mask
from jaxteach.host.exact.solve import solve
from jaxteach.host.runtime.progress import report, shown
from jaxteach.workflows.logs.advice import checks, choices, portraits, stopping
from jaxteach.workflows.logs.advice.comparison import Comparison
from jaxteach.workflows.logs.advice.halves import (
    aligned,
    fixed_costs,
    memberships,
    split,
    teaching_costs,
)
from jaxteach.workflows.logs.advice.outlook import outlook
from jaxteach.workflows.logs.advice.recommendations import favourite, recommendations
from jaxteach.workflows.logs.advice.verdict import BASELINES, OF_ANSWERS, savings_table, verdict
from jaxteach.workflows.logs.likelihoods.types import Types
from jaxteach.workflows.logs.models import evidence
from jaxteach.workflows.logs.models.answer_cells import AnswerCells
from jaxteach.workflows.logs.models.fit import of_types, tabulate
from jaxteach.workflows.logs.models.model import Model
from jaxteach.workflows.logs.models.transition_cells import TransitionCells
from jaxteach.workflows.logs.models.types import types_of
from jaxteach.workflows.logs.notes import warn
from jaxteach.workflows.logs.reading.log import about, read_log
from jaxteach.workflows.logs.reading.table import Source

_NO_TYPES = (
    "The types predict new learners no better than one does, so they get no advice of their own."
)


def compare(
    log: Source,
    *,
    problem: Problem | None = None,
    types: int | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    threshold: float = 0.5,
    skills: Sequence[str] | None = None,
    mastery: int = 3,
    goal: Sequence[str] | None = None,
    repeats: int = 20,
    penalty: float | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Comparison:
    """Advise which instruction to give, and estimate what adapting would save on new learners.

    The arguments are those of `fit`, with `problem` giving only the names, the goal and the costs.
    The learners are split in half `repeats` times, and each half is one resample. An answer log
    gets each skill's rule for stopping instead, where leaving a skill unlearnt costs `penalty`
    questions, by default 200.

    Example:
        >>> result = jaxteach.compare(log, types=3, goal=["level 8"], repeats=4)
        >>> result.gain, result.savings.shape
        (True, (12, 7))
        >>> result.recommendations[0]
        "For type 0: give 'diagram' in every state (best in 100% of resamples)."
    """
    repeats, seed = values.whole("repeats", repeats, least=2, most=1000), values.whole("seed", seed)
    with about(log), shown(progress):
        report("reading")
        rows = read_log(log, columns, threshold, encoding)
        if penalty is not None and not rows.of_answers:
            raise InputError("this is a transition log, so `penalty` does not apply")
        cells: Any = tabulate(rows, problem, skills, mastery, goal)
        if (count := cells.counts.shape[0]) < 4:
            raise InputError(
                f"too little data: a comparison needs 4 learners, and the log has {count}"
            )
        rules = _rules(rows, penalty, seed) if rows.of_answers else {}
        model, whole = of_types(cells, types, threshold, seed)
        # An answer log needs only the half that its calibration is fitted on.
        halves = split(count, repeats, seed)[:, : 1 if rows.of_answers else None]
        fits = types_of(cells, halves, len(model.theta0), seed)
        members = memberships(cells, whole)
        if rows.of_answers:
            found = rules | _of_answers(cells, model, members)
        else:
            found = _of_transitions(cells, model, whole, members, halves, fits, problem, seed)
    warn(found["notes"])
    return Comparison(
        model=model,
        learning_curves=evidence.learning_curves(cells, members),
        calibration=evidence.calibration(cells, fits[0], ~halves[:, 0]),
        learners=portraits.learners_table(rows.names["learner"], members),
        **found,
    )


def _rules(log: Any, penalty: float | None, seed: int) -> dict[str, Any]:
    penalty = stopping.PENALTY if penalty is None else penalty
    report("tracing each skill")
    table = stopping.stopping_table(log, penalty, seed)
    return {
        "stopping": table,
        "recommendations": stopping.recommendations(table),
        "assumptions": stopping.assumptions(penalty),
    }


def _of_answers(cells: AnswerCells, model: Model, members: Floats) -> dict[str, Any]:
    # Independent skills cost the same in any order, so there is nothing to simulate.
    costs = np.broadcast_to(_known_costs(model), (2, 1 + len(BASELINES), len(model.theta0)))
    return {
        "ceiling": 0.0,
        "savings": savings_table(costs, model.theta0[None]),
        "gain": False,
        "verdict": OF_ANSWERS,
        "notes": list(model.notes),
        "advice": pd.DataFrame(columns=choices.COLUMNS),
        "types": portraits.types_table(model, members, portraits.of_answers(cells, members)),
        "outlook": "No number of learners would let an answer log show a gain.",
        "checks": pd.DataFrame(columns=checks.COLUMNS),
    }


def _of_transitions(
    cells: TransitionCells,
    model: Model,
    whole: Types,
    members: Floats,
    halves: Mask,
    fits: list[Types],
    frame: Problem | None,
    seed: int,
) -> dict[str, Any]:
    size, repeats = len(model.theta0), len(fits) // 2
    resamples = [aligned(cells, fit, members) for fit in fits]
    ceiling, savings, truncated = _savings(
        cells, model, whole, fits[:repeats], resamples[repeats:], seed
    )
    report("advising")
    groups = choices.choices(cells, whole, halves, resamples)
    descriptions = [portraits.of_transitions(cells, groups[str(kind)]) for kind in range(size)]
    scores = model.heldout_loglik_per_row
    # Types that were forced on learners who are alike would turn noise into advice.
    if not (typed := size > 1 and scores["model"] > scores["pooled"]):
        groups = {"all": groups["all"]}
    caution = [_NO_TYPES] * (size > 1 and not typed)
    advice = choices.advice_table(groups)
    tested = checks.checks(cells, whole, groups["all"].forward, frame)
    failures = tested["finding"][~tested["passed"]].tolist()
    gain, words = verdict(
        savings, ceiling, size, truncated["adaptive"] > 0, favourite(advice), failures
    )
    needed, prospect = None, "The learners needed cannot be estimated without a verdict."
    if not words.startswith("No verdict"):
        needed, prospect = outlook(savings, size, len(members), ceiling * typed)
    cut = [
        f"{episodes:,} {name} episodes were truncated, so that cost is a lower bound"
        for name, episodes in truncated.items()
        if episodes
    ]
    return {
        "ceiling": ceiling,
        "savings": savings,
        "gain": gain,
        "verdict": words,
        "notes": [*model.notes, *cut],
        "recommendations": recommendations(advice, groups, cells.log.names["action"]) + caution,
        "advice": advice.reset_index(drop=True),
        "types": portraits.types_table(model, members, descriptions),
        "learners_needed": needed,
        "outlook": prospect,
        "assumptions": list(checks.ASSUMPTIONS),
        "checks": tested,
        "stopping": pd.DataFrame(columns=stopping.COLUMNS),
    }


def _savings(
    cells: TransitionCells,
    model: Model,
    whole: Types,
    teachers: list[Types],
    worlds: list[Types],
    seed: int,
) -> tuple[float, pd.DataFrame, dict[str, int]]:
    """Return the ceiling, the savings over the splits, and each teacher's truncated episodes."""
    known, names = _known_costs(model), ("adaptive", "fixed-order")
    if not np.isfinite(known).all():
        return np.nan, savings_table(None, None), dict.fromkeys(names, 0)
    fixed = fixed_costs(cells, whole, model.problem, model.scenario.starts[0]) @ model.theta0
    ceiling, runs = max(1 - float(model.theta0 @ known / (fixed.min() or 1)), 0), []
    for k, pair in enumerate(zip(teachers, worlds, strict=True)):
        report("teaching each split", k, len(worlds))
        runs.append(teaching_costs(cells, *pair, seed + k))
    costs, truncated = map(np.stack, zip(*runs, strict=True))
    savings = savings_table(costs, np.stack([world.shares for world in worlds]))
    return ceiling, savings, dict(zip(names, truncated.sum(axis=0).tolist(), strict=True))


def _known_costs(model: Model) -> Floats:
    """Return the least cost of teaching each type, were it known."""
    costs = solve(model.problem, np.eye(len(model.theta0))).values
    return np.asarray(costs[:, model.scenario.starts[0]])

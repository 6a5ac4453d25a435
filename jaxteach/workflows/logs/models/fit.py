"""`fit`: from a log to a model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.exact.solve import solve
from jaxteach.host.files.model import Fit
from jaxteach.host.runtime.progress import report, shown
from jaxteach.host.scenarios.learner import pull_inside
from jaxteach.workflows.logs.likelihoods.types import Types
from jaxteach.workflows.logs.models.answer_cells import AnswerCells
from jaxteach.workflows.logs.models.cells import FEW_LEARNERS, Tabular
from jaxteach.workflows.logs.models.known_features import KnownFeatures
from jaxteach.workflows.logs.models.model import Model
from jaxteach.workflows.logs.models.spread import spread
from jaxteach.workflows.logs.models.transition_cells import TransitionCells, commonest_start
from jaxteach.workflows.logs.models.types import choose_types
from jaxteach.workflows.logs.notes import warn
from jaxteach.workflows.logs.reading.log import Log, about, read_log
from jaxteach.workflows.logs.reading.table import Source


def fit(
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
    seed: int = 0,
    progress: bool = False,
) -> Model:
    """Fit a model of the learners in a log: θ0 and δ0 for known features, or else learner types.

    Args:
        log: A CSV file, which may be compressed, an Excel workbook, a data frame or named arrays.
            An answer log has `learner`, `skill` and `correct`; a transition log has `learner`,
            `state`, `action` and `next_state`. Either may have `order`.
        problem: A transition log's known features. With `types`, or if it has one component, it
            gives only the names, the goal and the costs.
        types: K; by default it is chosen on held-out learners.
        columns: The column for each role, where its name is another.
        encoding: A text file's, such as `"cp1251"`; by default it is detected.
        threshold: The least score that counts as right.
        skills: Those of an answer log that the problem teaches; by default the three commonest.
        mastery: The right answers in a row that finish a skill.
        goal: A transition log's goal states; by default those that nobody leaves.
        seed: For the folds and the restarts.
        progress: Whether to show a bar.

    Example:
        >>> model = jaxteach.fit("examples/simulated_log.csv", types=3, goal=["level 8"])
        >>> model.theta0.round(1), model.rows["dropped"]
        (array([0.5, 0.3, 0.2]), {})
    """
    seed = values.whole("seed", seed)
    with about(log), shown(progress):
        report("reading")
        rows = read_log(log, columns, threshold, encoding)
        report("fitting")
        if isinstance(problem, Problem) and problem.feasible.dimension and types is None:
            _refuse_options(rows, problem, skills, goal)
            if goal is not None:
                raise InputError("a problem with known features brings its own goal")
            model = _known(KnownFeatures(rows, problem), seed)
        else:
            cells = tabulate(rows, problem, skills, mastery, goal)
            model = of_types(cells, types, threshold, seed)[0]
    warn(model.notes)
    return model


def tabulate(log: Log, problem: Problem | None, skills: Any, mastery: int, goal: Any) -> Tabular:
    """Return the cells of either kind of log."""
    _refuse_options(log, problem, skills, goal)
    return (
        AnswerCells(log, mastery, skills) if log.of_answers else TransitionCells(log, problem, goal)
    )


def of_types(cells: Tabular, size: int | None, threshold: float, seed: int) -> tuple[Model, Types]:
    """Fit types: their tables are the components, and their shares θ0."""
    log, count = cells.log, cells.counts.shape[0]
    size = None if size is None else values.whole("types", size, least=1, most=64)
    types, scores = choose_types(cells, size, seed)
    tables, shares = np.asarray(types.tables), np.asarray(types.shares)
    problem, start = cells.problem(tables)
    learners = np.eye(len(shares))
    if not types.converged:
        log.notes.append("EM had not settled at its cap, so the types are rough")
    if count >= FEW_LEARNERS and shares[-1] * count < 5:
        log.notes.append("too little data: a type has under 5 learners")
    if not np.isfinite(float(solve(problem, shares).values[start])):
        log.notes.append(
            f"the goal is unreachable: from {(problem.state_names or ())[start]!r}, no "
            "instructions seen in the log are sure to lead there"
        )
    answers = cells.answers(tables, threshold) if isinstance(cells, AnswerCells) else None
    delta0 = float(np.linalg.norm(learners - shares, axis=1).max())
    found = shares.tolist(), delta0, True, learners.tolist(), [start]
    return Model(problem, Fit(*found, log.rows, log.order, scores, _notes(log), answers)), types


def _known(known: KnownFeatures, seed: int) -> Model:
    known.refuse_the_impossible()
    log, problem, folds = known.log, known.problem, known.folds(seed)
    thetas = known.most_likely(folds)
    spreads = [spread(known, theta, group) for theta, group in zip(thetas, folds.T, strict=True)]
    scores = known.held_out(folds, thetas, [one.delta0 for one in spreads])
    theta0, whole = thetas[-1], spreads[-1]
    log.notes += whole.notes
    steps = (0, 1, -1) if whole.axis.any() else (0,)
    learners = [
        pull_inside(problem.feasible, theta0 + k * whole.axis, theta0).tolist() for k in steps
    ]
    found = theta0.tolist(), whole.delta0, False, learners, [commonest_start(log)]
    return Model(problem, Fit(*found, log.rows, log.order, scores, _notes(log)))


def _notes(log: Log) -> list[str]:
    count = len(log.names["learner"])
    few = f"too little data: {count} learner{'s' * (count > 1)}, where {FEW_LEARNERS} would be few"
    return [few] * (count < FEW_LEARNERS) + log.notes


def _refuse_options(log: Log, problem: Any, skills: Any, goal: Any) -> None:
    if not isinstance(problem, Problem | None):
        raise InputError(f"problem must come from load_problem, not be {values.shown(problem)}")
    unused = {"problem": problem, "goal": goal} if log.of_answers else {"skills": skills}
    for name, value in unused.items():
        if value is not None:
            kind = "an answer" if log.of_answers else "a transition"
            raise InputError(f"this is {kind} log, so `{name}` does not apply")

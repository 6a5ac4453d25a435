"""A fitted model, and its predictions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.particles import draw_particles
from jaxteach.errors import InputError
from jaxteach.host.checks.values import Floats, shown
from jaxteach.host.files.model import Answers, Fit, read_model, write_model
from jaxteach.host.files.text import PathLike
from jaxteach.workflows.logs.models.answer_cells import histories
from jaxteach.workflows.logs.models.known_features import PARTICLES, KnownFeatures
from jaxteach.workflows.logs.notes import warn
from jaxteach.workflows.logs.reading.log import Integers, Log, about, read_log
from jaxteach.workflows.logs.reading.table import Source

_BLOCK = 8192


class Model:
    """What `fit` and `load_model` return.

    Attributes:
        scenario: The problem with its learners and prior, for `sweep` and `Lesson`. The learners
            are one of each type; or θ0, and a standard deviation to either side of it. They weigh
            the same; `scenario.replace(shares="fitted")` weighs types by their shares.
        problem: That problem.
        theta0: θ0, `[d]`; the types' shares.
        delta0: δ0. It covers every type, or 95% of learners on known features.
        rows: How many were `read`, `used` and, by reason, `dropped`.
        order: The order used, in words.
        heldout_loglik_per_row: Of the `model` and of one `pooled` learner, in nats.
        notes: What was assumed, and what the log was too small for.

    Example:
        >>> model = jaxteach.fit("examples/simulated_log.csv", types=3, goal=["level 8"])
        >>> model.save(tmp_path / "model.json")
        >>> jaxteach.Lesson(model.scenario).state
        'level 0'
    """

    def __init__(self, problem: Problem, fit: Fit) -> None:
        self._fit = fit
        self.problem, self.scenario = problem, fit.scenario(problem)
        self.theta0, self.delta0 = np.array(fit.theta0), fit.delta0
        self.rows, self.order, self.notes = fit.rows, fit.order, fit.notes
        self.heldout_loglik_per_row = fit.heldout_loglik_per_row

    def __repr__(self) -> str:
        size = len(self.theta0)
        parts = f"{size} {'type' if self._fit.pure_types else 'component'}{'s' * (size > 1)}"
        return (
            f"<Model: {parts}, {self.problem.num_states:,} states, {self.rows.get('used')} rows, "
            f"theta0={shown(self.theta0.round(4))}, delta0={self.delta0:.4g}>"
        )

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, atomically. `run`, `solve` and `teach` take it as it is."""
        write_model(self.problem, self._fit, path)

    def predict(
        self, log: Source, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
    ) -> pd.DataFrame:
        """Predict each row of a log from the same learner's earlier rows in it.

        The model keeps no learner's name, so each starts from the prior. Returns, by row number,
        the `learner`, the `chance` of a right answer or of the transition, and a `note` where only
        the prior was known. `attrs["rows"]` accounts for the rows left out.
        """
        answers = self._fit.answers
        with about(log):
            rows = read_log(log, columns, answers.threshold if answers else 0.5, encoding)
            if rows.of_answers != (answers is not None):
                raise InputError("the model was fitted to the other kind of log")
            chances, unknown = self._answers(rows, answers) if answers else self._moves(rows)
        warn(rows.notes)
        notes = np.where(rows.firsts, "new learner: the prior", "").astype(object)
        notes[unknown] = "unseen skill: the prior" if answers else "no component allows it"
        learners = np.array(rows.names["learner"], object)[rows.codes["learner"]]
        table = pd.DataFrame({"learner": learners, "chance": chances, "note": notes}, rows.numbers)
        table.attrs["rows"] = rows.rows
        return table.rename_axis("row").sort_index()

    def _answers(self, log: Log, answers: Answers) -> tuple[Floats, Any]:
        names, skill = log.names["skill"], log.codes["skill"]
        tables = np.array([answers.skills.get(name, answers.any_skill) for name in names])
        right = tables[skill, :, np.minimum(histories(log)[1], tables.shape[2] - 1)]
        met = np.where(log.codes["correct"][:, None], right, 1 - right)
        chances = forecast(log.codes["learner"], self.theta0, lambda at: (met[at], right[at]))
        return chances, np.array([name not in answers.skills for name in names])[skill]

    def _moves(self, log: Log) -> tuple[Floats, Any]:
        known = KnownFeatures(log, self.problem)
        particles, weights = np.eye(len(self.theta0)), self.theta0
        if not self._fit.pure_types:
            prior = self.theta0, self.delta0, PARTICLES
            particles, weights = draw_particles(self.problem.feasible, *prior)
        table = known.chances(particles)
        chances = forecast(log.codes["learner"], weights, lambda at: (table[known.of_row[at]],) * 2)
        return chances * known.possible[known.of_row], ~known.possible[known.of_row]


def load_model(path: PathLike) -> Model:
    """Read a model that `Model.save` or `jaxteach fit` wrote.

    Example:
        >>> model = jaxteach.fit("examples/simulated_log.csv", types=3, goal=["level 8"])
        >>> model.save(tmp_path / "model.json")
        >>> jaxteach.load_model(tmp_path / "model.json").problem.num_components
        3
    """
    problem, fit = read_model(path)
    if fit is None:
        raise InputError(f"{path}: this is a plain problem file; read it with load_problem")
    return Model(problem, fit)


def forecast(
    learner: Integers, prior: Floats, chances: Callable[[slice], tuple[Floats, ...]]
) -> Floats:
    """Return the chance of an event at each row, given that learner's earlier rows.

    `chances` gives, for some rows and each type, the chance of what happened and of the event.
    """
    result, carried = np.empty(len(learner)), np.zeros(len(prior))
    for begin in range(0, len(learner), _BLOCK):
        block = slice(begin, begin + _BLOCK)
        met, event = chances(block)
        sums = np.cumsum(np.log(met), axis=0)
        before, firsts = sums - np.log(met), np.searchsorted(learner, learner[block]) - begin
        offsets = np.where(firsts[:, None] < 0, carried, -before[np.maximum(firsts, 0)])
        result[block] = np.sum(softmax(before + offsets + np.log(prior), axis=1) * event, axis=1)
        carried = sums[-1] + offsets[-1]
    return result

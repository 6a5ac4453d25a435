"""An answer log's states: the run of right answers in each skill."""

from collections.abc import Sequence

import numpy as np

from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.files.model import Answers
from jaxteach.host.scenarios.problem import make_problem
from jaxteach.host.scenarios.runs import run_states
from jaxteach.workflows.logs.models.cells import Tabular
from jaxteach.workflows.logs.models.curves import Accuracy, Curve
from jaxteach.workflows.logs.reading.log import Integers, Log

MOST_STATES = 70_000
_DEFAULT_SKILLS = 3
_CURVE = 20


def histories(log: Log) -> tuple[Integers, Integers]:
    """Return, for each row, the learner's attempts at that skill, and its run of right ones."""
    places, begins = log.by_skill()
    right = log.codes["correct"][places]
    steps, back = np.arange(len(places)), np.argsort(places)
    attempts, runs = (
        steps - np.maximum.accumulate(np.where(resets, steps, 0))
        for resets in (begins, begins | (np.roll(right, 1) == 0))
    )
    return attempts[back], runs[back]


class AnswerCells(Tabular):
    """A pair is a skill and a run, and its cells are a wrong and a right answer.

    A skill is mastered after `mastery` right answers in a row; longer runs share the last table.
    """

    def __init__(self, log: Log, mastery: int, skills: Sequence[str] | None) -> None:
        self.mastery, names = values.whole("mastery", mastery, least=1, most=20), log.names["skill"]
        self.attempts, runs = histories(log)
        pairs = log.codes["skill"] * self.mastery + np.minimum(runs, self.mastery - 1)
        count = len(names) * self.mastery
        super().__init__(log, 2 * pairs + log.codes["correct"], np.repeat(np.arange(count), 2))
        rows = np.bincount(log.codes["skill"])
        self.taught = sorted(np.argsort(-rows, kind="stable")[:_DEFAULT_SKILLS].tolist())
        if skills is not None:
            given = skills if values.is_list(skills) else [skills]
            chosen = (values.index("skill", str(name), len(names), names) for name in given)
            self.taught = list(dict.fromkeys(chosen))
        elif len(names) > _DEFAULT_SKILLS:
            taught = ", ".join(repr(names[skill]) for skill in self.taught)
            log.notes.append(
                f"the problem teaches the skills with most answers, {taught}; choose with `skills`"
            )
        if not 1 < (states := (self.mastery + 1) ** len(self.taught)) <= MOST_STATES:
            raise InputError(
                f"{len(self.taught)} skills make {states:,} states; choose at least one skill, "
                f"and few enough for {MOST_STATES:,} states"
            )
        self._note_thin_data(rows)

    def problem(self, tables: Floats) -> tuple[Problem, int]:
        runs, layout = run_states(len(self.taught), self.mastery)
        pairs = np.array(self.taught) * self.mastery + np.minimum(runs, self.mastery - 1)
        problem = make_problem(
            components=tables.T[:, 2 * pairs[..., None] + np.arange(2)],
            actions=[self.log.names["skill"][skill] for skill in self.taught],
            **layout,
        )
        return problem, 0

    def answers(self, tables: Floats, threshold: float) -> Answers:
        """Return the chances of a right answer in every skill, for the model file."""
        right = tables[1::2].reshape(-1, self.mastery, tables.shape[1]).swapaxes(1, 2)
        skills = dict(zip(self.log.names["skill"], right.tolist(), strict=True))
        overall = np.average(right, axis=0, weights=np.bincount(self.log.codes["skill"]))
        return Answers(float(threshold), skills, overall.tolist())

    def events(self) -> Integers:
        return np.arange(1, len(self.pair), 2)

    def progress(self) -> Curve:
        early = self.attempts < _CURVE
        places = self.log.codes["learner"][early], self.attempts[early]
        right, given = np.zeros((2, self.counts.shape[0], places[1].max() + 2))
        np.add.at(right, places, self.log.codes["correct"][early])
        np.add.at(given, places, 1)
        given[self.log.codes["learner"][self.attempts == _CURVE], -1] = 1
        return Accuracy(right[:, :-1], given)

    def _note_thin_data(self, rows: Integers) -> None:
        names = self.log.names["skill"]
        self.note_thin_pairs(
            {
                skill * self.mastery + run: f"{names[skill]!r} after {run} right"
                for skill in self.taught
                for run in range(self.mastery)
            }
        )
        right = np.bincount(self.log.codes["skill"], self.log.codes["correct"])
        if len(flat := np.flatnonzero((right == 0) | (right == rows))):
            self.log.notes.append(
                f"too little data: {len(flat):,} of the skills, such as {names[flat[0]]!r}, "
                "were always answered right, or always wrong"
            )

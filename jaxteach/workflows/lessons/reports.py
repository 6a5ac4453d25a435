"""What a person reports in a lesson: a table's states, or a hidden learner's observations."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxteach.core.problem.concepts import FAILED, ConceptTask, report_parts
from jaxteach.core.problem.memory.protocol import LAPSE
from jaxteach.core.problem.memory.task import NEW, CardTask
from jaxteach.core.problem.pomdp import Pomdp
from jaxteach.core.problem.problem import Problem
from jaxteach.core.problem.spaces import Choices
from jaxteach.core.problem.task import Task
from jaxteach.errors import InputError
from jaxteach.host.checks import values, words
from jaxteach.host.scenarios.runs import answer_moves

# Reports an end that has no state or observation of its own, such as an epiphany with no goal.
_ADDED_GOAL = "goal"
_ANSWERS = dict.fromkeys((*words.WRONG, "0"), False) | dict.fromkeys((*words.RIGHT, "1"), True)

Steps = Sequence[tuple[int, int]]
"""Each instruction so far, with the position that followed."""


class Reports:
    """Positions are numbered as `choices`, and the next number is the added goal, if any."""

    what: str
    ending = "the learner has reached the goal"

    def __init__(self, choices: Choices, adds_goal: bool) -> None:
        self.choices, self._adds_goal = choices, adds_goal

    def position_of(self, report: int | str, answers: Sequence[int] = ()) -> int:
        """Return a report's number. A name wins over a word for either of the `answers`."""
        count, names = self.choices.count, self.choices.names
        if len(answers) and isinstance(report, bool | np.bool_):
            return int(answers[int(report)])
        if isinstance(report, str) and words.meant(self.what, report, names or ()) is None:
            word = words.folded(report)
            if self._adds_goal and word == _ADDED_GOAL:
                return count
            if len(answers) and word in _ANSWERS:
                return int(answers[_ANSWERS[word]])
            if len(answers):
                known = dict.fromkeys(("right", "wrong", *(names or ())))
                values.choice(f"answer or {self.what}", report, known)
        return number_of(self.what, report, Choices(count + self._adds_goal, names))

    def answers(self, position: int, action: int) -> Sequence[int]:
        """Return the positions after a wrong and a right answer, if this is a question."""
        return ()

    def name_of(self, position: int) -> Any:
        """Return what a person would call it, or None before the first observation."""
        names = self.choices.names or range(self.choices.count)
        return None if position < 0 else names[position] if position < len(names) else _ADDED_GOAL

    def start_of(self, start: int | str | None) -> tuple[int, int]:
        """Return a start's number, and the first position."""
        raise NotImplementedError

    def ended(self, steps: Steps, position: int) -> bool:
        """Return whether the episode is over, after these steps or none."""
        raise NotImplementedError

    def refusal(self, position: int, action: int) -> str:
        """Say why an instruction that exists may not be given here, or nothing."""
        return ""

    def surprise(self, start: int, steps: Steps) -> str:
        """Say why the last step cannot have happened, or nothing."""
        return ""


class StateReports(Reports):
    """The learner's whole state is reported."""

    what = "state"

    def __init__(self, problem: Problem) -> None:
        super().__init__(Choices(problem.num_states, problem.state_names), not problem.goal.any())
        self._problem, self._moves = problem, answer_moves(problem)

    def answers(self, position: int, action: int) -> Sequence[int]:
        return () if self._moves is None else self._moves[position, action].tolist()

    def start_of(self, start: int | str | None) -> tuple[int, int]:
        state = number_of("state", start, self.choices)
        return state, state

    def ended(self, steps: Steps, position: int) -> bool:
        return position == self.choices.count or bool(self._problem.goal[position])

    def refusal(self, position: int, action: int) -> str:
        if self._problem.allowed[position, action]:
            return ""
        return f"that instruction is not allowed in state {self.name_of(position)!r}"

    def surprise(self, start: int, steps: Steps) -> str:
        problem, (action, position) = self._problem, steps[-1]
        pair: Any = steps[-2][1] if len(steps) > 1 else start, action
        weights, successors = problem.features.row(*pair)
        jumped = problem.discount < 1 and position == problem.jump_target
        if jumped or weights[:, np.arange(problem.num_states)[successors] == position].any():
            return ""
        hint = "" if self._moves is None else " (for an answer, report 'right' or 'wrong')"
        return f"no component moves to {self.name_of(position)!r} here{hint}"


class ObservationReports(Reports):
    """The state is hidden, and what the learner does is reported."""

    what = "observation"

    def __init__(self, task: Task) -> None:
        if task.observations is None or not isinstance(task.instructions, Choices):
            raise InputError(
                f"a lesson needs a list of what can be observed, and {task.noun} has none"
            )
        super().__init__(task.observations, adds_goal=True)
        self._task: Any = task

    def answers(self, position: int, action: int) -> Sequence[int]:
        names, both = self.choices.names or (), ("wrong", "right")
        return [*map(names.index, both)] if {*both} <= {*names} else ()

    def start_of(self, start: int | str | None) -> tuple[int, int]:
        if start not in (None, 0):
            raise InputError("the learner's state is hidden, so a lesson takes no start")
        return 0, -1

    def ended(self, steps: Steps, position: int) -> bool:
        return bool(steps) and (position == self.choices.count or self._task.ends(*steps[-1]))

    def surprise(self, start: int, steps: Steps) -> str:
        if not isinstance(task := self._task, Pomdp) or steps[-1][1] == self.choices.count:
            return ""
        possible: Any = np.asarray(task.start) > 0
        for action, observation in steps:
            reached = np.asarray(task.transitions[action])[possible & ~task.goal].any(axis=0)
            fitting = reached & (np.asarray(task.emissions[action, :, observation]) > 0)
            possible = fitting if fitting.any() else reached
        if fitting.any():
            return ""
        return f"no state that the learner can be in gives {self.name_of(observation)!r}"


class ConceptReports(ObservationReports):
    """Tests are reported too. The last failure allowed ends a lesson, as in a simulation."""

    ending = "the learner has passed a test, or failed the last one allowed"

    def ended(self, steps: Steps, position: int) -> bool:
        seen: Any = np.array([observation for _, observation in steps], int)
        failures = np.count_nonzero(report_parts(seen)[1] == FAILED)
        return super().ended(steps, position) or bool(failures >= self._task.tests)


class GradeReports(ObservationReports):
    """A card's grades are reported. Nobody sees it reach its goal, so a lesson is never done."""

    def position_of(self, report: int | str, answers: Sequence[int] = ()) -> int:
        return values.whole("grade", report, least=LAPSE, most=self.choices.count - 1)

    def refusal(self, position: int, action: int) -> str:
        if position == NEW or action >= 1:
            return ""
        return "a wait of 0 days is not allowed: report only a day's first review of a card"

    def surprise(self, start: int, steps: Steps) -> str:
        grade, types = steps[-1][1], self._task.candidates
        # Any card can be forgotten.
        later = [True, *types.grade_chances_given_recall.any(axis=0)]
        possible = later if len(steps) > 1 else types.first_grade_chances.any(axis=0)
        if grade <= len(possible) and possible[grade - LAPSE]:
            return ""
        return f"no candidate gives the grade {grade} here"


def number_of(what: str, given: Any, choices: Choices) -> int:
    """Return the number of one of `choices`. A name may be in another case, spacing or spelling."""
    if isinstance(given, str):
        given = words.meant(what, given, choices.names or ()) or given
    return values.index(what, given, choices.count, choices.names)


def reports_of(problem: Problem | Task) -> Reports:
    """Return those of a problem's lessons."""
    if isinstance(problem, CardTask):
        return GradeReports(problem)
    if isinstance(problem, ConceptTask):
        return ConceptReports(problem)
    return StateReports(problem) if isinstance(problem, Problem) else ObservationReports(problem)

"""What a person reports in a lesson: a table's states, or a hidden learner's observations."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxteach.core.problem.memory.protocol import LAPSE
from jaxteach.core.problem.memory.task import NEW, CardTask
from jaxteach.core.problem.pomdp import Pomdp
from jaxteach.core.problem.problem import Problem
from jaxteach.core.problem.spaces import Choices
from jaxteach.core.problem.task import Task
from jaxteach.errors import InputError
from jaxteach.host.checks import values

# Reports an end that has no state or observation of its own, such as an epiphany with no goal.
_ADDED_GOAL = "goal"

Steps = Sequence[tuple[int, int]]
"""Each instruction so far, with the position that followed."""


class Reports:
    """Positions are numbered as `choices`, and the next number is the added goal, if any."""

    what: str

    def __init__(self, choices: Choices, adds_goal: bool) -> None:
        self.choices, self._adds_goal = choices, adds_goal

    def position_of(self, report: int | str) -> int:
        """Return a report's number."""
        count, names = self.choices.count, self.choices.names
        if self._adds_goal and report == _ADDED_GOAL and report not in (names or ()):
            return count
        return values.index(self.what, report, count + self._adds_goal, names)

    def name_of(self, position: int) -> Any:
        """Return what a person would call it, or None before the first observation."""
        names = self.choices.names or range(self.choices.count)
        return None if position < 0 else names[position] if position < len(names) else _ADDED_GOAL

    def start_of(self, start: int | str | None) -> tuple[int, int]:
        """Return a start's number, and the first position."""
        raise NotImplementedError

    def ended(self, action: int | None, position: int) -> bool:
        """Return whether the episode is over, after this instruction or none."""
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
        self._problem = problem

    def start_of(self, start: int | str | None) -> tuple[int, int]:
        state = values.index("state", start, self.choices.count, self.choices.names)
        return state, state

    def ended(self, action: int | None, position: int) -> bool:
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
        return f"no component moves to {self.name_of(position)!r} here"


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

    def start_of(self, start: int | str | None) -> tuple[int, int]:
        if start not in (None, 0):
            raise InputError("the learner's state is hidden, so a lesson takes no start")
        return 0, -1

    def ended(self, action: int | None, position: int) -> bool:
        if action is None or position == self.choices.count:
            return action is not None
        return bool(self._task.ends(action, position))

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


class GradeReports(ObservationReports):
    """A card's grades are reported. Nobody sees it reach its goal, so a lesson is never done."""

    def position_of(self, report: int | str) -> int:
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


def reports_of(problem: Problem | Task) -> Reports:
    """Return those of a problem's lessons."""
    if isinstance(problem, CardTask):
        return GradeReports(problem)
    return StateReports(problem) if isinstance(problem, Problem) else ObservationReports(problem)

"""`Lesson`: a teacher and one real learner."""

import copy
import os
import warnings
from typing import Any, Self

import jax
import numpy as np

from jaxteach.core.engine.driver import Episode
from jaxteach.core.engine.outcome import Status
from jaxteach.core.engine.streams import EpisodeId
from jaxteach.core.numerics.brief import call_text
from jaxteach.core.numerics.pytree import cast
from jaxteach.core.problem.problem import Problem, Transition
from jaxteach.core.teachers.information_directed import InformationDirectedTeacher
from jaxteach.core.teachers.protocol import Teacher, is_built_in
from jaxteach.errors import InputError, TeachingWarning, located
from jaxteach.host.catalog.teachers import TEACHERS
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.exact.solver import HostSolver
from jaxteach.host.files.text import PathLike
from jaxteach.host.scenarios.scenario import Scenario, make_scenario
from jaxteach.host.setup import configure, driver_of, kind_of, options, require_ready, with_prior
from jaxteach.host.units import doubts_about_costs
from jaxteach.workflows.lessons import record, steps

# What a problem with no goal calls the state that an epiphany leads to.
_ADDED_GOAL = "goal"


class Lesson:
    """Teaches a real learner: read `instruction`, give it, and `report` where the learner is now.

    Given the same transitions, it does what `sweep` does with the first learner and this seed.
    States and instructions go by name if the problem has names; numbers are always accepted.

    Args:
        problem: What the teacher knows. A `Scenario`, such as a model's, also gives the prior and
            the start.
        teacher: Any that need not know θ; by default `InformationDirectedTeacher()`.
        start: The learner's state; by default the first that is not a goal.
        seed: For the teacher's random choices.
        dtype: `"float32"` or `"float64"`.

    Example:
        >>> lesson = jaxteach.Lesson(jaxteach.load_problem("examples/fractions.json"))
        >>> lesson.report("halves", instruction="exercise")
        >>> lesson.state, lesson.instruction, lesson.theta.round(1)
        ('halves', 'exercise', array([0.3, 0.7]))
        >>> lesson.undo()
        >>> lesson.state
        'new'
    """

    def __init__(
        self,
        problem: Problem | Scenario,
        teacher: Teacher | None = None,
        *,
        start: int | str | None = None,
        seed: int = 0,
        dtype: str = "float32",
    ) -> None:
        scenario = _as_scenario(problem)
        self._problem = problem = scenario.problem
        teacher = teacher or InformationDirectedTeacher()
        self._given = with_prior(teacher, scenario)
        self._seed, self._dtype = values.whole("seed", seed), values.float_type(dtype)
        first = (
            scenario.starts[0]
            if start is None
            else values.index("state", start, problem.num_states, problem.state_names)
        )
        self._configured = configure(teacher, scenario)
        for doubt in doubts_about_costs(problem, [self._configured], self._dtype):
            warnings.warn(doubt, TeachingWarning, stacklevel=2)
        solved, typed = self._configured.with_solutions(HostSolver(problem)), cast(problem, dtype)
        with self._precision():
            self._driver, ready = steps.prepare(driver_of(solved, typed), typed)
        require_ready(ready, self._given, self._dtype)
        self._signature = record.signature(problem)
        self._episodes: list[record.EpisodeRecord] = []
        self._decisions: list[steps.Decision] = []
        # What each file held when this lesson last read or wrote it.
        self._on_disk: dict[str, list[record.EpisodeRecord]] = {}
        self.restart(first)

    def __repr__(self) -> str:
        now = {name: getattr(self, name) for name in ("state", "instruction", "steps")}
        return call_text("Lesson", {"teacher": kind_of(self._given)} | now)

    @classmethod
    def load(
        cls, path: PathLike, problem: Problem | Scenario, teacher: Teacher | None = None
    ) -> Self:
        """Reopen a saved lesson by replaying it. A teacher of your own must be passed again."""
        with located(path):
            saved = record.read(path, _as_scenario(problem).problem)
            if teacher is None:
                if saved.teacher not in TEACHERS:
                    raise InputError(
                        f"its teacher {saved.teacher!r} is not built in; pass it again"
                    )
                problem = _as_scenario(problem).problem  # the saved options hold the prior
                kind = TEACHERS[saved.teacher]
                values.known_keys(saved.options, options(kind))
                teacher = kind(**saved.options)
            lesson = cls(
                problem, teacher, start=saved.episodes[0].start, seed=saved.seed, dtype=saved.dtype
            )
            for number, episode in enumerate(saved.episodes):
                if number:
                    lesson.restart(episode.start)
                for action, state in episode.steps:
                    lesson._advance(lesson._position_of(state), lesson._action_of(action))
        lesson._on_disk[os.path.realpath(path)] = saved.episodes
        return lesson

    def save(self, path: PathLike) -> None:
        """Write the settings, seed and transitions as JSON, atomically.

        Raises:
            InputError: If a terminal holds the file, or another lesson has saved other steps in it
                since this one read or wrote it.
        """
        kind, settings = kind_of(self._given), options(self._given)
        if not is_built_in(self._given):
            kind, settings = f"own {kind}" if kind in TEACHERS else kind, {}
        plain = {key: np.asarray(value).tolist() for key, value in settings.items()}
        run: Any = self._seed, self._dtype, copy.deepcopy(self._episodes)
        saved = record.LessonRecord(record.FORMAT, self._signature, kind, plain, *run)
        place = os.path.realpath(path)
        record.write(saved, path, self._on_disk.get(place))
        self._on_disk[place] = saved.episodes

    @property
    def state(self) -> int | str:
        """Where the learner is."""
        names = self._problem.state_names or range(self._problem.num_states)
        return names[self._position] if self._position < len(names) else _ADDED_GOAL

    @property
    def done(self) -> bool:
        """Whether it has reached the goal."""
        return self._is_goal(self._position)

    @property
    def instruction(self) -> int | str | None:
        """What to give next, or None at the goal. Reading it changes nothing."""
        names = self._problem.action_names or range(self._problem.num_actions)
        return None if self.done else names[int(self._decisions[-1].action)]

    @property
    def steps(self) -> int:
        """The instructions given since the last start."""
        return len(self._episodes[-1].steps)

    @property
    def theta(self) -> Floats | None:
        """The teacher's estimate of θ, `[d]`, if it keeps one."""
        return None if (theta := self._decisions[-1].theta) is None else np.asarray(theta, float)

    @property
    def expected_cost(self) -> float | None:
        """The teacher's estimate of the cost still to pay, if it keeps one."""
        cost = self._decisions[-1].cost_to_go
        return 0.0 if self.done else None if cost is None else float(cost)

    def report(self, state: int | str, *, instruction: int | str | None = None) -> None:
        """Record the learner's new state. Name the `instruction` if it was not the one advised."""
        position, before = self._position_of(state), self._position
        action = (
            int(self._decisions[-1].action) if instruction is None else self._action_of(instruction)
        )
        self._advance(position, action)
        if not _possible(self._problem, before, action, position):
            message = f"no component moves to {self.state!r} here; undo it if it was a slip"
            warnings.warn(message, TeachingWarning, stacklevel=2)

    def undo(self) -> None:
        """Take back the last report, or restart."""
        if len(self._decisions) == 1:
            raise InputError("there is nothing to undo")
        self._decisions.pop()
        (self._episodes[-1].steps or self._episodes).pop()

    def restart(self, start: int | str) -> None:
        """Teach the same learner again from `start`, keeping what the teacher has learnt."""
        position = values.index("state", start, self._problem.num_states, self._problem.state_names)
        numbers: Any = np.array([0, position, self._seed, len(self._episodes)], np.int32)
        previous = self._decisions[-1].episode if self._decisions else None
        unknown: Any = np.zeros((), self._dtype)  # the optimal cost
        with self._precision():
            self._decide(steps.begin(self._driver, EpisodeId(*numbers), unknown, previous))
        self._episodes.append(record.EpisodeRecord(position, []))

    def informed_teacher(self) -> Teacher:
        """Return a Bayesian teacher with this belief as its prior, for another problem's lesson."""
        return self._configured.with_posterior(self._decisions[-1].episode.teacher_state)

    @property
    def _position(self) -> int:
        episode = self._episodes[-1]
        return episode.steps[-1][1] if episode.steps else episode.start

    def _advance(self, position: int, action: int) -> None:
        if self.done:
            raise InputError("the learner has reached the goal; undo, or restart")
        if not self._problem.allowed[self._position, action]:
            raise InputError(f"that instruction is not allowed in state {self.state!r}")
        numbers = np.array([self._position, action, position], np.int32)
        parts: Any = *numbers, np.bool_(self._is_goal(position))
        with self._precision():
            self._decide(
                steps.observe(self._driver, self._decisions[-1].episode, Transition(*parts))
            )
        self._episodes[-1].steps.append((action, position))

    def _decide(self, episode: Episode) -> None:
        decision, problem = steps.decide(self._driver, episode), self._problem
        action, position = int(decision.action), int(episode.position)
        if not self._is_goal(position) and not (
            0 <= action < problem.num_actions and problem.allowed[position, action]
        ):
            raise InputError(f"the teacher gave the instruction {action}, which is not allowed")
        if int(decision.episode.outcome.status) & Status.NOT_CONVERGED:
            warnings.warn("the teacher's plan did not converge", TeachingWarning, stacklevel=4)
        self._decisions.append(decision)

    def _is_goal(self, position: int) -> bool:
        return position == self._problem.num_states or bool(self._problem.goal[position])

    def _position_of(self, state: int | str) -> int:
        problem = self._problem
        added = not problem.goal.any()
        if added and state == _ADDED_GOAL and state not in (problem.state_names or ()):
            return problem.num_states
        return values.index("state", state, problem.num_states + added, problem.state_names)

    def _action_of(self, instruction: int | str) -> int:
        return values.index(
            "instruction", instruction, self._problem.num_actions, self._problem.action_names
        )

    def _precision(self) -> Any:
        return jax.enable_x64(self._dtype == "float64")


def _as_scenario(given: Problem | Scenario) -> Scenario:
    if isinstance(given, Scenario):
        return given
    return make_scenario(given, given.feasible.base_point() if isinstance(given, Problem) else None)


def _possible(problem: Problem, state: Any, action: Any, position: int) -> bool:
    weights, successors = problem.features.row(state, action)
    jumped = problem.discount < 1 and position == problem.jump_target
    return bool(jumped or weights[:, np.arange(problem.num_states)[successors] == position].any())

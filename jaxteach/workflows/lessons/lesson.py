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
from jaxteach.core.learners.protocol import LearnerProcess
from jaxteach.core.numerics.brief import call_text
from jaxteach.core.numerics.pytree import cast
from jaxteach.core.problem.problem import Problem, Transition
from jaxteach.core.problem.task import Task
from jaxteach.core.teachers.hidden.planning import BeliefPlanningTeacher
from jaxteach.core.teachers.information_directed import InformationDirectedTeacher
from jaxteach.core.teachers.protocol import Teacher, is_built_in, kind_of
from jaxteach.errors import InputError, TeachingWarning, located
from jaxteach.host.catalog.teachers import TEACHERS
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.exact.solver import solver_of
from jaxteach.host.files.text import PathLike
from jaxteach.host.scenarios.scenario import Scenario, make_scenario
from jaxteach.host.scenarios.task import AnyScenario, TaskScenario
from jaxteach.host.setup import configure, driver_of, options, require_ready, with_prior
from jaxteach.host.units import doubts_about_units
from jaxteach.workflows.lessons import record, steps
from jaxteach.workflows.lessons.reports import number_of, reports_of

Known = Problem | Task | AnyScenario


class Lesson:
    """Teaches a real learner: read `instruction`, give it, and `report` where the learner is now.

    Given the same transitions, it does what `sweep` does with the first learner and this seed.
    States and instructions go by name if the problem has names; numbers are always accepted.
    Where the state is hidden, as in a `Pomdp`, report each observation in its place.
    On a model of answers, report `"right"` or `"wrong"`.

    Args:
        problem: What the teacher knows. A `Scenario`, such as a model's, also gives the prior and
            the start.
        teacher: Any that need not know θ; by default `InformationDirectedTeacher()`, or
            `BeliefPlanningTeacher()` for a `Pomdp`, or `AdaptiveScheduleTeacher()` for cards.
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
        problem: Known,
        teacher: Teacher | None = None,
        *,
        start: int | str | None = None,
        seed: int = 0,
        dtype: str = "float32",
    ) -> None:
        scenario = _as_scenario(problem)
        problem = scenario.problem
        self._reports, self._instructions = reports_of(problem), problem.instructions
        self._table = isinstance(problem, Problem)
        teacher = teacher or _default_teacher(problem)
        self._given = with_prior(teacher, scenario)
        if teacher.white_box and not self._table:
            raise InputError(
                f"{kind_of(teacher)} is white-box, and a real learner's state is hidden"
            )
        self._seed, self._dtype = values.whole("seed", seed), values.float_type(dtype)
        first = self._reports.start_of(scenario.starts[0] if start is None else start)[0]
        self._configured = configure(teacher, scenario)
        for doubt in doubts_about_units(problem, [self._configured], self._dtype):
            warnings.warn(doubt, TeachingWarning, stacklevel=2)
        typed = cast(problem, dtype)
        with self._precision():
            solved = self._configured.with_solutions(solver_of(problem))
            self._driver, ready = steps.prepare(driver_of(solved, typed), typed)
        require_ready(ready, self._given, self._dtype)
        self._signature = record.signature(problem)
        self._episodes: list[record.EpisodeRecord] = []
        self._decisions: list[steps.Decision] = []
        # What each file held when this lesson last read or wrote it.
        self._on_disk: dict[str, list[record.EpisodeRecord]] = {}
        self.restart(values.Position(first))

    def __repr__(self) -> str:
        now = {name: getattr(self, name) for name in ("state", "instruction", "steps")}
        return call_text("Lesson", {"teacher": kind_of(self._given)} | now)

    @classmethod
    def load(cls, path: PathLike, problem: Known, teacher: Teacher | None = None) -> Self:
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
            place = values.Position  # even where names are numbers
            first = place(saved.episodes[0].start)
            lesson = cls(problem, teacher, start=first, seed=saved.seed, dtype=saved.dtype)
            for number, episode in enumerate(saved.episodes):
                if number:
                    lesson.restart(place(episode.start))
                for action, state in episode.steps:
                    lesson._require_unfinished()
                    position = lesson._reports.position_of(place(state))
                    lesson._advance(position, lesson._action_of(place(action)))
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
    def state(self) -> Any:
        """Where the learner is. If that is hidden: the last observation, or None before any."""
        return self._reports.name_of(self._position)

    @property
    def done(self) -> bool:
        """Whether it has reached the goal, or a concept learner has failed its last test."""
        return self._reports.ended(self._episodes[-1].steps, self._position)

    @property
    def instruction(self) -> int | str | None:
        """What to give next, or None at the goal. Reading it changes nothing."""
        names = self._instructions.names or range(self._instructions.count)
        return None if self.done else names[int(self._decisions[-1].action)]

    @property
    def steps(self) -> int:
        """The instructions given since the last start."""
        return len(self._episodes[-1].steps)

    @property
    def theta(self) -> Floats | None:
        """The teacher's estimate of θ, `[d]`, if it keeps one."""
        theta = self._decisions[-1].theta
        return np.asarray(theta, float) if self._table and theta is not None else None

    @property
    def belief(self) -> Floats | None:
        """The teacher's chances for each hidden state, `[S]`, if it keeps them."""
        belief = self._decisions[-1].belief
        return None if self._table or belief is None else np.asarray(belief, float)

    @property
    def expected_cost(self) -> float | None:
        """The teacher's estimate of the cost still to pay, if it keeps one."""
        cost = self._decisions[-1].cost_to_go
        return 0.0 if self.done else None if cost is None else float(cost)

    def report(self, state: int | str, *, instruction: int | str | None = None) -> None:
        """Record the learner's new state. Name the `instruction` if it was not the one advised.

        On a model of answers, `"right"`, `"wrong"`, `True` and `False` report the answer to that
        instruction. An integer is always a state's number, and a state's name wins over any word.
        """
        self._require_unfinished()
        action = (
            int(self._decisions[-1].action) if instruction is None else self._action_of(instruction)
        )
        answers = self._reports.answers(self._position, action)
        self._advance(self._reports.position_of(state, answers), action)
        if cause := self._reports.surprise(self._episodes[-1].start, self._episodes[-1].steps):
            warnings.warn(f"{cause}; undo it if it was a slip", TeachingWarning, stacklevel=2)

    def undo(self) -> None:
        """Take back the last report, or restart."""
        if len(self._decisions) == 1:
            raise InputError("there is nothing to undo")
        self._decisions.pop()
        (self._episodes[-1].steps or self._episodes).pop()

    def restart(self, start: int | str | None) -> None:
        """Teach the same learner again from `start`, keeping what the teacher has learnt.

        Where the state is hidden, `start` is None.
        """
        number, position = self._reports.start_of(start)
        name: Any = np.array([0, number, self._seed, len(self._episodes)], np.int32)
        previous = self._decisions[-1].episode if self._decisions else None
        unknown: Any = np.zeros((), self._dtype)  # the optimal cost
        with self._precision():
            first = np.int32(position)
            episode = steps.begin(self._driver, EpisodeId(*name), first, unknown, previous)
            self._decide(episode, self._reports.ended((), position))
        self._episodes.append(record.EpisodeRecord(number, []))

    def informed_teacher(self) -> Teacher:
        """Return a Bayesian teacher with this belief as its prior, for another problem's lesson."""
        return self._configured.with_posterior(self._decisions[-1].episode.teacher_state)

    @property
    def _position(self) -> int:
        return int(self._decisions[-1].episode.position)

    def _require_unfinished(self) -> None:
        if self.done:
            raise InputError(f"{self._reports.ending}; undo, or restart")

    def _advance(self, position: int, action: int) -> None:
        if refusal := self._reports.refusal(self._position, action):
            raise InputError(refusal)
        numbers = np.array([self._position, action, position], np.int32)
        ended = self._reports.ended([*self._episodes[-1].steps, (action, position)], position)
        parts: Any = *numbers, np.bool_(ended)
        with self._precision():
            episode = steps.observe(self._driver, self._decisions[-1].episode, Transition(*parts))
            self._decide(episode, ended)
        self._episodes[-1].steps.append((action, position))

    def _decide(self, episode: Episode, ended: bool) -> None:
        decision = steps.decide(self._driver, episode)
        action, position = int(decision.action), int(episode.position)
        if not ended and not (
            0 <= action < self._instructions.count and not self._reports.refusal(position, action)
        ):
            raise InputError(f"the teacher gave the instruction {action}, which is not allowed")
        if int(decision.episode.outcome.status) & Status.NOT_CONVERGED:
            warnings.warn("the teacher's plan did not converge", TeachingWarning, stacklevel=4)
        self._decisions.append(decision)

    def _action_of(self, instruction: int | str) -> int:
        return number_of("instruction", instruction, self._instructions)

    def _precision(self) -> Any:
        return jax.enable_x64(self._dtype == "float64")


def _default_teacher(problem: Problem | Task) -> Teacher:
    if isinstance(problem, Problem):
        return InformationDirectedTeacher()
    own = (TEACHERS[kind]() for kind in problem.teachers)
    return next((one for one in own if not one.objection(problem)), BeliefPlanningTeacher())


def _as_scenario(given: Known) -> AnyScenario:
    if isinstance(given, TaskScenario):
        return given.assumed or given
    if isinstance(given, Scenario):
        return given
    if isinstance(given, Task):
        return TaskScenario(given, LearnerProcess())
    return make_scenario(given, given.feasible.base_point() if isinstance(given, Problem) else None)

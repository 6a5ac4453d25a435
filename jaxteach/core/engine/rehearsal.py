"""A user's teacher is traced through one step before anything compiles.

That finds its faults early, and tells what its code does now: JAX's caches see only its class.
"""

from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

import jax
import numpy as np

from jaxteach.core.engine.contract import require_arrays
from jaxteach.core.engine.driver import Driver, Episode
from jaxteach.core.learners.protocol import LearnerProcess
from jaxteach.core.numerics.digests import program_digest
from jaxteach.core.numerics.pytree import cast, map_parts, signature
from jaxteach.core.numerics.shapes import abstract_key
from jaxteach.core.problem.problem import Problem, Transition
from jaxteach.core.problem.task import Task
from jaxteach.core.teachers.protocol import Teacher, is_built_in, writes
from jaxteach.core.teachers.wrapping import passing_on


def rehearse(
    teacher: Teacher,
    problem: Problem | Task,
    seen: dict[Any, Any] | None = None,
    learners: LearnerProcess | None = None,
) -> Driver:
    """Return a driver for `teacher`. Those that share `seen` are traced once for each shape.

    Without `learners`, an observation is a whole number and nothing is hidden.
    """
    require_arrays(teacher)
    white_box = learners is not None and bool(teacher.white_box)
    if is_built_in(teacher):
        # JAX takes dataclasses with the same fields for equal, so its caches can confuse them.
        return Driver(teacher, writes(teacher, "plan"), type(teacher).__name__, white_box=white_box)
    seen, key = {} if seen is None else seen, signature((teacher, problem, learners))
    if key not in seen:
        seen[key] = jax.tree.structure(_rehearsed(teacher, problem, learners, white_box))
    driver: Driver = jax.tree.unflatten(seen[key], jax.tree.leaves(teacher))
    return driver


def _rehearsed(
    teacher: Teacher, problem: Problem | Task, learners: LearnerProcess | None, white_box: bool
) -> Driver:
    programs: list[Any] = []
    key = abstract_key()
    number: Any = np.int32(0)
    observation, hidden = number, None
    if learners is not None:
        observation, hidden = jax.eval_shape(_first_sight, learners, key, number)
    dtype = jax.dtypes.canonicalize_dtype(problem.dtype)
    start = key, number, observation, jax.ShapeDtypeStruct((), dtype)

    def trace(function: Callable[..., Any], driver: Driver, *arguments: Any) -> Any:
        # A new function each time, whose trace JAX cannot have cached.
        def step(driver: Driver, *arguments: Any) -> Any:
            return function(driver.replace(teacher=cast(driver.teacher, dtype)), *arguments)

        program, shapes = jax.make_jaxpr(step, return_shape=True)(driver, *arguments)
        programs.append(program)
        return shapes

    def opened(teacher: Teacher) -> tuple[Driver, Episode]:
        """Trace `prepare` and `init`, from the innermost teacher outwards."""
        kept_inside: list[Hashable] = []

        def completed(inner: Teacher) -> Teacher:
            kept_inside.append(None)
            with suppress(Exception):  # a teacher that is held need not work alone
                driver, episode = opened(inner)
                inner, kept_inside[-1] = driver.teacher, _kept(driver, episode)
            return inner

        driver = Driver(map_parts(completed, teacher, Teacher), True, white_box=white_box)
        prepared = trace(Driver.prepared, driver, key, key, problem)[0]
        driver = prepared.replace(teacher=driver.teacher)
        episode = trace(Driver.begin, driver, *start, None)
        if kept_inside == [_kept(driver, episode)]:
            driver = driver.replace(teacher=passing_on(driver.teacher))
        return driver, episode

    driver, episode = opened(teacher)
    plans = trace(_changed_by_plan, driver, episode) is not None
    if plans:
        trace(Driver.recall, driver, episode)
    acting = driver, episode, hidden if white_box else None
    action, _ = trace(lambda driver, *given: driver.act(driver.key, *given), *acting)
    transition = Transition(observation, action, observation, number > 0)
    trace(lambda driver, *given: driver.observe(driver.key, *given), driver, episode, transition)
    trace(Driver.inspect, driver, episode)
    # Not every run calls these, so their faults wait until one does.
    with suppress(Exception):
        trace(Driver.estimate, driver, episode)
    with suppress(Exception):
        trace(Driver.begin, driver, *start, episode)
    return Driver(driver.teacher, plans, program_digest(programs), white_box=white_box)


def _first_sight(learners: LearnerProcess, key: Any, number: Any) -> tuple[Any, Any]:
    hidden, feedback = learners.init(key, number, number)
    return feedback.observation, learners.revealed(hidden)


def _kept(driver: Driver, episode: Episode) -> Hashable:
    return signature((driver.shared, episode.teacher_state))


def _changed_by_plan(driver: Driver, episode: Episode) -> Episode | None:
    return None if (planned := driver.plan(episode)) is episode else planned

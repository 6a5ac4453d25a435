"""From a scenario and its teachers on the host to episodes on the devices."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxteach.core.engine.driver import Driver
from jaxteach.core.engine.pool import PoolShape
from jaxteach.core.engine.simulator import Simulator
from jaxteach.core.engine.sizing import pool_shape, step_bytes
from jaxteach.core.engine.streams import instance_keys
from jaxteach.core.learners.protocol import LearnerProcess
from jaxteach.core.learners.table import TableLearner
from jaxteach.core.numerics.pytree import cast, signature
from jaxteach.core.numerics.sampling import pack
from jaxteach.core.problem.problem import Problem
from jaxteach.core.problem.task import Task
from jaxteach.core.teachers.fixed import TableTeacher
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.host.exact.solver import solver_of
from jaxteach.host.runtime.programs import compile_quickly, start_compiling
from jaxteach.host.runtime.progress import meanwhile
from jaxteach.host.setup import driver_of, require_ready
from jaxteach.workflows.sweeps.padding import Instance
from jaxteach.workflows.sweeps.results import ResultsBuilder
from jaxteach.workflows.sweeps.runner import EpisodeArrays, Items, PoolProgram, PoolRunner


class DeviceScenario:
    """One problem instance on the device, in the run's dtype, for any number of teachers."""

    def __init__(
        self, builder: ResultsBuilder, instance: int, padded: Instance, runner: PoolRunner
    ) -> None:
        self.builder, self.instance, self.runner = builder, instance, runner
        self.run, (problem, learner) = builder.experiment.run, padded
        self._programs: dict[Any, tuple[Future[Any], PoolProgram]] = {}
        self._optimum = None
        self._hidden, dtype = isinstance(learner, LearnerProcess), self.run.dtype
        with runner.watch.running(), meanwhile("solving"):
            self.solver = solver_of(problem, None if self._hidden else learner)
            problem = cast(problem, dtype)
            if self._hidden:
                learners = cast(learner.with_solutions(self.solver), dtype)
                learners = learners.traced(problem.instructions.blank())
            else:
                solution = self.solver.truth()[1]
                learners = TableLearner.of(padded[0], learner, dtype, solution)
                self._optimum = np.asarray(solution.values)
            self.problem, self.learners = jax.device_put((problem, learners))

    def put_optimum(self) -> None:
        """Enter V* in the results, if it is known."""
        if self._optimum is not None:
            self.builder.put_optimum(self.instance, self._optimum)

    def bind(self, teacher: Teacher, seen: dict[Any, Any]) -> Driver:
        """Give a configured teacher its solutions, and return its driver."""
        with self.runner.watch.running(), meanwhile("solving"):
            teacher = teacher.with_solutions(self.solver)
        with self.runner.watch.compiling():
            return driver_of(teacher, self.problem, seen, self.learners if self._hidden else None)

    def compile_together(self, drivers: Iterable[Driver]) -> None:
        """Compile the programs of several teachers side by side."""
        with self.runner.watch.compiling():
            programs = [self._programs_of(driver) for driver in drivers]
            wait([future for prepare, pool in programs for future in (prepare, pool.advance)])

    def episodes(self, driver: Driver, items: Items) -> Iterator[tuple[Items, EpisodeArrays]]:
        """Run a teacher's `prepare`, and then yield `items` as they end."""
        with self.runner.watch.compiling():
            compiling, pool = self._programs_of(driver)
            prepare = compiling.result()
        with self.runner.watch.running():
            prepared, ready = prepare(*self.arguments(driver))
        episode_ids = partial(self.builder.episode_ids, self.instance)
        for ended in self.runner.run(self._simulator(prepared), pool, items, episode_ids):
            require_ready(ready, driver.teacher, self.run.dtype)
            yield ended

    def abstract_simulator(self, driver: Driver) -> Simulator:
        """Return the shapes of a teacher's simulator."""
        return self._simulator(_prepare.eval_shape(*self.arguments(driver))[0])

    def arguments(self, driver: Driver) -> tuple[Any, ...]:
        """Return what the compiled `prepare` takes."""
        seeds = np.array([self.run.root_seed, self.instance], np.int32)
        return driver, self.problem, np.empty((self.learners.count, 0), bool), seeds

    def _programs_of(self, driver: Driver) -> tuple[Future[Any], PoolProgram]:
        if (key := signature(driver)) not in self._programs:
            prepare = start_compiling(_prepare, *self.arguments(driver))
            simulator = self.abstract_simulator(driver)
            pool = self.runner.start_compiling(simulator, self._pool_shape(simulator))
            self._programs[key] = prepare, pool
        return self._programs[key]

    def _simulator(self, driver: Driver) -> Simulator:
        max_steps: Any = np.int32(self.run.max_steps)
        return Simulator(driver, self.learners, max_steps)

    def _pool_shape(self, simulator: Simulator) -> PoolShape:
        if steps := self.run.max_steps * self.run.trajectories:
            self.builder.require_steps(steps * step_bytes(simulator))
        # By the whole job, so that one that resumes computes as one that ran straight through.
        items = -(-self.builder.most_items // self.runner.mesh.size)
        return pool_shape(simulator, self.problem, items, self.run.repeats, bool(steps))


@compile_quickly
@jax.jit
def _prepare(driver: Driver, problem: Problem | Task, learners: jax.Array, seeds: jax.Array) -> Any:
    """`learners` has a row for each, and nothing in it."""
    driver, ready = driver.prepared(*instance_keys(seeds[0], seeds[1]), problem)
    if (
        isinstance(problem, Problem)
        and (table := driver.teacher.as_table(driver.shared)) is not None
    ):
        table = pack(jnp.broadcast_to(table, (len(learners), *problem.cost.shape)))
        driver = Driver(
            TableTeacher(num_actions=problem.num_actions), plans=False, shared=table, key=driver.key
        )
    return driver, ready

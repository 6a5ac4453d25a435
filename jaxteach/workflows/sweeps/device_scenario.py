"""From a scenario and its teachers on the host to episodes on the devices."""

from collections.abc import Iterable, Iterator
from concurrent.futures import wait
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
from jaxteach.core.engine.world import World
from jaxteach.core.numerics.pytree import cast
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.fixed import TableTeacher
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.host.exact.solver import HostSolver
from jaxteach.host.runtime.programs import compile_quickly, start_compiling
from jaxteach.host.setup import driver_of, require_ready
from jaxteach.workflows.sweeps.results import ResultsBuilder
from jaxteach.workflows.sweeps.runner import EpisodeArrays, Items, PoolRunner


class DeviceScenario:
    """One problem instance on the device, in the run's dtype, for any number of teachers."""

    def __init__(self, builder: ResultsBuilder, instance: int, runner: PoolRunner) -> None:
        self.builder, self.instance, self.runner = builder, instance, runner
        self.run, scenario = builder.experiment.run, builder.experiment.scenarios[instance]
        with runner.watch.running():
            self.solver = HostSolver(scenario.problem, scenario.learner)
            self.solution = self.solver.truth()[1]
            world = World.of(scenario.problem, scenario.learner, solution=self.solution)
            self.problem, self.world = jax.device_put(
                cast((scenario.problem, world), self.run.dtype)
            )

    def bind(self, teacher: Teacher, seen: dict[Any, Any]) -> Driver:
        """Give a configured teacher its solutions, and return its driver."""
        with self.runner.watch.running():
            teacher = teacher.with_solutions(self.solver)
        with self.runner.watch.compiling():
            return driver_of(teacher, self.problem, seen)

    def compile_together(self, drivers: Iterable[Driver]) -> None:
        """Compile the programs of several teachers side by side."""
        programs = []
        with self.runner.watch.compiling():
            for driver in drivers:
                programs.append(start_compiling(_prepare, *self.arguments(driver)))
                simulator = self.abstract_simulator(driver)
                programs += self.runner.start_compiling(simulator, self._pool_shape(simulator))
            wait(programs)

    def episodes(self, driver: Driver, items: Items) -> Iterator[tuple[Items, EpisodeArrays]]:
        """Run a teacher's `prepare`, and then yield `items` as they end."""
        prepared, ready = self.runner.watch.call(_prepare, *self.arguments(driver))
        require_ready(ready, driver.teacher, self.run.dtype)
        simulator = self._simulator(prepared)
        episode_ids = partial(self.builder.episode_ids, self.instance)
        return self.runner.run(simulator, self._pool_shape(simulator), items, episode_ids)

    def abstract_simulator(self, driver: Driver) -> Simulator:
        """Return the shapes of a teacher's simulator."""
        return self._simulator(_prepare.eval_shape(*self.arguments(driver))[0])

    def arguments(self, driver: Driver) -> tuple[Any, ...]:
        """Return what the compiled `prepare` takes."""
        seeds = np.array([self.run.root_seed, self.instance], np.int32)
        return driver, self.problem, self.world.theta, seeds

    def _simulator(self, driver: Driver) -> Simulator:
        max_steps: Any = np.int32(self.run.max_steps)
        return Simulator(driver, self.world, max_steps)

    def _pool_shape(self, simulator: Simulator) -> PoolShape:
        if steps := self.run.max_steps * self.run.trajectories:
            advice = "lower max_steps, or record no trajectories"
            self.builder.require_memory(steps * step_bytes(simulator), advice)
        return pool_shape(simulator, self.runner.mesh.devices[0].platform, self.run.repeats, steps)


@compile_quickly
@jax.jit
def _prepare(driver: Driver, problem: Problem, thetas: jax.Array, seeds: jax.Array) -> Any:
    driver, ready = driver.prepared(*instance_keys(seeds[0], seeds[1]), problem)
    if (table := driver.teacher.as_table(driver.shared)) is not None:
        table = jnp.broadcast_to(table, (len(thetas), *problem.cost.shape))
        driver = Driver(TableTeacher(), plans=False, shared=table, key=driver.key)
    return driver, ready

"""From a scenario and a teacher on the host to a classroom on the device."""

from concurrent.futures import Future
from typing import Any

import jax
import numpy as np

from jaxteach.core.engine.episode import Simulator
from jaxteach.core.engine.streams import instance_keys
from jaxteach.core.engine.world import World
from jaxteach.core.numerics.pytree import cast
from jaxteach.core.planning.bellman import Solution
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.fixed import FixedTeacher, TableTeacher, is_table
from jaxteach.core.teachers.protocol import Teacher, WhiteBoxTeacher
from jaxteach.errors import ConvergenceError
from jaxteach.host.exact.teachers import HostSolver
from jaxteach.host.runtime.programs import compile_quickly, start_compiling
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.host.scenarios.scenario import Scenario
from jaxteach.host.setup import kind_of
from jaxteach.workflows.sweeps.experiment import RunOptions


class DeviceScenario:
    """One problem instance on the device, in the run's dtype, for any number of teachers."""

    def __init__(
        self,
        scenario: Scenario,
        solution: Solution,
        run: RunOptions,
        instance: int,
        watch: Stopwatch,
    ) -> None:
        self.run, self.instance, self.watch = run, instance, watch
        self.groundwork = HostSolver(scenario.problem)
        self.truth = {"learner": scenario.learner, "solution": solution}
        with watch.running():
            world = World.of(scenario.problem, scenario.learner, solution=solution)
            self.problem, self.world = jax.device_put(cast((scenario.problem, world), run.dtype))

    def bind(self, teacher: Teacher) -> Teacher:
        """Fill in what the host can tell a teacher, in the run's dtype."""
        if isinstance(teacher, WhiteBoxTeacher):
            teacher = teacher.replace(**self.truth)
        with self.watch.running():
            return cast(self.groundwork.fill(teacher), self.run.dtype)

    def abstract_simulator(self, teacher: Teacher) -> tuple[Simulator, Future[Any]]:
        """Return the shapes of an enrolled teacher's classroom, and start to compile `prepare`."""
        program = start_compiling(_prepare, *self.arguments(teacher))
        return self._simulator(teacher, *_prepare.eval_shape(*self.arguments(teacher))[:2]), program

    def simulator(self, teacher: Teacher) -> Simulator:
        """Run an enrolled teacher's `prepare`."""
        shared, key, ready = self.watch.call(_prepare, *self.arguments(teacher))
        if not ready:
            hint = '; try dtype = "float64"' if self.run.dtype != "float64" else ""
            raise ConvergenceError(
                f"the {kind_of(teacher)} teacher's exact planning did not converge{hint}"
            )
        return self._simulator(teacher, shared, key)

    def arguments(self, teacher: Teacher) -> tuple[Any, ...]:
        """Return what the compiled `prepare` takes."""
        return (
            teacher,
            self.problem,
            self.world.theta,
            np.array([self.run.root_seed, self.instance], np.int32),
        )

    def _simulator(self, teacher: Teacher, shared: Any, key: jax.Array) -> Simulator:
        max_steps: Any = np.int32(self.run.max_steps)
        teacher = TableTeacher() if is_table(teacher) else teacher
        return Simulator(self.world, teacher, shared, key, max_steps)


@compile_quickly
@jax.jit
def _prepare(teacher: Teacher, problem: Problem, thetas: jax.Array, seeds: jax.Array) -> Any:
    for_teacher, for_episodes = instance_keys(seeds[0], seeds[1])
    shared = teacher.prepare(for_teacher, problem)
    ready = teacher.ready(shared)
    if isinstance(teacher, FixedTeacher) and is_table(teacher):
        shared = jax.numpy.broadcast_to(teacher.choices(shared), (len(thetas), *problem.cost.shape))
    return shared, for_episodes, ready

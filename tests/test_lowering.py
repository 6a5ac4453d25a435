"""What can be checked on the lowered programs, and so about a GPU without one."""

import re

import jax
import numpy as np
import pytest

import jaxteach
from jaxteach.core.engine import sizing
from jaxteach.core.teachers.classical import Rule
from jaxteach.host.catalog.teachers import TEACHERS
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.workflows.apprenticeship.methods import loop
from jaxteach.workflows.apprenticeship.methods.discrete import TablePlanner
from jaxteach.workflows.apprenticeship.methods.policy_search import PolicySearch
from jaxteach.workflows.sweeps.device_scenario import DeviceScenario, _prepare
from jaxteach.workflows.sweeps.experiment import Experiment, RunOptions, TeacherSpec
from jaxteach.workflows.sweeps.results import ResultsBuilder
from jaxteach.workflows.sweeps.runner import PoolRunner, advance_arguments, programs
from tests.helpers import chain, random_problem

CASES = [(random_problem(0, 3), kind()) for kind in TEACHERS.values()] + [
    (chain(12), jaxteach.OptimisticTeacher(planner="paper")),
    (chain(12), jaxteach.PriorTeacher()),
    (random_problem(0), jaxteach.OptimisticTeacher(inner="projection")),
]


def assert_fit_for_cuda(jitted, *arguments):
    text = jitted.trace(*arguments).lower(lowering_platforms=("cuda",)).as_text()
    assert "callback" not in text
    contractions = re.findall(r"stablehlo\.(?:dot|convolution).*", text)
    assert all("precision = [HIGHEST, HIGHEST]" in line for line in contractions)
    return len(contractions)


def assert_no_batched_lapack(jitted, *arguments):
    text = jitted.trace(*arguments).lower(lowering_platforms=("cpu",)).as_text()
    assert not re.search(r"@lapack.* : \(tensor<\d+x\d+x\d+x", text)


@pytest.mark.parametrize(("problem", "teacher"), CASES, ids=[teacher.kind for _, teacher in CASES])
def test_the_simulator_lowers_for_cuda_and_cannot_deadlock_a_cpu(problem, teacher):
    scenario = jaxteach.make_scenario(problem, problem.feasible.base_point(), rules={"any": Rule()})
    experiment = Experiment.of([scenario], [TeacherSpec(teacher)], RunOptions())
    runner = PoolRunner(jax.devices()[:1], Stopwatch())
    on_device = DeviceScenario(ResultsBuilder(experiment), 0, runner)
    driver = on_device.bind(experiment.rows[0].teachers[0], {})
    simulator = on_device.abstract_simulator(driver)
    shape = sizing.pool_shape(simulator, "gpu", 1, 0)
    assert shape.lanes >= 16 * sizing.pool_shape(simulator, "cpu", 1, 0).lanes
    assert_fit_for_cuda(_prepare, *on_device.arguments(driver))
    advance = programs(runner.mesh, shape)[1]
    arguments = advance_arguments(runner.mesh, shape, simulator)
    count = assert_fit_for_cuda(advance, *arguments)
    assert count > 0 or teacher.kind != "optimistic"
    assert_no_batched_lapack(advance, *arguments)


def test_the_apprentice_lowers_likewise():
    for name, planner in (
        ("cliff", TablePlanner("failure")),
        ("plant", PolicySearch(1.0, True, 9)),
    ):
        system = jaxteach.builtin_system(name)
        shared = system.dynamics, loop.Apprentice(3, planner, system.demonstrator, 1.0, None, 5, 5)
        program, keys = jax.jit(jax.vmap(loop.run, (None, 0))), jax.random.split(jax.random.key(0))
        assert assert_fit_for_cuda(program, shared, keys) > 0
        assert_no_batched_lapack(program, shared, keys)


def test_the_checks_catch_a_default_contraction_and_a_batched_solve():
    with pytest.raises(AssertionError):
        assert_fit_for_cuda(jax.jit(lambda matrix: matrix @ matrix), np.eye(3))
    with pytest.raises(AssertionError):
        assert_no_batched_lapack(jax.jit(jax.numpy.linalg.inv), np.ones((4, 3, 3)))

"""What can be checked on the lowered programs, and so about a GPU without one."""

import re
from collections import Counter
from functools import partial

import jax
import numpy as np
import pytest
import xarray as xr

import jaxteach
from jaxteach.core.engine import sizing
from jaxteach.core.numerics.platform import as_on_gpu
from jaxteach.core.teachers.classical import Rule
from jaxteach.host.catalog.teachers import TEACHERS
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.workflows.apprenticeship.methods import loop
from jaxteach.workflows.apprenticeship.methods.discrete import TablePlanner
from jaxteach.workflows.apprenticeship.methods.policy_search import PolicySearch
from jaxteach.workflows.logs.likelihoods import reviews, weights
from jaxteach.workflows.logs.memory.prior import population
from jaxteach.workflows.sweeps.device_scenario import DeviceScenario, _prepare
from jaxteach.workflows.sweeps.experiment import Experiment, RunOptions, TeacherSpec
from jaxteach.workflows.sweeps.results import ResultsBuilder
from jaxteach.workflows.sweeps.runner import PoolRunner, advance_arguments, programs
from tests.helpers import TABLE_TEACHERS, chain, random_problem

CASES = [(random_problem(0, 3), kind()) for kind in TABLE_TEACHERS.values()] + [
    (chain(12), jaxteach.OptimisticTeacher(planner="paper")),
    (chain(12), jaxteach.PriorTeacher()),
    (random_problem(0), jaxteach.OptimisticTeacher(inner="projection")),
    (random_problem(0, 3), jaxteach.OptimisticTeacher(confidence="likelihood")),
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


def lowered(scenario, teacher, **run):
    """Return a sweep's pool, and each of its programs with its arguments."""
    experiment = Experiment.of([scenario], [TeacherSpec(teacher)], RunOptions(**run))
    runner = PoolRunner(jax.devices()[:1], Stopwatch())
    instance = scenario.problem, scenario.learner
    on_device = DeviceScenario(ResultsBuilder(experiment), 0, instance, runner)
    driver = on_device.bind(experiment.rows[0].teachers[0], {})
    simulator = on_device.abstract_simulator(driver)
    shape = sizing.pool_shape(simulator, on_device.problem, 10**7, 1, experiment.run.trajectories)
    arguments, (advance, plan) = (
        advance_arguments(runner.mesh, shape, simulator),
        programs(runner.mesh),
    )
    found = {"prepare": (_prepare, *on_device.arguments(driver)), "advance": (advance, *arguments)}
    return shape, found | ({"plan": (plan, arguments[0], simulator)} if driver.plans else {})


def at_base_point(problem):
    return jaxteach.make_scenario(problem, problem.feasible.base_point(), rules={"any": Rule()})


def primitives(jitted, *arguments):
    counts = Counter(re.findall(r"= (\w+)\[", str(jitted.trace(*arguments).jaxpr)))
    counts["cond"] -= counts["platform_index"]  # those are settled before the program runs
    return counts


def memory_of(jitted, *arguments):
    used = jitted.lower(*arguments).compile().memory_analysis()
    return used.temp_size_in_bytes + used.argument_size_in_bytes


@pytest.mark.parametrize(("problem", "teacher"), CASES, ids=[teacher.kind for _, teacher in CASES])
def test_a_gpus_programs_lower_for_cuda_and_seldom_wait_for_the_host(problem, teacher):
    with as_on_gpu(True):
        shape, found = lowered(at_base_point(problem), teacher, trajectories=True)
        counts = {name: primitives(*program) for name, program in found.items()}
        contractions = sum(assert_fit_for_cuda(*program) for program in found.values())
    assert contractions > 0 or teacher.kind != "optimistic"
    assert shape.capacity >= shape.lanes >= 4096
    # Each test of a loop or a branch is a wait. Stepping makes one, at the end of a round.
    assert shape.steps >= 8
    assert counts["advance"]["while"] + counts["advance"]["cond"] == 1
    assert not counts["advance"]["sort"] + counts["advance"]["top_k"]
    assert counts.get("plan", Counter())["while"] <= 8


@pytest.mark.parametrize(("problem", "teacher"), CASES, ids=[teacher.kind for _, teacher in CASES])
def test_a_cpus_programs_cannot_deadlock(problem, teacher):
    found = lowered(at_base_point(problem), teacher)[1]
    assert_no_batched_lapack(*found.get("plan", found["advance"]))


@pytest.mark.parametrize("kind", TABLE_TEACHERS)
def test_a_gpus_programs_fit_in_half_its_memory(kind, monkeypatch):
    # At full width, certainty-equivalent planning on this problem would take over 100 GB.
    problem, memory = random_problem(0, 3, states=400, actions=20), 8 * 2**30
    monkeypatch.setattr(sizing, "device_memory", lambda: memory)
    few = (
        {"num_particles": 16} if issubclass(TABLE_TEACHERS[kind], jaxteach.BayesianTeacher) else {}
    )
    with as_on_gpu(True):
        shape, found = lowered(
            at_base_point(problem), TABLE_TEACHERS[kind](**few), trajectories=True
        )
        del found["prepare"]
        assert max(memory_of(*program) for program in found.values()) <= memory / 2
    assert shape.lanes >= 1024


@pytest.mark.filterwarnings("ignore:.*missed B")
@pytest.mark.parametrize("kind", [*TABLE_TEACHERS, "likelihood"])
def test_a_gpus_programs_give_a_cpus_episodes(kind):
    scenario = at_base_point(random_problem(0, 3, states=30, actions=18))
    options = {"optimistic": {"radius_scale": 0.003}, "likelihood": {"confidence": kind}}
    teacher = TABLE_TEACHERS.get(kind, jaxteach.OptimisticTeacher)(**options.get(kind, {}))
    run = partial(jaxteach.sweep, scenario, teacher, seeds=2, dtype="float64", trajectories=True)
    with as_on_gpu(True):
        wide = run()
    xr.testing.assert_allclose(wide, run(), rtol=1e-7)


HIDDEN = {
    "knowledge-tracing": {},
    "letter-arithmetic": {"target": (2, 0, 1)},
    "gradient-descent": {},
    "unknown-hypotheses": {},
    "spaced-repetition": {},
    "forgetful": {},
}


@pytest.mark.parametrize("kind", sorted(TEACHERS.keys() - TABLE_TEACHERS.keys()))
def test_teachers_of_hidden_learners_lower_likewise(kind):
    teacher = TEACHERS[kind]()
    scenarios = (jaxteach.builtin(name, **options) for name, options in HIDDEN.items())
    scenario = next(one for one in scenarios if not teacher.objection(one.problem))
    with as_on_gpu(True):
        found = lowered(scenario, teacher)[1]
        counts = primitives(*found["advance"])
        for program in found.values():
            assert_fit_for_cuda(*program)
    assert not counts["cond"] + counts["sort"]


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


def test_a_fit_to_reviews_lowers_for_cuda():
    prior, rows = population(), reviews.Reviews(np.ones((2, 8)), np.ones((2, 8), int))
    bands = reviews.Bands(np.ones((2, 21)), rows, np.zeros((2, 9), int))
    assert assert_fit_for_cuda(jax.jit(reviews.evidence), bands)
    known = weights.begun(prior, 2), jax.eval_shape(reviews.evidence, bands), np.ones(2)
    step = jax.jit(jax.vmap(weights.advanced, (None, 0)))
    assert assert_fit_for_cuda(step, prior, known)
    assert_no_batched_lapack(step, prior, known)

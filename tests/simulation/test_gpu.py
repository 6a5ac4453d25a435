"""What can be checked about a GPU without one."""

import re

import jax
import numpy as np
import pytest

import jaxteach
from jaxteach.stopwatch import Stopwatch
from jaxteach.sweeps import classrooms, engine
from jaxteach.sweeps.catalog import TEACHERS
from jaxteach.sweeps.experiment import Run
from jaxteach.teachers.classical import Rule
from jaxteach.validation.teacher import configure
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


@pytest.mark.parametrize(("problem", "teacher"), CASES, ids=[teacher.kind for _, teacher in CASES])
def test_the_simulator_lowers_for_cuda_with_full_precision(problem, teacher):
    scenario = jaxteach.make_scenario(problem, problem.feasible.base_point(), rules={"any": Rule()})
    school = classrooms.School(
        scenario, jaxteach.solve(problem, scenario.learner), Run(), 0, Stopwatch()
    )
    teacher = school.enrol(configure(teacher, scenario))
    classroom, _ = school.sketch(teacher)
    mesh, shape = (
        engine.Engine(jax.devices()[:1], Stopwatch()).mesh,
        engine.pool_shape(classroom, "gpu", 1, 0),
    )
    assert shape.lanes >= 16 * engine.pool_shape(classroom, "cpu", 1, 0).lanes
    assert_fit_for_cuda(classrooms._prepare, *school.arguments(teacher))
    count = assert_fit_for_cuda(
        engine.programs(mesh, shape)[1], *engine.advance_arguments(mesh, shape, classroom)
    )
    assert count > 0 or teacher.kind != "optimistic"


def test_the_check_catches_a_default_contraction():
    with pytest.raises(AssertionError):
        assert_fit_for_cuda(jax.jit(lambda matrix: matrix @ matrix), np.eye(3))

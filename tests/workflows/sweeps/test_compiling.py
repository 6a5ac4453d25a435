"""What a sweep compiles, and that sparing it changes no episode."""

import numpy as np
import pytest
import xarray as xr

import jaxteach
from jaxteach.core.engine import sizing
from jaxteach.host.runtime import programs
from jaxteach.workflows.sweeps import padding
from jaxteach.workflows.sweeps.experiment import Experiment, RunOptions, TeacherSpec
from tests.helpers import SMALL, Wrapper, chain, random_problem

pytestmark = pytest.mark.filterwarnings("ignore:.*missed B")


@pytest.fixture
def compiled(monkeypatch):
    """Return a function that lists the names of the programs asked for since the test began."""
    monkeypatch.setattr(programs, "_PROGRAMS", {})
    return lambda: sorted(key[0].__name__ for key in programs._PROGRAMS)


def test_the_planner_is_compiled_only_when_an_episode_needs_it(compiled):
    jaxteach.sweep(SMALL, jaxteach.OptimisticTeacher())
    assert compiled() == ["_prepare", "advance"]
    jaxteach.sweep(SMALL, jaxteach.OptimisticTeacher(radius_scale=0.01))
    assert compiled() == ["_prepare", "advance", "plan"]


@pytest.mark.parametrize(
    "problems",
    [
        [
            random_problem(0, states=5, actions=4),
            random_problem(1, states=9, goal=[], discount=0.8),
        ],
        [chain(5), chain(9).replace(state_names=tuple("abcdefghi"))],
    ],
    ids=["dense", "sparse"],
)
def test_padded_instances_share_programs_and_keep_their_episodes(problems, compiled, monkeypatch):
    thetas = [[0.9, 0.1], [0.2, 0.8]], [0.6, 0.4]
    scenarios = list(map(jaxteach.make_scenario, problems, thetas))
    teachers = jaxteach.OptimisticTeacher(radius_scale=0.02), jaxteach.InformationDirectedTeacher()
    padded = jaxteach.sweep(scenarios, teachers, seeds=5, dtype="float64")
    assert compiled().count("advance") == len(teachers)
    monkeypatch.setattr(padding, "_MOST_ENTRIES", 0)
    xr.testing.assert_allclose(
        padded, jaxteach.sweep(scenarios, teachers, seeds=5, dtype="float64")
    )
    assert compiled().count("advance") > len(teachers)


def test_a_small_job_gets_a_small_pool_and_the_same_episodes(compiled):
    scenario, teacher = (
        jaxteach.make_scenario(chain(12), [0.7, 0.3], starts=[0]),
        jaxteach.RandomTeacher(),
    )
    *small, large = (jaxteach.sweep(scenario, teacher, seeds=n, devices=1) for n in (1, 9, 99))
    assert compiled().count("advance") == 3
    for results in small:
        xr.testing.assert_equal(results, large.sel(seed=results.seed))


def test_trajectories_outlast_the_log(monkeypatch):
    scenario, teacher = jaxteach.make_scenario(chain(12), [0.7, 0.3]), jaxteach.RandomTeacher()
    options = {"seeds": 30, "repeats": 2, "trajectories": True}
    whole = jaxteach.sweep(scenario, teacher, **options)
    monkeypatch.setattr(sizing, "CPU", sizing.CPU._replace(log_bytes=1))
    monkeypatch.setattr("jaxteach.workflows.sweeps.runner._SECONDS_A_CALL", 1e-9)
    xr.testing.assert_equal(jaxteach.sweep(scenario, teacher, **options), whole)
    assert np.array_equal((whole.action >= 0).sum("step"), whole.steps)


@pytest.mark.parametrize(
    ("shapes", "teacher"),
    [
        ([(20, 3), (30, 18)], jaxteach.OptimisticTeacher()),  # the second is planned by pruning
        ([(60, 3), (5, 18)], jaxteach.OptimisticTeacher()),  # both would be, once padded
        ([(5, 3), (9, 3)], Wrapper(jaxteach.RandomTeacher())),  # it may read the shape
    ],
)
def test_nothing_is_padded_where_that_could_change_an_episode(shapes, teacher):
    scenarios = [
        jaxteach.make_scenario(random_problem(0, 3, *shape), [1, 0, 0]) for shape in shapes
    ]
    experiment = Experiment.of(scenarios, [TeacherSpec(teacher)], RunOptions())
    assert [problem.cost.shape for problem, _ in padding.padded_instances(experiment)] == shapes

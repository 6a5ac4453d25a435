import inspect
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxteach
from jaxteach import OptimisticTeacher
from jaxteach.core.engine.streams import EpisodeId, Stream, episode_key, instance_keys, step_key
from jaxteach.core.numerics.sampling import uniforms
from jaxteach.core.teachers import optimistic_plans
from tests import reference
from tests.helpers import assert_mean, chain, densified, random_problem, regression_case, rows

pytestmark = pytest.mark.filterwarnings("ignore:.*confidence set that missed B")
MAX_STEPS = 100


@pytest.fixture
def short_table(monkeypatch):
    """The paper's plans are slow, and the same shared or not. Few episodes here need late ones."""
    monkeypatch.setattr(optimistic_plans, "MOST_SHARED", 48)


@jax.jit
def draws_of(start, seed):
    key = episode_key(instance_keys(0, 0)[1], EpisodeId(0, start, seed, 0))

    def at(step):
        return jnp.append(
            uniforms(step_key(key, Stream.ACT, step))[0],
            jnp.stack(uniforms(step_key(key, Stream.LEARNER, step))),
        )

    return jax.vmap(at)(jnp.arange(MAX_STEPS))


@cache
def recorded(size, scale, discount):
    problem = random_problem(size, size, states=30, discount=discount)
    theta, theta0 = np.random.default_rng(0).dirichlet(np.ones(size)), np.full(size, 1 / size)
    settings = {
        "theta0": theta0,
        "delta0": float(np.linalg.norm(theta - theta0)),
        "lam": 3.0,
        "delta": 0.1,
    }
    teacher = OptimisticTeacher(**settings, value_bound=20, radius_scale=scale, planner="paper")
    scenario = jaxteach.make_scenario(problem, theta, starts=[0, 1, 2])
    results = jaxteach.sweep(
        scenario, teacher, seeds=4, max_steps=MAX_STEPS, dtype="float64", trajectories=True
    )
    return problem, theta, settings, results


def follow_reference(size, scale, discount=1.0, teach=reference.teach):
    """Assert that episodes match the transcription step for step, and return its logs."""
    problem, theta, settings, results = recorded(size, scale, discount)
    logs = []
    for start, seed in np.ndindex(3, 4):
        draws = np.asarray(draws_of(start, seed), float)
        arguments = (
            problem.features.components,
            problem.cost,
            problem.goal,
            theta,
            start,
            draws.__getitem__,
        )
        log = teach(
            *arguments, **settings, bound=20, scale=scale, gamma=discount, max_steps=MAX_STEPS
        )
        episode = results.sel(start=start, seed=seed).squeeze().isel(step=slice(len(log.actions)))
        assert episode.steps == len(log.actions)
        assert episode.action.values.tolist() == log.actions
        assert episode.state.values.tolist() == log.states
        assert np.flatnonzero(np.diff(episode.plans_so_far, prepend=0)).tolist() == log.replanned_at
        assert np.allclose(episode.teacher_precision, log.precisions, rtol=1e-8, atol=1e-8)
        assert np.allclose(episode.teacher_estimate, log.estimates, rtol=0, atol=1e-8)
        assert (episode.cut_plans, episode.empty_sets) == (log.cut, log.empty)
        assert episode.cost == pytest.approx(log.cost)
        logs.append(log)
    return logs


@pytest.mark.usefixtures("short_table")
@pytest.mark.filterwarnings("ignore:.*truncated")
class TestAgainstTheTranscription:
    @pytest.mark.parametrize("size", [2, 5])
    @pytest.mark.parametrize("discount", [1.0, 0.95])
    def test_with_sets_that_cut_the_simplex(self, size, discount):
        # The first plan's ball always does.
        assert sum(log.cut - 1 for log in follow_reference(size, 0.01, discount)) >= 10

    @pytest.mark.parametrize("size", [2, 5])
    def test_with_lemma_1s_radius(self, size):
        assert all(log.cut == 1 for log in follow_reference(size, 1.0))

    def test_with_empty_sets(self):
        assert sum(log.empty for log in follow_reference(2, 0.0)) > 0

    @pytest.mark.parametrize(
        ("right", "wrong"),
        [
            ("precision + np.outer(feature, feature)", "precision"),
            ("moment + feature * values[landed]", "moment"),
            (
                "2 * planned_determinant or t >= 2 * planned_at + lam",
                "lam * planned_determinant or t >= lam * planned_at + 2",
            ),
            ("np.linalg.det(precision) >= 2 * planned_determinant or ", ""),
        ],
        ids=["Σ not updated", "μ not updated", "triggers swapped", "one trigger"],
    )
    def test_a_fault_on_one_side_is_caught(self, right, wrong):
        source, names = inspect.getsource(reference.teach), dict(vars(reference))
        assert source.count(right) == 1
        exec(source.replace(right, wrong), names)
        with pytest.raises(AssertionError):
            follow_reference(2, 0.01, teach=names["teach"])


@pytest.mark.filterwarnings("ignore:.*exceeded value_bound")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("planner", ["paper", "fast"])
@pytest.mark.optimised
def test_reference_costs_of_the_papers_experiment(planner, dtype, request):
    if planner == "paper":
        request.getfixturevalue("short_table")
    data, scenario = regression_case()
    teachers = [
        OptimisticTeacher(
            lam=row["lam"],
            radius_scale=row["radius_scale"],
            delta=data["delta"],
            value_bound=data["value_bound"],
            planner=planner,
        )
        for row in data["algorithm_1"]
    ]
    found = rows(jaxteach.sweep(scenario, teachers, seeds=10, dtype=dtype))
    for row, expected in zip(found, data["algorithm_1"], strict=True):
        errors = (row.adjusted_cost - expected["adjusted_cost"]) / np.hypot(
            row.adjusted_stderr, expected["adjusted_stderr"]
        )
        assert abs(errors) <= 4
        assert row.adjusted_cost >= data["exact_mean_cost"]["optimal"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_reference_costs_of_the_baselines(dtype):
    data, scenario = regression_case()
    teachers = jaxteach.OptimalTeacher(), jaxteach.PriorTeacher(), jaxteach.RandomTeacher()
    for row in rows(jaxteach.sweep(scenario, teachers, dtype=dtype)):
        assert_mean(row, data["exact_mean_cost"][row.teacher])


def same_episodes(first, second):
    return all(
        np.array_equal(first[name], second[name])
        for name in ("steps", "plans", "cut_plans", "status")
    )


def test_sharing_plans_changes_nothing():
    scenario = jaxteach.make_scenario(random_problem(0, states=30), [0.7, 0.3])
    teachers = [
        OptimisticTeacher(planner="paper", radius_scale=0.05, share_plans=share)
        for share in (True, False)
    ]
    results = jaxteach.sweep(scenario, teachers, seeds=5, dtype="float64")
    assert same_episodes(results.isel(teacher=0), results.isel(teacher=1))
    assert results.cut_plans.sum() < results.plans.sum()


@pytest.mark.usefixtures("short_table")
def test_dense_equals_sparse():
    teacher = OptimisticTeacher(planner="paper", radius_scale=0.02)
    scenarios = [
        jaxteach.make_scenario(problem, [0.7, 0.3]) for problem in (chain(12), densified(chain(12)))
    ]
    assert same_episodes(
        *(jaxteach.sweep(scenario, teacher, seeds=5, dtype="float64") for scenario in scenarios)
    )


def test_a_known_theta_is_planned_on_exactly():
    scenario = jaxteach.make_scenario(chain(12), [0.7, 0.3], theta0=[0.7, 0.3], delta0=0)
    results = jaxteach.sweep(scenario, OptimisticTeacher(value_bound=100), seeds=5)
    assert (results.plans == 1).all()
    assert abs(results.adjusted_cost - results.optimal_cost).max() < 1e-4


@pytest.mark.filterwarnings("ignore:.*did not converge")
def test_the_projected_minimum_teaches_too():
    scenario = jaxteach.make_scenario(random_problem(0, 3), [0.6, 0.3, 0.1])
    (row,) = rows(jaxteach.sweep(scenario, OptimisticTeacher(inner="projection"), seeds=20))
    random = jaxteach.evaluate(scenario.problem, np.full((12, 3), 1 / 3), scenario.learner)
    assert row.adjusted_high < random[0, :-1].mean()


def test_too_small_a_value_bound_is_reported():
    with pytest.warns(jaxteach.TeachingWarning, match="exceeded value_bound"):
        jaxteach.sweep(
            jaxteach.make_scenario(chain(12), [0.7, 0.3]), OptimisticTeacher(value_bound=1), seeds=5
        )

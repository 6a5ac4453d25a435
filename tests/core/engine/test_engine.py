import chex
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr

import jaxteach
from jaxteach import Status
from jaxteach.core.engine import sizing
from tests.helpers import assert_mean, chain, random_problem, rows

THETAS = [[0.9, 0.1], [0.2, 0.8]]


class Repeats(jaxteach.Teacher):
    action: int = 0

    def act(self, key, shared, state, position):
        return self.action, state


@pytest.mark.parametrize(
    "problem",
    [
        random_problem(0, allowed=np.random.default_rng(0).random((12, 3)) < [1, 0.5, 0.5]),
        random_problem(1, discount=0.9, goal=[3, 7]),
        random_problem(2, discount=0.8, goal=[]),
        chain(12),
    ],
    ids=["masks", "epiphany", "epiphany with no goal", "sparse"],
)
def test_simulated_means_match_exact_evaluation(problem):
    scenario = jaxteach.make_scenario(problem, THETAS)
    policies = {
        jaxteach.RandomTeacher(): problem.allowed / problem.allowed.sum(axis=1, keepdims=True),
        jaxteach.PriorTeacher(): jaxteach.solve(problem, [0.5, 0.5]).policy,
        Repeats(): np.zeros(12),
    }
    *others, optimal = rows(
        jaxteach.sweep(scenario, [*policies, jaxteach.OptimalTeacher()], seeds=400)
    )
    assert_mean(optimal, jaxteach.solve(problem, THETAS).values[:, scenario.starts].mean())
    for row, policy in zip(others, policies.values(), strict=True):
        assert_mean(row, jaxteach.evaluate(problem, policy, THETAS)[:, scenario.starts].mean())


@pytest.mark.filterwarnings("ignore:.*missed B")
def test_an_episode_does_not_depend_on_its_neighbours(monkeypatch):
    scenario = jaxteach.make_scenario(random_problem(0, 3), [[0.6, 0.3, 0.1], [0.1, 0.1, 0.8]])
    teacher = jaxteach.OptimisticTeacher(radius_scale=0.02)
    whole = jaxteach.sweep(scenario, teacher, seeds=30, dtype="float64")
    alone = jaxteach.sweep(scenario.replace(starts=[4]), teacher, seeds=1, dtype="float64")
    xr.testing.assert_allclose(alone, whole.sel(start=[4], seed=[0]), rtol=1e-12)
    # Two lanes hold 512 episodes in a queue, so this also runs in chunks.
    monkeypatch.setattr(sizing, "CPU", sizing.CPU._replace(lanes=2, steps=3, batch=1))
    xr.testing.assert_allclose(
        jaxteach.sweep(scenario, teacher, seeds=30, dtype="float64", devices=1), whole, rtol=1e-12
    )


def test_teachers_and_dtypes_share_the_learners_noise():
    scenario = jaxteach.make_scenario(chain(12), THETAS[0], theta0=THETAS[0])
    single = jaxteach.sweep(
        scenario, [jaxteach.OptimalTeacher(), jaxteach.PriorTeacher()], seeds=5
    ).steps.values
    assert np.array_equal(single[0], single[1])
    assert np.array_equal(
        single[:1],
        jaxteach.sweep(scenario, jaxteach.OptimalTeacher(), seeds=5, dtype="float64").steps,
    )
    assert not np.array_equal(
        single[:1], jaxteach.sweep(scenario, jaxteach.OptimalTeacher(), seeds=5, root_seed=1).steps
    )


def test_a_start_at_the_goal_is_free():
    results = jaxteach.sweep(
        jaxteach.make_scenario(chain(12), THETAS, starts=[11]), Repeats(), seeds=600
    )
    assert (results.status == Status.REACHED).all()
    assert not results.cost.any()
    assert not results.steps.any()


def test_a_trap_ends_as_truncated_and_never_as_nan():
    rows_ = [[[0, 0.5, 0.5], [0, 0, 1]], [[0, 1, 0]] * 2, [[0, 0, 1]] * 2]
    problem = jaxteach.make_problem(transitions=rows_, cost=[[1, 5], [1, 1], [0, 0]], goal=[2])
    teachers = Repeats(), jaxteach.OptimalTeacher(), jaxteach.OptimisticTeacher()
    with pytest.warns(jaxteach.TeachingWarning, match="truncated"):
        results = jaxteach.sweep(jaxteach.make_scenario(problem), teachers, max_steps=20)
    assert not results.cost.isnull().any()
    assert not results.adjusted_cost.isnull().any()
    assert (results.status.sel(start=1) == Status.TRUNCATED).all()
    assert (results.cost.sel(start=1) == 20).all()
    risky, *careful = rows(results.sel(start=0))
    assert risky.lower_bound
    assert risky.adjusted_cost == np.inf
    assert [row.mean_cost for row in careful] == [5, 5]


def test_a_long_float32_episode_adds_up():
    problem = jaxteach.make_problem(transitions=[[[1, 0]], [[0, 1]]], cost=0.1, goal=[1])
    with pytest.warns(jaxteach.TeachingWarning):
        assert jaxteach.sweep(
            jaxteach.make_scenario(problem), Repeats(), seeds=1, max_steps=20_000
        ).cost.item() == pytest.approx(2000, rel=1e-6)


@pytest.mark.parametrize("action", [1, -1, 7])
def test_a_forbidden_instruction_is_an_error(action):
    problem = chain(12, allowed=[[True, False]] * 12)
    with pytest.raises(jaxteach.InputError, match="not allowed"):
        jaxteach.sweep(jaxteach.make_scenario(problem, THETAS), Repeats(action), seeds=1)


def test_nineteen_settings_are_traced_as_one():
    class Counted(jaxteach.OptimisticTeacher):
        @chex.assert_max_traces(n=2)  # once to tell its code, and once to compile it
        def plan(self, key, shared, state):
            return super().plan(key, shared, state)

    teachers = [Counted(lam=half // 2 if half % 2 == 0 else half / 2) for half in range(2, 21)]
    results = jaxteach.sweep(jaxteach.make_scenario(chain(12), THETAS), teachers, seeds=2)
    assert results.lam.values.tolist() == np.arange(1, 10.5, 0.5).tolist()


def test_trajectories_add_up_to_the_totals():
    problem = chain(12)
    results = jaxteach.sweep(
        jaxteach.make_scenario(problem, THETAS),
        jaxteach.RandomTeacher(),
        seeds=30,
        trajectories=True,
    )
    state, action, after = (results[name].values for name in ("state", "action", "next_state"))
    assert np.array_equal((action >= 0).sum(axis=-1), results.steps)
    assert np.allclose(np.sum(problem.cost[state, action] * (action >= 0), axis=-1), results.cost)
    assert np.array_equal(np.where(after == 11, -1, after)[..., :-1], state[..., 1:])
    assert (results.state.isel(step=0) == results.start).all()


def test_a_run_of_episodes_carries_the_teachers_state():
    class Counts(Repeats):
        def init(self, key, shared, previous):
            return jnp.int32(0) if previous is None else previous

        def observe(self, key, shared, state, transition):
            return state + 1, False

        def inspect(self, shared, state):
            return {"seen": state}

    scenario = jaxteach.make_scenario(chain(12), THETAS, starts=[8, 11])
    results = jaxteach.sweep(
        scenario, Counts(), seeds=300, repeats=3, max_steps=500, trajectories=True
    ).sel(start=8)
    assert (results.teacher_seen.max("step") == results.steps.cumsum("repeat")).all()
    assert (results.steps.isel(repeat=0) != results.steps.isel(repeat=1)).any()


def test_every_episode_of_a_large_job_is_its_own():
    scenario = jaxteach.make_scenario(chain(12), THETAS)
    results = jaxteach.sweep(scenario, jaxteach.OptimalTeacher(), seeds=8000)
    assert abs(results.adjusted_cost - results.optimal_cost).max() < 1e-4
    errors = (
        (results.cost - results.optimal_cost).mean("seed") / results.cost.std("seed") * 8000**0.5
    )
    assert abs(errors).max() < 4.5

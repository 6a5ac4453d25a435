import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxteach
from tests.helpers import SMALL, chain, random_problem

ENDLESS = jaxteach.make_scenario(random_problem(0, goal=[], discount=0.8), [0.3, 0.7])


@pytest.mark.parametrize(
    "scenario", [jaxteach.make_scenario(chain(5), [[1, 0], [0, 1]], starts=[0, 2]), ENDLESS]
)
def test_episodes_average_the_exact_cost_even_with_unhashed_keys(scenario):
    environment = jaxteach.make_environment(scenario)

    def episode(seeds):
        def step(state, seed):
            state = environment.step(jax.random.key(seed), state, 1)
            return state, state.cost

        last, costs = jax.lax.scan(step, environment.reset(jax.random.key(seeds[0])), seeds[1:])
        return costs.sum(), last.terminated

    costs, ended = jax.vmap(episode)(jnp.arange(4000 * 300).reshape(4000, -1))
    policy = np.ones(scenario.problem.num_states)
    exact = jaxteach.evaluate(scenario.problem, policy, scenario.learner)[:, scenario.starts].mean()
    assert ended.all()
    assert abs(costs.mean() - exact) < 4 * costs.std() / 4000**0.5


def test_instructions_that_are_not_allowed_and_the_step_cap():
    problem = chain(50, allowed=[[True, False]] * 50)
    scenario = jaxteach.make_scenario(problem, [1, 0], starts=[3])
    environment, key = jaxteach.make_environment(scenario, max_steps=3), jax.random.key(0)
    state, seen = environment.reset(key), []
    for action in (1, -1, 2, 0):
        state = environment.step(key, state, action)
        seen.append(
            (int(state.position), bool(state.legal), bool(state.truncated), float(state.cost))
        )
    dearest = pytest.approx(problem.cost.max())
    assert seen == [(3, False, False, dearest)] * 2 + [
        (3, False, True, dearest),
        (3, False, True, 0),
    ]


@pytest.mark.parametrize("x64", [False, True])
def test_only_a_whole_number_in_range_is_an_instruction(x64):
    with jax.enable_x64(x64), jax.numpy_dtype_promotion("strict"):
        environment, key = jaxteach.make_environment(SMALL), jax.random.key(0)
        state, compiled = environment.reset(key), jax.jit(environment.step)
        expected = environment.step(key, state, 1)
        for action in (1.0, True, np.uint8(1), np.int64(1), jnp.bfloat16(1)):
            chex.assert_trees_all_equal(environment.step(key, state, action), expected)
            chex.assert_trees_all_equal(compiled(key, state, action), expected)
        fractions = [np.nan, np.inf, -np.inf, 0.5, -0.5, 1.5, 1e30]
        wide = [2**32, 10**30, np.int64(1 - 2**32), np.uint64(2**63), np.float64(1 + 1e-12)]
        refused = [environment.step(key, state, action) for action in fractions + wide]
        refused += [compiled(key, state, action) for action in fractions + wide[2:] * x64]
    assert expected.legal
    assert [(bool(one.legal), int(one.position)) for one in refused] == [
        (False, int(state.position))
    ] * len(refused)


@pytest.mark.parametrize("action", [[1], jnp.array([0, 1]), 1j])
def test_an_action_that_is_not_one_real_number_is_refused(action):
    environment, key = jaxteach.make_environment(SMALL), jax.random.key(0)
    with pytest.raises(jaxteach.InputError, match="action must be one integer"):
        environment.step(key, environment.reset(key), action)


def test_wide_integers_do_not_wrap_round_in_simulate():
    def run(starts, max_steps):
        parts = SMALL.problem, jaxteach.make_learner(SMALL.problem, [0.5, 0.5])
        teacher = jaxteach.RandomTeacher()
        return jaxteach.simulate(jax.random.key(0), *parts, teacher, starts, max_steps=max_steps)

    expected = run([0, 0, 0], 10_000)
    assert expected.reached.all()
    assert expected.steps.max() > 1
    for limit in (np.int64(3e9), np.int64(2**32 + 1), 10**30, 3e9, np.inf, jnp.uint32(3e9)):
        chex.assert_trees_all_equal(run([0, 0, 0], limit), expected)
    for starts in (np.array([0, 2**32, -(2**32)]), [0, 2**32, 2**40 + 1]):
        status = run(starts, 10_000).status.tolist()
        assert status == [expected.status[0], *[jaxteach.Status.NOT_ALLOWED] * 2]

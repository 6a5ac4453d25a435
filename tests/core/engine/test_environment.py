import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import jaxteach
from tests.helpers import chain, random_problem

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


@pytest.mark.parametrize("scenario", [jaxteach.builtin("styles"), ENDLESS])
def test_gymnasium_accepts_it(scenario):
    environment = jaxteach.make_gym_environment(scenario)
    check_env(environment, skip_render_check=True)
    (position, info), terminated = environment.reset(seed=1), False
    while not terminated:
        action = environment.action_space.sample(info["action_mask"])
        cost = scenario.problem.cost[position, action]
        position, reward, terminated, _, info = environment.step(action)
        assert position in environment.observation_space
        assert reward == pytest.approx(-cost)


@pytest.mark.parametrize(
    ("name", "discount"), [("CliffWalking", 1), ("FrozenLake", 0.99), ("Taxi", 1), ("Taxi", 0.9)]
)
def test_toy_text_tables_keep_their_optimal_returns(name, discount):
    newest = max(
        key
        for key, spec in gymnasium.registry.items()
        if (spec.namespace, spec.name) == (None, name)
    )
    table = gymnasium.make(newest).unwrapped.P
    returns = np.zeros(len(table))
    for _ in range(1500 if name == "FrozenLake" else 40):
        returns = [
            max(
                sum(p * (r + discount * returns[to] * (not end)) for p, to, r, end in outcomes)
                for outcomes in row.values()
            )
            for row in table.values()
        ]
    problem, offset = jaxteach.problem_from_gym(gymnasium.make(newest), discount=discount)
    assert offset - jaxteach.solve(problem).values[:-1] == pytest.approx(returns, abs=1e-8)


def test_tables_that_cannot_be_costs_are_refused():
    table = {0: {0: [(0.5, 0, 1, False), (0.5, 0, 0, True)]}}
    problem, offset = jaxteach.problem_from_gym(table, discount=0.5)
    assert offset - jaxteach.solve(problem).values[0] == pytest.approx(0.5 / 0.75)
    with pytest.raises(jaxteach.InputError, match="give a discount below 1"):
        jaxteach.problem_from_gym(table)
    with pytest.raises(jaxteach.InputError, match="whose table"):
        jaxteach.problem_from_gym(gymnasium.make("CartPole-v1"))

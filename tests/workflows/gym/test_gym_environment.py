import subprocess
import sys

import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import jaxteach
from jaxteach.workflows.gym import draws
from tests.helpers import SMALL, chain, random_problem

ENDLESS = jaxteach.make_scenario(random_problem(0, goal=[], discount=0.8), [0.3, 0.7])
PARTLY_ALLOWED = jaxteach.make_scenario(
    chain(5, allowed=[[True, False], [True, True]] * 2 + [[True, True]]),
    [[1, 0], [0.3, 0.7], [0, 1]],
    starts=[0, 2, 4],
)


def as_key(words):
    return jax.random.wrap_key_data(np.asarray(words, np.uint32), impl="threefry2x32")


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
    ("scenario", "x64"),
    [(ENDLESS, False), (PARTLY_ALLOWED, True), (jaxteach.builtin("signed"), False)],
)
def test_its_episodes_are_those_of_the_pure_environment(scenario, x64):
    random = np.random.default_rng(3)  # as Gymnasium seeds it
    actions = np.random.default_rng(0).integers(scenario.problem.num_actions, size=(40, 8))

    def key():
        return as_key(random.integers(2**32, size=2, dtype=np.uint32))

    with jax.enable_x64(x64):
        ours = jaxteach.make_gym_environment(scenario, max_steps=6)
        pure = jaxteach.make_environment(scenario, max_steps=6)
        reset, step = jax.jit(pure.reset), jax.jit(pure.step)
        for number, episode in enumerate(actions):
            state = reset(key())
            assert ours.reset(seed=None if number else 3)[0] == state.position
            for action in episode:
                state = jax.device_get(step(key(), state, action))
                *moved, info = ours.step(action)
                assert moved == [state.position, -state.cost, state.terminated, state.truncated]
                assert info["legal"] == state.legal
                assert (info["action_mask"] == state.allowed).all()


def test_starts_are_drawn_as_jax_draws_them_however_many_there_are():
    counts = 1, 7, 65_535, 65_536, 70_001, 10**9
    expected = jax.random.randint(as_key((5, 2**32 - 1)), (6,), 0, np.int32(counts), np.int32)
    assert list(draws.integers((5, 2**32 - 1), counts)) == expected.tolist()


@pytest.mark.parametrize("action", [0.5, np.nan, -1, np.int64(2**32), np.array([0, 1]), None])
def test_what_is_no_action_is_refused(action):
    environment = jaxteach.make_gym_environment(SMALL)
    environment.reset(seed=0)
    with pytest.raises(jaxteach.InputError, match="action must be"):
        environment.step(action)


def test_it_runs_in_processes_forked_after_jax_has_started():
    script = """
import jax, jaxteach, numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
jax.numpy.ones(3).sum().block_until_ready()
makers = [lambda: jaxteach.make_gym_environment(jaxteach.builtin("styles"))] * 2
for kind in (AsyncVectorEnv, SyncVectorEnv):
    batch = kind(makers)
    batch.reset(seed=0)
    print([batch.step(np.array([0, 1]))[0].tolist() for _ in range(30)])
    batch.close()
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=300)
    forked, alone = printed.splitlines()
    assert forked == alone

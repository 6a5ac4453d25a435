import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv

import jaxteach
from jaxteach import TeachingWarning


def make(name):
    """Gymnasium's releases register different versions."""
    return gymnasium.make(max(key for key in gymnasium.registry if key.startswith(f"{name}-")))


def best_returns(environment, **options):
    problem, offset = jaxteach.problem_from_gym(environment, **options)
    return offset - jaxteach.solve(problem).values[:-1]


@pytest.mark.parametrize(
    ("name", "discount"), [("CliffWalking", 1), ("FrozenLake", 0.99), ("Taxi", 1), ("Taxi", 0.9)]
)
def test_toy_text_tables_keep_their_optimal_returns(name, discount):
    environment = make(name).unwrapped
    table = environment.P
    returns = np.zeros(len(table))
    for _ in range(1500 if name == "FrozenLake" else 40):
        returns = [
            max(
                sum(p * (r + discount * returns[to] * (not end)) for p, to, r, end in outcomes)
                for outcomes in row.values()
            )
            for row in table.values()
        ]
    problem, offset = jaxteach.problem_from_gym(environment, discount=discount)
    assert offset - jaxteach.solve(problem).values[:-1] == pytest.approx(returns, abs=1e-8)


def test_tables_that_cannot_be_costs_are_refused():
    table = {0: {0: [(0.5, 0, 1, False), (0.5, 0, 0, True)]}}
    problem, offset = jaxteach.problem_from_gym(table, discount=0.5)
    assert offset - jaxteach.solve(problem).values[0] == pytest.approx(0.5 / 0.75)
    with pytest.raises(jaxteach.InputError, match="give a discount below 1"):
        jaxteach.problem_from_gym(table)
    with pytest.raises(jaxteach.InputError, match="whose table"):
        jaxteach.problem_from_gym(gymnasium.make("CartPole-v1"))


@pytest.mark.parametrize(
    "rows",
    [
        [{0: [(1, 1, -1, False)]}, {0: [(1, 1, -10, True)], 1: [(1, 1, -2, True)]}],
        [{2: [(1, 1, -1, False)], 0: [(1, 1, -9, True)]}, {1: [(1, 1, -2, True)]}],
        [[[], [(1, 1, -1, False)]], [[(1, 2, -2, True)]], []],
    ],
)
def test_states_may_have_different_actions(rows):
    assert best_returns(dict(enumerate(rows)))[:2] == pytest.approx([-3, -2])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[[(1, 1, -1, False)]]], "state 0, action 0 leads to 1, not a state"),
        ([[[(1, 1, -1, False)]], []], "state 1 is not a goal, and has no action"),
        ([{-1: [(1, 0, -1, True)]}], "an action of state 0 must be at least 0"),
    ],
)
def test_broken_tables_are_refused_by_state(table, message):
    with pytest.raises(jaxteach.InputError, match=message):
        jaxteach.problem_from_gym(table)


def test_a_time_limit_is_named_where_it_changes_the_best_return():
    with pytest.warns(TeachingWarning, match=r"TimeLimit.* 0.7442 in 100 steps, and 0.8235"):
        jaxteach.problem_from_gym(make("FrozenLake"))
    # The furthest corner of the cliff is 14 steps from its end.
    assert best_returns(wrappers.TimeLimit(CliffWalkingEnv(), 14))[0] == pytest.approx(-14)
    with pytest.warns(TeachingWarning, match="-13 in 13 steps, and -14"):
        jaxteach.problem_from_gym(wrappers.TimeLimit(wrappers.TimeLimit(CliffWalkingEnv(), 13), 99))


class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


class EndsAtOnce(wrappers.RecordEpisodeStatistics):
    def step(self, action):
        return *super().step(action)[:2], True, False, {}


class Shaped(CliffWalkingEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward + 1, *rest


@pytest.mark.parametrize(
    "environment",
    [
        Doubled(CliffWalkingEnv()),
        EndsAtOnce(CliffWalkingEnv()),
        Shaped(),
        wrappers.ClipReward(CliffWalkingEnv(), -1, 1),
        wrappers.TransformAction(CliffWalkingEnv(), lambda action: 3 - action, None),
        wrappers.FlattenObservation(CliffWalkingEnv()),
    ],
)
def test_what_may_change_a_step_is_named(environment):
    with pytest.warns(TeachingWarning, match=type(environment).__name__):
        jaxteach.problem_from_gym(wrappers.OrderEnforcing(environment))


def test_harmless_wrappers_are_quiet():
    wrapped = wrappers.RecordEpisodeStatistics(gymnasium.Wrapper(make("Taxi")))
    assert (best_returns(wrapped) == best_returns(wrapped.unwrapped.P)).all()


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_never_ending_is_named_where_it_earns_more(unit):
    lake = FrozenLakeEnv()
    prizes = np.select([lake.desc.ravel() == b"H", lake.desc.ravel() == b"G"], [-10 * unit, unit])
    table = [
        [[(p, to, prizes[to] * (to != at), end) for p, to, _, end in pair] for pair in row.values()]
        for at, row in lake.P.items()
    ]
    with pytest.warns(TeachingWarning, match=r"state 0, never ending earns 0.* -(0.941|9.41)"):
        jaxteach.problem_from_gym(table)
    assert best_returns(table, discount=0.9)[0] == pytest.approx(0, abs=1e-9 * unit)


def test_an_absorbing_state_that_never_terminates_is_named():
    with pytest.warns(TeachingWarning, match="state 1, never ending earns 0.*-inf"):
        jaxteach.problem_from_gym([[[(1, 1, -1, False)], [(1, 0, -5, True)]], [[(1, 1, 0, False)]]])

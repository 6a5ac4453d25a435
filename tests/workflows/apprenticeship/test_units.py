"""Results do not depend on units, or on the order of states and actions."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxteach
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.workflows.apprenticeship.methods import loop
from jaxteach.workflows.apprenticeship.methods.feedback import Given
from jaxteach.workflows.apprenticeship.methods.policy_search import PolicySearch
from jaxteach.workflows.apprenticeship.systems import units
from jaxteach.workflows.apprenticeship.systems.survey import Survey
from tests.helpers import in_dtype
from tests.workflows.apprenticeship import reference

CLIFF = jaxteach.builtin_system("cliff")
KERNEL, REWARD, START, _ = reference.tables(CLIFF)
STATES, ACTIONS = np.arange(25), np.arange(4)


def cart_functions(state, push, reward, offset):
    def plain(x):
        return x / state - offset * jnp.array([1, 0])

    return (
        lambda x: reward * jnp.exp(-plain(x) @ plain(x)),
        lambda key, step, x: push * plain(x) @ jnp.array([-0.3, -0.5]),
    )


def cart(state=(1, 1), push=1.0, reward=1.0, offset=0.0, **changes):
    """A position and a velocity. The arguments multiply its numbers, or shift the position."""
    state = np.array(state, float)
    earn, demonstrator = cart_functions(state, push, reward, offset)
    arguments = {
        "state_matrix": [[1, 0.2], [0, 1]] * state[:, None] / state,
        "input_matrix": [0, 0.2] * state / push,
        "start": [1 + offset, 0] * state,
        "noise": [[4e-4, 1e-4], [1e-4, 4e-4]] * np.outer(state, state),
        "horizon": 20,
    }
    return jaxteach.make_linear_system(
        reward=earn, demonstrator=demonstrator, **arguments | changes
    )


@jax.jit  # One program serves every unit.
def _learn(dynamics, scales, seed):
    earn, demonstrator = cart_functions(*scales)
    planner = PolicySearch(None, True, 200)
    method = loop.Apprentice(4, planner, Given(demonstrator), scales[2], None, 5, 5)
    return loop.run((dynamics.replace(reward=earn), method), jax.random.key(seed))


@cache
def learnt(state=(1, 1), push=1.0, reward=1.0, offset=0.0, seed=0):
    dynamics = cart(state, push, reward, offset).dynamics
    dynamics = dynamics.replace(limit=units.limits(dynamics), reward=None)
    scales = np.array(state, float), push, reward, offset
    run = in_dtype("float32", _learn, dynamics, scales, seed)
    assert run.status == loop.Ending.CONVERGED
    return run.history.utility[-1] / reward


@pytest.mark.optimised
@pytest.mark.parametrize("powers", [(-6, -6, 6), (6, 6, -6), (6, -6, -6), (-6, 6, 6), 0, 1, 2, 3])
def test_each_state_and_the_reward_may_have_any_unit(powers):
    if isinstance(powers, int):
        powers = np.random.default_rng(powers).uniform(-6, 6, 3)
    *state, reward = 10.0 ** np.array(powers)
    assert learnt() > 15.9
    assert learnt(tuple(state), reward=reward) == pytest.approx(learnt(), abs=0.05)


@pytest.mark.optimised
@pytest.mark.parametrize("push", [1e-4, 1e-6])
def test_so_may_an_input_that_never_meets_its_bound(push):
    # With so strong an input, rounding alone can send one search to another local optimum.
    ours, plain = (
        np.mean([learnt(push=one, seed=seed) for seed in range(20)]) for one in (push, 1e-2)
    )
    assert plain > learnt() + 2
    assert ours == pytest.approx(plain, rel=0.01)


@pytest.mark.optimised
@pytest.mark.parametrize("offset", [10.0, -1000.0])
def test_a_state_may_lie_far_from_zero(offset):
    assert learnt(offset=offset) == pytest.approx(learnt(), abs=0.1)


@pytest.mark.optimised
def test_the_defaults_follow_the_units_and_a_given_kappa_is_warned_of():
    system = cart((1e-3, 1e-3), reward=1e-6)
    study = jaxteach.apprentice(system, seeds=2, max_iterations=4)
    assert study.runs.alpha == 1e-6
    assert study.runs.utility[0, :, -1].values / 1e-6 == pytest.approx([16.03] * 2, abs=0.1)
    with pytest.warns(jaxteach.TeachingWarning, match="kappa = 10 outweighs .* scales from 0.0001"):
        study = jaxteach.apprentice(system, seeds=2, max_iterations=4, kappa=10.0)
    assert study.summary().utility[0] < 14e-6


@pytest.mark.parametrize(
    ("changes", "kappa", "dtype", "words"),
    [
        ({}, 10, "float32", None),
        ({}, 1e4, "float32", None),
        ({}, 0.1, "float32", "outweighs"),
        ({"state": (1e3, 1e3)}, 10, "float32", "falls unevenly"),
        ({"offset": 1e5}, None, "float32", "too finely for float32"),
        ({"offset": 1e5}, None, "float64", None),
    ],
)
def test_what_does_depend_on_units_is_named(changes, kappa, dtype, words):
    notes = list(Survey.of(cart(**changes), Stopwatch()).notes(kappa, dtype))
    assert [words in note for note in notes] == [True] * bool(words)


def test_an_entry_that_only_another_drives_gets_a_limit_in_its_own_unit():
    state = np.array([1e6, 1e-6])
    plain, scaled = (
        units.limits(cart(one, start=[0, 0], noise=0).dynamics) for one in ((1, 1), state)
    )
    assert scaled / state == pytest.approx(plain)
    # Full input for 20 steps gives a velocity of 4, and a position of 7.6.
    assert (plain > [100 * 7.6, 100 * 4]).all()
    assert (plain < [1e4 * 7.6, 1e4 * 4]).all()


def test_a_covariance_keeps_its_small_entries_and_is_checked_in_them():
    correlations = np.array([[1, 0.5, 0.2], [0.5, 1, 0.7], [0.2, 0.7, 1]])
    sizes = np.outer(*[[1e6, 1e-6, 1]] * 2)

    def root(noise):
        return jaxteach.make_linear_system(
            state_matrix=np.eye(3),
            input_matrix=np.ones(3),
            reward=jnp.sum,
            horizon=1,
            start=np.zeros(3),
            noise=noise,
            demonstrator=lambda *_: 0,
        ).dynamics.noise

    found = root(correlations * sizes)
    assert found @ found.T / sizes == pytest.approx(correlations)
    with pytest.raises(jaxteach.InputError, match="not a covariance"):
        root(np.where(correlations == 0.7, 1.5, correlations) * sizes)


def cliff(reward=REWARD, states=STATES, actions=ACTIONS, **settings):
    system = jaxteach.make_discrete_system(
        transitions=KERNEL[np.ix_(states, actions, states)],
        reward=reward[states],
        start=START[states],
        crash=np.flatnonzero(states == 24),
        horizon=20,
        demonstrator=CLIFF.demonstrator[0][np.ix_(states, actions)],
    )
    return jaxteach.apprentice(system, seeds=60, **settings)


plain_cliff = cache(cliff)


@pytest.mark.optimised
@pytest.mark.parametrize("power", [-6, -3, 2, 6, *np.random.default_rng(0).uniform(-6, 6, 2)])
def test_discrete_rewards_may_have_any_unit(power):
    unit, decimal = 10.0**power, isinstance(power, int)
    runs, plain = cliff(REWARD * unit, alpha=None if decimal else unit).runs, plain_cliff().runs
    assert (plain.alpha, runs.alpha) == (1, pytest.approx(unit))
    for name in ("trials", "crashes", "within_alpha"):
        assert (runs[name] == plain[name]).all()
    assert runs.utility[..., -1].values / unit == pytest.approx(plain.utility[..., -1].values, 1e-5)


@pytest.mark.optimised
@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_states_does_not_matter(seed):
    study = cliff(states=np.random.default_rng(seed).permutation(25))
    assert study.demonstrator_utility == pytest.approx(12.282339)
    ours, plain = study.summary(), plain_cliff().summary()
    for name in ("utility", "trials", "crashes"):
        error = np.hypot(ours[f"{name}_stderr"], plain[f"{name}_stderr"])
        assert (abs(ours[name] - plain[name]) < 4 * error).all()


@pytest.mark.optimised
@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_actions_only_settles_ties(seed):
    study = cliff(actions=np.random.default_rng(seed).permutation(4))
    assert study.demonstrator_utility == pytest.approx(12.282339)
    assert study.runs.within_alpha.all()
    ours, plain = study.summary().iloc[0], plain_cliff().summary().iloc[0]
    error = np.hypot(ours.crashes_stderr, plain.crashes_stderr)
    assert abs(ours.crashes - plain.crashes) < 4 * error


@pytest.mark.optimised
def test_one_huge_reward_sets_no_scale():
    # Nothing leads to state 3, which lies over the edge.
    study = cliff(np.where(STATES == 3, 1e6, REWARD))
    assert (study.runs.alpha, study.runs.within_alpha.all()) == (1, True)
    with pytest.warns(jaxteach.TeachingWarning, match="float32 cannot tell alpha = 1 from"):
        cliff(np.where(STATES == 0, 1e7, REWARD), methods="apprentice")

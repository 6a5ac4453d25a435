"""A gradient, a feature or an input that is not finite is never passed over in silence."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxteach
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.workflows.apprenticeship.methods.feedback import Given
from jaxteach.workflows.apprenticeship.methods.policy_search import improve
from jaxteach.workflows.apprenticeship.systems.survey import Survey
from tests.helpers import in_dtype

# Full input takes the state from 5 to 3 in four steps.
BEST = -np.sum(np.square([2, 1.5, 1, 0.5]))


def excess(x):
    return -jnp.sum(jnp.maximum(x - 3, 0) ** 2)


def undefined_slope(x):
    """0, with a gradient of NaN."""
    return jnp.linalg.norm(jnp.maximum(x - 99, 0))


def tank(**changes):
    arguments = {
        "state_matrix": [[1.0]],
        "input_matrix": [[0.5]],
        "reward": excess,
        "horizon": 10,
        "start": [5.0],
        "noise": 0.05,
        "demonstrator": lambda key, step, x: -0.05 * x,
    }
    return jaxteach.make_linear_system(**arguments | changes)


@pytest.mark.optimised
@pytest.mark.parametrize(
    ("reward", "best", "flag", "words"),
    [
        (
            lambda x: excess(x) + undefined_slope(x),
            BEST,
            "undefined_gradient",
            "that is not finite",
        ),
        (lambda x: x[0] < 3.8, 8, "flat_gradient", "of zero"),
    ],
)
def test_the_apprentice_does_without_a_useless_gradient_and_says_so(reward, best, flag, words):
    with pytest.warns(jaxteach.TeachingWarning, match=f"2 of 2 seeds met a gradient {words}"):
        study = jaxteach.apprentice(tank(reward=reward), seeds=2, max_iterations=4, target=best)
    assert study.runs[flag].all()
    assert study.runs.utility[0, :, -1].values == pytest.approx([best] * 2, abs=0.3)


@pytest.mark.parametrize(
    ("changes", "best", "flags"),
    [
        ({"features": lambda x: x + undefined_slope(x)}, BEST, (True, False)),
        ({"input_cost": undefined_slope}, BEST, (True, False)),
        # The cost alone has a gradient, and it leads to doing nothing.
        ({"reward": lambda x: x < 3.8, "input_cost": lambda u: u @ u / 100}, 8, (False, True)),
    ],
)
def test_so_does_the_planner_whatever_the_cause(changes, best, flags):
    def plan(dynamics):
        first = dynamics.idle().replace(center=dynamics.start)
        return improve(jax.random.key(0), dynamics, first, 200)

    found = in_dtype("float32", jax.jit(plan), tank(**changes).dynamics)
    assert (found.undefined_gradient, found.flat_gradient) == flags
    assert found.promised == pytest.approx(best, abs=0.3)


def test_a_reward_of_nan_with_a_finite_gradient_is_flagged_and_never_planned_for():
    def plan(dynamics):
        first = dynamics.idle().replace(center=dynamics.start)
        found = improve(jax.random.key(0), dynamics, first, 200)
        return found.undefined_gradient, dynamics.utility(found.policy), dynamics.utility(first)

    system = tank(reward=lambda x: excess(x) + jnp.where(x < 2, jnp.nan, 0))
    flagged, utility, at_first = in_dtype("float32", jax.jit(plan), system.dynamics)
    assert flagged
    assert utility >= at_first


@pytest.mark.optimised
@pytest.mark.parametrize(
    ("growth", "path", "reward"),
    [
        (1.3, [1, 0.8, 0.54, 0.202], lambda x: undefined_slope(x) - x @ x),
        (1.3, [1, 0.8, 0.54, 0.202], lambda x: -x @ x),
        (1.0, [2, 1.5, 1, 0.5], lambda x: -x @ x),
    ],
    ids=["unstable without a gradient", "unstable", "stable"],
)
def test_full_input_does_not_end_in_chatter_whatever_the_key(growth, path, reward):
    def plan(dynamics):
        first = dynamics.idle().replace(scale=dynamics.start / 4)
        keys = jax.random.split(jax.random.key(0), 16)
        return jax.vmap(lambda key: improve(key, dynamics, first, 200).promised)(keys)

    system = tank(state_matrix=[[growth]], start=path[:1], reward=reward)
    # Full input gives the path and then 0. The noise costs about 0.05 more.
    best = -np.sum(np.square(path)) - 0.05
    promised = in_dtype("float32", jax.jit(plan), system.dynamics)
    assert promised == pytest.approx([best] * 16, abs=0.1)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_demonstrators_undefined_inputs_are_counted(bad):
    def demonstrator(key, step, x):
        return jnp.where((step == 3) & (jax.random.uniform(key) < 0.25), bad, -0.05 * x)

    survey = Survey.of(tank(demonstrator=demonstrator), Stopwatch())
    count = survey.undefined.sum()
    assert abs(count - 512) < 4 * np.sqrt(2048 * 0.25 * 0.75)
    (note,) = survey.notes(None, "float32")
    assert f"in {count} of the demonstrator's 2,048 trials, its input or a feature is not" in note


def test_a_huge_input_is_cut_to_the_bound():
    cut = Given(lambda *_: jnp.array([3e30, -4e30]))(jax.random.key(0), 0, jnp.zeros(1))
    assert cut == pytest.approx(np.array([0.6, -0.8]))

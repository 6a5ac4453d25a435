"""The engine's quick forms against plain ones, and the learner protocol."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxteach
from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.confidence.unrolled import UnrolledRidge
from jaxteach.core.engine.driver import Driver
from jaxteach.core.engine.pool import Pool, PoolShape, Queue
from jaxteach.core.engine.simulator import Simulator
from jaxteach.core.engine.streams import MAX_STEPS, EpisodeId, Stream, step_key
from jaxteach.core.learners.protocol import Feedback, LearnerProcess
from jaxteach.core.learners.rows import SumTree
from jaxteach.core.numerics.sampling import choose, choose_packed, pack
from jaxteach.core.problem.feasible.simplex import Simplex
from tests.helpers import in_dtype

KEYS = jax.random.split(jax.random.key(0), 500)


@pytest.mark.parametrize("steps", [0, 1, 77, MAX_STEPS])
def test_keys_are_those_of_fold_in(steps):
    found = jax.vmap(lambda key: step_key(key, Stream.ACT, jnp.int32(steps)))(KEYS)
    expected = jax.vmap(lambda key: jax.random.fold_in(key, 8 * steps + 3))(KEYS)
    assert (found == expected).all()


@pytest.mark.parametrize("count", [1, 2, 20, 32, 33, 100])
def test_packed_choices_are_the_plain_ones(count):
    random = np.random.default_rng(count)
    marks = random.random((500, count)) < random.random((500, 1))  # some rows have none
    packed = jax.jit(jax.vmap(lambda key, row: choose_packed(key, pack(row), count)))
    assert np.array_equal(packed(KEYS, marks), jax.vmap(choose)(KEYS, marks))


@pytest.mark.parametrize("slots", [1, 3, 16, 17, 100, 128, 129, 1100])
def test_the_tree_finds_the_slot_that_a_sorted_search_does(slots):
    random = np.random.default_rng(slots)
    weights = random.random((2, 3, 2, slots)) * (random.random((3, 2, slots)) < 0.5)
    weights[..., random.integers(slots)] += 0.1
    theta, rows = np.array([0.3, 0.7]), random.integers(6, size=300)
    draws = np.append(random.random(298), [0, 1 - 2.0**-24])
    search = jax.jit(jax.vmap(SumTree.search, (None, None, 0, 0)))
    found = in_dtype("float64", search, SumTree.of(weights), theta, rows, draws)
    sums = np.tensordot(theta, weights, 1).cumsum(axis=-1).reshape(6, -1)[rows]
    assert np.array_equal(found, np.sum(sums <= draws[:, None] * sums[:, -1:], axis=1))


@pytest.mark.parametrize("size", [1, 2, 4])
def test_the_unrolled_regression_is_the_stacked_one(size):
    random, feasible = np.random.default_rng(size), Simplex(size)

    def fitted(theta0, features, outcomes):
        def through(kind):
            first = kind.start(theta0, jnp.float64(3))
            update = lambda ridge, row: (ridge.update(feasible, *row), None)  # noqa: E731
            ridge = jax.lax.scan(update, first, (features, outcomes))[0]
            return ridge.stacked(), ridge.log_determinant(), ridge.farthest_vertex(feasible)

        return jax.tree.leaves(through(UnrolledRidge)), jax.tree.leaves(through(Ridge))

    data = random.dirichlet(np.ones(size)), 20 + random.random((40, size)), 40 * random.random(40)
    for found, expected in zip(*in_dtype("float64", jax.jit(fitted), *data), strict=True):
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-9)


class Counter(LearnerProcess):
    """Needs a secret number of instructions, from 1 to 4, and shows only a vector of ones."""

    def init(self, key, index, start):
        left = jax.random.randint(key, (), 1, 5)
        return {"left": left}, Feedback(jnp.ones(3), jnp.float32(0), jnp.bool_(False))

    def step(self, key, hidden, action):
        left = hidden["left"] - 1
        return {"left": left}, Feedback(jnp.ones(3), 0.5 * action, left == 0)


class Sums(jaxteach.Teacher):
    def act(self, key, shared, state, position):
        return position.sum().astype(int), state


def test_the_engine_carries_a_hidden_state_and_shows_an_observation():
    driver = Driver(Sums(), plans=False, key=jax.random.key(0))
    simulator, zeros = Simulator(driver, Counter(), jnp.int32(99)), jnp.zeros(2000, jnp.int32)
    queue = Queue(EpisodeId(zeros, zeros, jnp.arange(2000), zeros), jnp.int32(2000))
    pool = jax.tree.map(jnp.zeros_like, Pool.abstract(simulator, PoolShape(64, 3, 64, 1, 2000)))
    outcome = pool.advance(simulator, queue, jnp.int32(10**6), plans=True).outcomes
    assert outcome.reached.all()
    assert np.bincount(outcome.steps) == pytest.approx([0, 500, 500, 500, 500], abs=80)
    assert np.array_equal(outcome.cost, 1.5 * outcome.steps)
    assert np.array_equal(outcome.adjusted_cost, outcome.cost)

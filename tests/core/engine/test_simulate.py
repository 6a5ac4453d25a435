"""`simulate`'s repeats and trajectories, and the tables of its result."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxteach
from tests.helpers import SMALL

KEY, PROBLEM, CAP = jax.random.key(0), SMALL.problem, 12
LEARNER = jaxteach.make_learner(PROBLEM, [0.9, 0.1])
STARTS = np.arange(300) % 2  # more than a pool has lanes


class Counting(jaxteach.Teacher):
    """Gives instructions in turn, and counts on from lesson to lesson."""

    def init(self, key, problem, previous):
        return jnp.int32(0) if previous is None else previous

    def act(self, key, problem, count, position):
        return count % 2, count + 1

    def inspect(self, problem, count):
        return {"count": count.astype(jnp.float32)}


def run(starts=STARTS, **options):
    simulation = jaxteach.simulate(KEY, PROBLEM, LEARNER, Counting(), starts, **options)
    return jax.tree.map(np.asarray, simulation)


@pytest.fixture(scope="module")
def recorded():
    return run(repeats=3, trajectories=True, max_steps=CAP)


def test_repeats_and_trajectories_change_no_draw(recorded):
    assert recorded.cost.shape == (300, 3)
    assert np.array_equal(run(max_steps=CAP).cost, recorded.cost[:, 0])


def test_trajectories_are_the_episodes(recorded):
    steps, path = recorded.steps, recorded.trajectory
    taken = np.arange(CAP) < steps[..., None]
    assert 0 < recorded.has(jaxteach.Status.TRUNCATED).mean() < 0.5
    assert np.array_equal(path.action >= 0, taken)
    assert np.array_equal(path.state[..., 0], np.tile(STARTS[:, None], 3))
    assert np.array_equal(
        path.state[..., 1:][taken[..., 1:]], path.next_state[..., :-1][taken[..., 1:]]
    )
    ends = np.take_along_axis(path.next_state, steps[..., None] - 1, -1)[..., 0]
    assert np.array_equal(ends == 4, recorded.reached)
    counts = (steps.cumsum(axis=1) - steps)[..., None] + np.arange(1, CAP + 1)
    assert np.array_equal(path.teacher["count"], counts * taken)


def test_its_tables(recorded):
    (row,) = jaxteach.summarize(recorded).itertuples()
    runs = recorded.cost.mean(axis=1, dtype=float).reshape(-1, 2)
    assert (row.episodes, row.mean_cost) == (900, pytest.approx(runs.mean()))
    assert row.stderr == pytest.approx(np.sqrt(runs.var(axis=0, ddof=1).sum() / 150) / 2)
    assert jaxteach.summarize(recorded, "start").mean_cost.tolist() == pytest.approx(runs.mean(0))
    regrets = recorded.adjusted_cost - jaxteach.solve(PROBLEM, LEARNER).values[STARTS, None]
    found = jaxteach.regret(recorded).cumulative_regret.tolist()
    assert found == pytest.approx(regrets.mean(axis=0).cumsum(), rel=1e-4)
    assert len(jaxteach.episode_table(recorded)) == 900
    dearer = recorded.replace(cost=recorded.cost + 1)
    gaps = jaxteach.paired_differences({"plain": recorded, "dearer": dearer})
    assert (gaps.teacher[0], gaps.difference[0]) == ("dearer", 1)


def test_uneven_starts_are_pooled_and_axes_from_vmap_are_learners(recorded):
    uneven = jax.tree.map(lambda leaf: leaf[np.r_[:200, 200:300:2]], recorded)
    (row,) = jaxteach.summarize(uneven, "start").itertuples()
    assert (row.start, row.mean_cost) == (-1, pytest.approx(uneven.cost.mean()))
    batched = jax.tree.map(lambda leaf: leaf.reshape(3, 100, *leaf.shape[1:]), recorded)
    found = jaxteach.summarize(batched, "learner").mean_cost.tolist()
    assert found == pytest.approx(batched.cost.mean(axis=(1, 2)))


@pytest.mark.parametrize("repeats", [0, slice(2)])
def test_a_slice_of_the_repeats_has_its_table(recorded, repeats):
    part = jax.tree.map(lambda leaf: leaf[:, repeats], recorded)
    assert jaxteach.summarize(part).mean_cost[0] == pytest.approx(part.cost.mean())


def test_what_cannot_be_done_is_refused():
    with pytest.raises(ValueError, match="repeats must be a whole number"):
        run(repeats=0)
    with pytest.raises(ValueError, match="with trajectories, max_steps must be a whole"):
        jax.jit(lambda cap: run(trajectories=True, max_steps=cap))(5)
    with pytest.raises(jaxteach.InputError, match="a start or an instruction that is not allowed"):
        jaxteach.summarize(run(STARTS - 1, max_steps=CAP))
    with pytest.raises(jaxteach.InputError, match="expected the results of sweep or simulate"):
        jaxteach.summarize([1, 2])

"""A pool of lanes that works through a queue of episodes.

Stepping is cheap, so all lanes step together. Planning is costly and due in only some of them, so
those are gathered into a narrow, full batch; a `cond` under `vmap` would plan for every lane at
every step. Episode lengths are geometric, so ended lanes are refilled the same way.
Nothing in the schedule affects an episode's result.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.engine.driver import Episode
from jaxteach.core.engine.outcome import Outcome, Status, Trajectory
from jaxteach.core.engine.simulator import Simulator
from jaxteach.core.engine.streams import EpisodeId
from jaxteach.core.numerics import loops
from jaxteach.core.numerics.pytree import PyTree, T, select, static


class PoolShape(NamedTuple):
    """The sizes that a pool is compiled for.

    Attributes:
        lanes: The episodes that step together.
        batch: The episodes that plan together.
        capacity: The longest queue.
        repeats: The length of a run: this many episodes in a row go to one lane, and the teacher's
            state passes from each to the next.
        recorded_steps: The length of the trajectories kept, or 0 for none.
    """

    lanes: int
    batch: int
    capacity: int
    repeats: int = 1
    recorded_steps: int = 0


class Queue(PyTree):
    """`episode_ids`, `[capacity]`, of which the first `length` are real."""

    episode_ids: EpisodeId
    length: Array


class Pool(PyTree):
    """Work in progress on one queue.

    Attributes:
        lanes: `[lanes]` episodes.
        slots: Each lane's place in the queue, or `capacity` when it has none.
        taken: How many episodes have been handed out.
        outcomes: `[capacity]`; an entry's status is 0 until its episode ends.
        trajectories: `[capacity, recorded_steps]`, or None.
    """

    shape: PoolShape = static()
    lanes: Episode
    slots: Array
    taken: Array
    outcomes: Outcome
    trajectories: Trajectory | None

    @classmethod
    def idle(cls, simulator: Simulator, shape: PoolShape) -> Self:
        """Return a pool that has taken no episode."""
        zero = jnp.int32(0)
        episode = simulator.begin(EpisodeId(zero, zero, zero, zero))
        episode = episode.replace(outcome=episode.outcome.flag(Status.REACHED, True))
        trajectories = None
        if shape.recorded_steps:
            size = shape.capacity, shape.recorded_steps
            blank = jax.tree.map(_blank, jax.eval_shape(simulator.step, episode)[1])
            trajectories = _repeat(blank, size)
        return cls(
            shape=shape,
            lanes=_repeat(episode, (shape.lanes,)),
            slots=jnp.full(shape.lanes, shape.capacity, jnp.int32),
            taken=zero,
            outcomes=_repeat(jax.tree.map(jnp.zeros_like, episode.outcome), (shape.capacity,)),
            trajectories=trajectories,
        )

    def busy(self, queue: Queue) -> Array:
        """Return whether any episode of `queue` has yet to end."""
        return jnp.any(self.slots < self.shape.capacity) | (self.taken < queue.length)

    def advance(self, simulator: Simulator, queue: Queue, rounds: Array) -> "Pool":
        """Run until the queue is done, or for `rounds` steps of the lanes."""

        def one_round(carry: tuple[Pool, Array]) -> tuple[Pool, Array]:
            pool = _refill(simulator, queue, carry[0])
            if simulator.driver.plans:
                pool = _plan(
                    simulator, pool.replace(lanes=jax.vmap(simulator.driver.recall)(pool.lanes))
                )
            return _step(simulator, queue, pool), carry[1] + 1

        first: tuple[Pool, Array] = self, jnp.int32(0)
        return loops.while_loop(lambda c: c[0].busy(queue) & (c[1] < rounds), one_round, first)[0]


def _refill(simulator: Simulator, queue: Queue, pool: Pool) -> Pool:
    def vacant(pool: Pool) -> Array:
        # A lane keeps its slot until its outcome is written, even if it starts at the goal.
        return (pool.slots == pool.shape.capacity) & (pool.taken < queue.length)

    def seat(pool: Pool, lanes: Array, real: Array) -> Pool:
        slots = pool.taken + pool.shape.repeats * jnp.arange(len(lanes), dtype=jnp.int32)
        real &= slots < queue.length
        episodes = jax.vmap(simulator.begin)(_take(queue.episode_ids, jnp.where(real, slots, 0)))
        lanes = jnp.where(real, lanes, pool.shape.lanes)
        return pool.replace(
            lanes=_put(pool.lanes, lanes, episodes),
            slots=_put(pool.slots, lanes, slots),
            taken=pool.taken + pool.shape.repeats * jnp.sum(real, dtype=jnp.int32),
        )

    return _in_batches(pool, max(pool.shape.lanes // 16, 1), vacant, seat)


def _plan(simulator: Simulator, pool: Pool) -> Pool:
    def changes(episode: Episode) -> Episode:
        planned: Episode = jax.tree.map(
            lambda old, new: None if new is old else new, episode, simulator.driver.plan(episode)
        )
        return planned

    def plan(pool: Pool, lanes: Array, real: Array) -> Pool:
        # Spare places repeat a real lane, so they need no more iterations than it does.
        planned = jax.vmap(changes)(_take(pool.lanes, jnp.where(real, lanes, lanes[0])))
        return pool.replace(
            lanes=_put(pool.lanes, jnp.where(real, lanes, pool.shape.lanes), planned)
        )

    return _in_batches(
        pool, pool.shape.batch, lambda pool: pool.lanes.running & pool.lanes.plan_due, plan
    )


def _in_batches(
    pool: Pool,
    width: int,
    waiting: Callable[[Pool], Array],
    serve: Callable[[Pool, Array, Array], Pool],
) -> Pool:
    """Serve the `waiting` lanes, while they fill a batch or outnumber the lanes that can step."""

    def worthwhile(pool: Pool) -> Array:
        count = jnp.sum(waiting(pool))
        others = jnp.sum(pool.lanes.running & ~waiting(pool))
        return (count >= width) | (count > others)

    def next_batch(pool: Pool) -> Pool:
        marks, lanes = lax.top_k(waiting(pool).astype(jnp.float32), width)
        return serve(pool, lanes, marks > 0)

    return loops.while_loop(worthwhile, next_batch, pool)


def _step(simulator: Simulator, queue: Queue, pool: Pool) -> Pool:
    nowhere = pool.shape.capacity
    lanes, records = jax.vmap(simulator.step)(pool.lanes)
    trajectories = pool.trajectories
    if trajectories is not None:
        steps = pool.lanes.outcome.steps
        rows = jnp.where(lanes.outcome.steps > steps, pool.slots, nowhere)
        trajectories = _put(trajectories, (rows, steps), records)
    outcomes = _put(pool.outcomes, jnp.where(lanes.running, nowhere, pool.slots), lanes.outcome)
    slots = jnp.where(lanes.running, pool.slots, nowhere)
    if pool.shape.repeats > 1:
        again = (
            ~lanes.running & (pool.slots < nowhere) & ((pool.slots + 1) % pool.shape.repeats > 0)
        )
        slots = jnp.where(again, pool.slots + 1, slots)
        episode_ids = _take(queue.episode_ids, jnp.where(again, slots, 0))
        lanes = jax.vmap(select)(again, jax.vmap(simulator.begin)(episode_ids, lanes), lanes)
    return pool.replace(lanes=lanes, slots=slots, outcomes=outcomes, trajectories=trajectories)


def _take(tree: T, index: Array) -> T:
    taken: T = jax.tree.map(lambda leaf: leaf[index], tree)
    return taken


def _put(tree: T, index: Array | tuple[Array, Array], new: T) -> T:
    """Write `new` at `index`, in place. An index past the end, or a None, writes nothing."""

    def write(leaf: Array, rows: Array | None) -> Array:
        return leaf if rows is None else leaf.at[index].set(rows, mode="drop")

    written: T = jax.tree.map(write, tree, new)
    return written


def _repeat(tree: T, size: tuple[int, ...]) -> T:
    repeated: T = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, size + jnp.shape(leaf)), tree)
    return repeated


def _blank(like: jax.ShapeDtypeStruct) -> Array:
    return jnp.full(
        like.shape, -1 if jnp.issubdtype(like.dtype, jnp.signedinteger) else 0, like.dtype
    )

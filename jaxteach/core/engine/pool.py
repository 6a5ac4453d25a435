"""A pool of lanes that works through a queue of episodes.

A round seats new episodes in the vacant lanes, steps all lanes a fixed number of times, and writes
the outcomes. Planning is costly and due in only some lanes, so those wait, and are then gathered
into narrow, full batches; a `cond` under `vmap` would plan for every lane at every step.
Nothing in the schedule affects an episode's draws.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.engine.outcome import Outcome, Status, Trajectory
from jaxteach.core.engine.simulator import Draws, Lane, Simulator
from jaxteach.core.engine.streams import EpisodeId
from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import compacted, gather
from jaxteach.core.numerics.pytree import PyTree, T, select, static, take

# Plans are made when the lanes that wait for one outnumber those that can step by this factor.
_PATIENCE = 3

NUMBER: Any = jax.ShapeDtypeStruct((), jnp.int32)
"""Stands for one whole number among shapes."""


class PoolShape(NamedTuple):
    """The sizes that a pool is compiled for.

    Attributes:
        lanes: The episodes that step together.
        steps: The steps in a round.
        seats: The episodes that begin together.
        batch: The episodes that plan together.
        capacity: The longest queue.
        repeats: The length of a run: this many episodes in a row go to one lane, and the teacher's
            state passes from each to the next.
        logged_rounds: The rounds whose steps can be recorded at a time, or 0 for none.
    """

    lanes: int
    steps: int
    seats: int
    batch: int
    capacity: int
    repeats: int = 1
    logged_rounds: int = 0


class Queue(PyTree):
    """`episode_ids`, `[capacity]`, of which the first `length` are real."""

    episode_ids: EpisodeId
    length: Array


class Logged(PyTree):
    """A `record` of step number `step`, from 1, of the episode at `slot`. Step 0 is no step."""

    slot: Array
    step: Array
    record: Trajectory


class Pool(PyTree):
    """Work in progress on one queue. A pool of zeros has taken no episode.

    Attributes:
        lanes: `[lanes]`.
        slots: Each lane's place in the queue, which is past its end once nothing is left to take.
        taken: How many places have been handed out.
        rounds: How many the last `advance` ran.
        outcomes: `[capacity]`; an entry's status is 0 until its episode ends.
        log: `[logged_rounds, steps, lanes]`, which each `advance` fills from its start; or None.
    """

    shape: PoolShape = static()
    lanes: Lane
    slots: Array
    taken: Array
    rounds: Array
    outcomes: Outcome
    log: Logged | None

    @staticmethod
    def abstract(simulator: Simulator, shape: PoolShape) -> "Pool":
        """Return the shapes and dtypes of a pool."""
        lane, log = abstract_lane(simulator), None
        if shape.logged_rounds:
            entry = Logged(NUMBER, NUMBER, abstract_record(simulator))
            log = repeated(entry, shape.logged_rounds, shape.steps, shape.lanes)
        outcomes = repeated(lane.episode.outcome, shape.capacity)
        lanes, slots = repeated((lane, NUMBER), shape.lanes)
        return Pool(shape, lanes, slots, NUMBER, NUMBER, outcomes, log)

    def busy(self, queue: Queue) -> Array:
        """Return whether any episode of `queue` has yet to end."""
        return (self.taken < queue.length) | jnp.any(self._running() | self._again(queue))

    def stalled(self, queue: Queue) -> Array:
        """Return whether it is time to `plan`."""
        waiting = jnp.sum(self.lanes.waiting, dtype=jnp.int32)
        moving = self._running() | self._again(queue) | (self.taken < queue.length)
        return waiting > _PATIENCE * (jnp.sum(moving, dtype=jnp.int32) - waiting)

    def advance(self, simulator: Simulator, queue: Queue, rounds: Array, *, plans: bool) -> "Pool":
        """Run until the queue is done, or for `rounds`. Unless it `plans`, a stall ends it."""

        def unfinished(pool: Pool) -> Array:
            going = pool.busy(queue) & (pool.rounds < rounds)
            return going & ~pool.stalled(queue) if simulator.driver.plans and not plans else going

        def one_round(pool: Pool) -> Pool:
            if simulator.driver.plans and plans:
                pool = pool.plan(simulator, pool.stalled(queue))
            pool = pool._seat(simulator, queue)._step(simulator)
            ended = jnp.where(pool.lanes.episode.running, self.shape.capacity, pool.slots)
            outcomes = _put(pool.outcomes, ended, pool.lanes.episode.outcome)
            return pool.replace(outcomes=outcomes, rounds=pool.rounds + 1)

        return loops.while_loop(unfinished, one_round, self.replace(rounds=jnp.int32(0)))

    def plan(self, simulator: Simulator, wanted: Array | bool = True) -> "Pool":
        """Make the plans that lanes are waiting for, if `wanted`."""
        waiting = self.lanes.waiting & wanted
        lanes = _in_batches(
            lambda lane, _: simulator.plan(lane), self.lanes, (), waiting, self.shape.batch
        )
        return self.replace(lanes=lanes)

    def _running(self) -> Array:
        return self.lanes.episode.running & (self.taken > 0)

    def _again(self, queue: Queue) -> Array:
        """Return the lanes whose episode has ended, and whose run has not."""
        more = ((self.slots + 1) % self.shape.repeats > 0) & (self.slots < queue.length)
        return more & ~self.lanes.episode.running

    def _seat(self, simulator: Simulator, queue: Queue) -> "Pool":
        def begin(previous: Lane | None, slot: Array) -> Lane:
            lane = simulator.begin(
                jax.tree.map(lambda ids: gather(ids, slot), queue.episode_ids), previous
            )
            # A lane with nothing left to take holds an ended episode, so that it is always valid.
            outcome = lane.episode.outcome.flag(Status.REACHED, slot >= queue.length)
            return lane.replace(episode=lane.episode.replace(outcome=outcome))

        def seated(lanes: Lane, marked: Array, function: Callable[[Lane, Array], Lane]) -> Lane:
            if self.shape.seats < self.shape.lanes:
                return _in_batches(function, lanes, slots, marked, self.shape.seats)
            return jax.vmap(lambda lane, slot, new: select(new, function(lane, slot), lane))(
                lanes, slots, marked
            )

        repeats, again, lanes = self.shape.repeats, self._again(queue), self.lanes
        vacant = ~self._running() & ~again & (self.slots < queue.length)
        taken = self.taken + repeats * jnp.cumsum(vacant, dtype=jnp.int32)
        slots = jnp.where(vacant, taken - repeats, jnp.where(again, self.slots + 1, self.slots))
        lanes = seated(lanes, vacant, lambda _, slot: begin(None, slot))
        if repeats > 1:
            lanes = seated(lanes, again, begin)
        return self.replace(lanes=lanes, slots=slots, taken=taken[-1])

    def _step(self, simulator: Simulator) -> "Pool":
        def step(lanes: Lane, draws: Draws) -> tuple[Lane, Logged | None]:
            moved, record = jax.vmap(simulator.step)(lanes, draws)
            before, after = lanes.episode.outcome.steps, moved.episode.outcome.steps
            logged = Logged(self.slots, jnp.where(after > before, after, 0), record)
            return moved, None if self.log is None else logged

        # A lane that stops stays stopped for the round, so its keys are known beforehand.
        ahead = jnp.arange(self.shape.steps, dtype=jnp.int32)
        draws = jax.vmap(lambda count: jax.vmap(Lane.draws, (0, None))(self.lanes, count))(ahead)
        lanes, logged = loops.scan(step, self.lanes, draws)
        log = jax.tree.map(
            lambda log, new: lax.dynamic_update_index_in_dim(log, new, self.rounds, 0),
            self.log,
            logged,
        )
        return self.replace(lanes=lanes, log=log)


def abstract_lane(simulator: Simulator) -> Lane:
    """Return the shapes and dtypes of one lane."""
    lane: Lane = _begin.eval_shape(simulator, EpisodeId(*[NUMBER] * 4))
    return lane


def abstract_record(simulator: Simulator) -> Trajectory:
    """Return the shapes and dtypes of one step of a trajectory."""
    record: Trajectory = _step.eval_shape(simulator, abstract_lane(simulator))[1]
    return record


def repeated(shapes: T, *size: int) -> T:
    """Add leading axes to shapes."""
    more: T = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(size + leaf.shape, leaf.dtype), shapes)
    return more


_begin = jax.jit(Simulator.begin)
_step = jax.jit(lambda simulator, lane: simulator.step(lane, lane.draws(jnp.int32(0))))


def _in_batches(
    function: Callable[[Lane, Any], Lane], lanes: Lane, extra: Any, marked: Array, width: int
) -> Lane:
    """Replace the `marked` lanes by `function(lane, extra)`, `width` at a time."""

    def changes(lane: Lane, extra: Any) -> Any:
        return jax.tree.map(
            lambda old, new: None if new is old else new, lane, function(lane, extra)
        )

    def serve(carry: tuple[Lane, Array]) -> tuple[Lane, Array]:
        lanes, done = carry
        chosen = lax.dynamic_slice_in_dim(order, done, width)
        # Spare places repeat a real lane, so they need no more iterations than it does.
        given = take((lanes, extra), jnp.where(chosen < len(marked), chosen, chosen[0]))
        if width > 1:
            return _put(lanes, chosen, jax.vmap(changes)(*given)), done + width
        # Even over one lane, `vmap` would make each loop copy its carry.
        return _put(lanes, chosen[0], changes(*take(given, 0))), done + 1

    order, count = compacted(marked, len(marked) + width)
    first: tuple[Lane, Array] = lanes, jnp.int32(0)
    return loops.while_loop(lambda carry: carry[1] < count, serve, first)[0]


def _put(tree: T, index: Array, new: T) -> T:
    """Write `new` at `index`, in place. An index past the end, or a None, writes nothing."""

    def write(leaf: Array, rows: Array | None) -> Array:
        return leaf if rows is None else leaf.at[index].set(rows, mode="drop")

    written: T = jax.tree.map(write, tree, new)
    return written

"""Drives the compiled pool on each device, and hands back episodes as they end."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from numpy.typing import NDArray

from jaxteach.core.engine.outcome import ENDED
from jaxteach.core.engine.pool import NUMBER, Pool, PoolShape, Queue, repeated
from jaxteach.core.engine.simulator import Simulator
from jaxteach.core.engine.streams import EpisodeId
from jaxteach.core.numerics.pytree import take
from jaxteach.core.teachers.protocol import writes
from jaxteach.host.runtime.batching import EACH, SAME, mesh_of, on_devices, parts_of
from jaxteach.host.runtime.programs import start_compiling
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.workflows.sweeps.trajectories import StepLog

Items = NDArray[np.int64]
EpisodeArrays = dict[str, NDArray[Any]]
"""Arrays `[items, repeats]`, and for trajectories `[items, repeats, steps, ...]`."""

# Ended episodes are collected at least this often, for progress, saving and Ctrl-C.
_SECONDS_A_CALL = 0.5
# Calls start this short, and grow towards that time.
_FIRST_ROUNDS = 4


class PoolRunner:
    """Runs queues of episodes on some devices. An item is one learner's run of episodes.

    If it is `followed`, by a progress bar or a folder, even a short job reports several times.

    Attributes:
        held: The episodes that have ended in items that have not, and so are not yet handed back.
    """

    def __init__(self, devices: Sequence[Any], watch: Stopwatch, followed: bool = False) -> None:
        self.mesh, self.watch, self._growth = mesh_of(devices), watch, 2 if followed else 256
        self.held = 0

    def run(
        self,
        simulator: Simulator,
        program: "PoolProgram",
        items: Items,
        episode_ids: Callable[[Items], EpisodeId],
    ) -> Iterator[tuple[Items, EpisodeArrays]]:
        """Yield the items that have ended, often. `episode_ids` adds an axis of `repeats`."""
        shape, split, placed = program.blank.shape, NamedSharding(self.mesh, EACH), None
        size, rounds = self.mesh.size * shape.capacity // shape.repeats, _FIRST_ROUNDS
        for begin in range(0, len(items), size):
            with self.watch.running():
                dealt = _deal(items[begin : begin + size], self.mesh.size)
                waiting, log = dealt >= 0, StepLog(dealt.shape, shape.repeats)
                pool = _zeros(program.blank, split)
                queue = jax.device_put(_queue(dealt, episode_ids, shape), split)
                # Last, since the teacher may still be preparing.
                placed = placed or jax.device_put(simulator, NamedSharding(self.mesh, SAME))
            while waiting.any():
                with self.watch.running():
                    pool, rounds = self._advance(program, pool, queue, placed, rounds, log)
                    counts = _episodes_ended(pool, waiting.shape[1])
                    ended = waiting & (counts == shape.repeats)
                    waiting &= ~ended
                    self.held = int(counts[waiting].sum())
                    records = _outcomes(pool, ended) | log.take(ended)
                yield dealt[ended], records

    def _advance(
        self,
        program: "PoolProgram",
        pool: Pool,
        queue: Queue,
        simulator: Simulator,
        rounds: int,
        log: StepLog,
    ) -> tuple[Pool, int]:
        """Run for `rounds`, planning at each stall. Return the pool, and the next call's rounds."""
        advance, plan = self.watch.awaited(program.advance), None
        left = rounds = min(rounds, pool.shape.logged_rounds or rounds)
        began, busy, stalled, spent = time.perf_counter(), True, False, 0.0
        while busy and left and (spent < _SECONDS_A_CALL or left == rounds):
            if stalled:
                plan = plan or self.watch.compiled(programs(self.mesh).plan, pool, simulator)
                pool = plan(pool, simulator)  # not waited for, so no device waits for another's
            pool, state = advance(pool, queue, simulator, np.int32(left))
            busy, stalled, ran = np.asarray(state).max(axis=0).tolist()
            log.add(pool)
            left, spent = left - ran, time.perf_counter() - began
        affordable = (rounds - left) * _SECONDS_A_CALL / spent
        return pool, int(np.clip(affordable, 1, min(rounds * self._growth, 2**30)))

    def start_compiling(self, simulator: Simulator, shape: PoolShape) -> "PoolProgram":
        """Compile in the background for a simulator, or its shapes."""
        arguments = advance_arguments(self.mesh, shape, simulator)
        return PoolProgram(start_compiling(programs(self.mesh).advance, *arguments), arguments[0])


class PoolProgram(NamedTuple):
    """`advance`, which may still be compiling, and the shapes of the pools that it takes."""

    advance: Future[Any]
    blank: Pool


class Programs(NamedTuple):
    """`Pool.advance` and `Pool.plan`, jitted, with a pool and a queue on each device."""

    advance: Any
    plan: Any


@cache
def programs(mesh: Mesh) -> Programs:
    """Return the programs for `mesh`. `advance` also returns [busy, stalled, rounds]."""

    def advance(pool: Pool, queue: Queue, simulator: Simulator, rounds: jax.Array) -> Any:
        pool, queue = take((pool, queue), 0)
        # A teacher that recalls plans may never make one, so its planner is compiled only on need.
        apart = writes(simulator.driver.teacher, "recall")
        pool = pool.advance(simulator, queue, rounds, plans=not apart)
        state = pool.busy(queue), pool.stalled(queue) & apart, pool.rounds
        return _stacked((pool, jnp.array(state, jnp.int32)))

    def plan(pool: Pool, simulator: Simulator) -> Any:
        return _stacked(take(pool, 0).plan(simulator))

    return Programs(
        on_devices(advance, mesh, EACH, EACH, SAME, SAME, donate_argnums=0),
        on_devices(plan, mesh, EACH, SAME, donate_argnums=0),
    )


def advance_arguments(mesh: Mesh, shape: PoolShape, simulator: Simulator) -> tuple[Any, ...]:
    """Return the shapes that `Programs.advance` takes."""
    queue = Queue(repeated(EpisodeId(*[NUMBER] * 4), shape.capacity), NUMBER)
    return *repeated((Pool.abstract(simulator, shape), queue), mesh.size), simulator, np.int32(0)


def _stacked(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[None], tree)


def _zeros(blank: Pool, split: NamedSharding) -> Pool:
    def zeros(like: jax.ShapeDtypeStruct) -> Any:
        if isinstance(like.dtype, np.dtype):
            return jax.device_put(np.zeros(like.shape, like.dtype), split)
        # Keys made in any other way would compile programs of their own.
        words = zeros(jax.eval_shape(jax.random.key_data, like))
        return jax.random.wrap_key_data(words, dtype=like.dtype)

    pool: Pool = jax.tree.map(zeros, blank)
    return pool


def _deal(items: Items, hands: int) -> Items:
    """Deal items in turn, so that each device gets as much work; −1 fills the rest."""
    return np.append(items, np.full(-len(items) % hands, -1)).reshape(-1, hands).T


def _queue(dealt: Items, episode_ids: Callable[[Items], EpisodeId], shape: PoolShape) -> Queue:
    def padded(leaf: NDArray[np.int32]) -> NDArray[np.int32]:
        column = np.zeros((len(leaf), shape.capacity), np.int32)
        column[:, : leaf[0].size] = leaf.reshape(len(leaf), -1)
        return column

    lengths: Any = ((dealt >= 0).sum(axis=1) * shape.repeats).astype(np.int32)
    return Queue(jax.tree.map(padded, episode_ids(np.maximum(dealt, 0))), lengths)


def _episodes_ended(pool: Pool, each: int) -> Items:
    """Count each item's ended episodes, `[devices, each]`, from the lanes, which are few."""
    repeats, status = pool.shape.repeats, np.asarray(pool.lanes.episode.outcome.status)
    counts = repeats * (np.arange(each) * repeats < np.asarray(pool.taken)[:, None])
    item, repeat = np.divmod(np.asarray(pool.slots), repeats)
    real = item < each
    counts[np.nonzero(real)[0], item[real]] = (repeat + (status & ENDED.value > 0))[real]
    return np.asarray(counts)


def _outcomes(pool: Pool, ended: NDArray[np.bool_]) -> EpisodeArrays:
    """Copy the outcomes of the `ended` items, and no others."""
    repeats, rows = pool.shape.repeats, [np.flatnonzero(own) for own in ended]

    def copied(leaf: jax.Array) -> NDArray[Any]:
        if not ended.any():
            return np.zeros((0, repeats), leaf.dtype)
        parts = zip(parts_of(leaf), rows, strict=True)
        return np.concatenate([part.reshape(-1, repeats).take(own, axis=0) for part, own in parts])

    return {name: copied(leaf) for name, leaf in vars(pool.outcomes).items()}

"""Drives the compiled pool on each device, and hands back episodes as they end."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from numpy.typing import NDArray

from jaxteach.core.engine.pool import Pool, PoolShape, Queue
from jaxteach.core.engine.simulator import Simulator
from jaxteach.core.engine.streams import EpisodeId
from jaxteach.host.runtime.batching import EACH, SAME, mesh_of, on_devices
from jaxteach.host.runtime.programs import compile_quickly, start_compiling
from jaxteach.host.runtime.stopwatch import Stopwatch

Items = NDArray[np.int64]
EpisodeArrays = dict[str, NDArray[Any]]
"""Arrays `[items, repeats]`, and for trajectories `[items, repeats, steps, ...]`."""

# Control returns to the host this often, for progress, saving and Ctrl-C.
_SECONDS_A_CALL = 0.5


class PoolRunner:
    """Runs queues of episodes on some devices. An item is one learner's run of episodes."""

    def __init__(self, devices: Sequence[Any], watch: Stopwatch) -> None:
        self.mesh = mesh_of(devices)
        self.watch = watch

    def start_compiling(self, simulator: Simulator, shape: PoolShape) -> list[Future[Any]]:
        """Compile in the background for a simulator, or its shapes."""
        idle, advance = programs(self.mesh, shape)
        arguments = advance_arguments(self.mesh, shape, simulator)
        return [start_compiling(advance, *arguments), start_compiling(idle, simulator)]

    def run(
        self,
        simulator: Simulator,
        shape: PoolShape,
        items: Items,
        episode_ids: Callable[[Items], EpisodeId],
    ) -> Iterator[tuple[Items, EpisodeArrays]]:
        """Yield the items that have ended, often. `episode_ids` adds an axis of `repeats`."""
        with self.watch.running():
            simulator = jax.device_put(simulator, NamedSharding(self.mesh, SAME))
        idle, advance = programs(self.mesh, shape)
        size, rounds = self.mesh.size * shape.capacity // shape.repeats, 8
        for begin in range(0, len(items), size):
            with self.watch.running():
                dealt = _deal(items[begin : begin + size], size, self.mesh.size)
                waiting = dealt >= 0
                flat = jax.tree.map(
                    lambda leaf: leaf.reshape(len(leaf), -1), episode_ids(np.maximum(dealt, 0))
                )
                lengths: Any = (waiting.sum(axis=1) * shape.repeats).astype(np.int32)
                queue = jax.device_put(Queue(flat, lengths), NamedSharding(self.mesh, EACH))
                pool = self.watch.call(idle, simulator)
                step = self.watch.compiled(advance, pool, queue, simulator, np.int32(0))
            while waiting.any():
                with self.watch.running():
                    began = time.perf_counter()
                    pool = step(pool, queue, simulator, np.int32(rounds))
                    ended = waiting & np.asarray(pool.outcomes.status).reshape(
                        *dealt.shape, -1
                    ).all(axis=-1)
                    waiting &= ~ended
                    if waiting.any():
                        growth = min(_SECONDS_A_CALL / (time.perf_counter() - began), 8)
                        rounds = int(np.clip(rounds * growth, 1, 2**30))
                    records = _records(pool, ended)
                yield dealt[ended], records


@cache
def programs(mesh: Mesh, shape: PoolShape) -> tuple[Any, Any]:
    """Return `Pool.idle` and `Pool.advance`, jitted, with a pool and a queue on each device."""

    def stacked(tree: Any) -> Any:
        return jax.tree.map(lambda leaf: leaf[None], tree)

    def idle(simulator: Simulator) -> Any:
        return stacked(Pool.idle(simulator, shape))

    def advance(pool: Pool, queue: Queue, simulator: Simulator, rounds: jax.Array) -> Any:
        pool, queue = jax.tree.map(lambda leaf: leaf[0], (pool, queue))
        return stacked(pool.advance(simulator, queue, rounds))

    advancing = on_devices(advance, mesh, EACH, EACH, SAME, SAME, donate_argnums=0)
    return compile_quickly(on_devices(idle, mesh, SAME)), advancing


def advance_arguments(mesh: Mesh, shape: PoolShape, simulator: Simulator) -> tuple[Any, ...]:
    """Return the shapes that the second of `programs` takes."""
    column: Any = jax.ShapeDtypeStruct((mesh.size, shape.capacity), np.int32)
    lengths: Any = jax.ShapeDtypeStruct((mesh.size,), np.int32)
    pool = programs(mesh, shape)[0].eval_shape(simulator)
    return pool, Queue(EpisodeId(*[column] * 4), lengths), simulator, np.int32(0)


def _deal(items: Items, size: int, hands: int) -> Items:
    """Deal items in turn, so that each device gets as much work; −1 fills the rest."""
    return np.pad(items, (0, size - len(items)), constant_values=-1).reshape(-1, hands).T


def _records(pool: Pool, ended: NDArray[np.bool_]) -> EpisodeArrays:
    def rows(leaf: jax.Array, *steps: slice) -> NDArray[Any]:
        by_item: Any = np.asarray(leaf).reshape(*ended.shape, -1, *leaf.shape[2:])
        return np.asarray(by_item[ended, :, *steps])

    records = {name: rows(leaf) for name, leaf in vars(pool.outcomes).items()}
    if pool.trajectories is not None and ended.any():
        steps = dict(vars(pool.trajectories))
        steps |= {f"teacher_{name}": leaf for name, leaf in steps.pop("teacher").items()}
        steps["plans_so_far"] = steps.pop("plans")
        records |= {name: rows(leaf, slice(records["steps"].max())) for name, leaf in steps.items()}
    return records

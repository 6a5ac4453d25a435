"""How wide a pool should be."""

from typing import Any

import jax
import numpy as np

from jaxteach.core.engine.pool import PoolShape
from jaxteach.core.engine.simulator import Simulator
from jaxteach.core.engine.streams import EpisodeId

_TRAJECTORY_BYTES = 2**26

# Lanes, lanes that plan together, and the bytes that the latter may work in.
WIDTHS = {"cpu": (256, 16, 2**26), "gpu": (16_384, 2_048, 2**31)}


def pool_shape(simulator: Simulator, platform: str, repeats: int, recorded_steps: int) -> PoolShape:
    """Size a pool by device and problem, never by job, so that every job computes alike."""
    lanes, batch, room = WIDTHS.get(platform, WIDTHS["gpu"])
    episode, record = _episode_shapes(simulator)
    components = simulator.world.rows.components
    if platform == "cpu" and not simulator.world.rows.gains_from_batching:
        batch = 1
    while batch > 1 and batch * 4 * components.nbytes // components.shape[-1] > room:
        batch //= 2
    while lanes > batch and lanes * _bytes(episode) > room:
        lanes //= 2
    capacity = min(256 * lanes, 2**20)
    if recorded_steps:
        capacity = min(capacity, _TRAJECTORY_BYTES // (recorded_steps * _bytes(record)))
    return PoolShape(lanes, batch, max(capacity // repeats, 1) * repeats, repeats, recorded_steps)


def step_bytes(simulator: Simulator) -> int:
    """Return the size of one step of a trajectory."""
    return _bytes(_episode_shapes(simulator)[1])


@jax.jit
def _first_step(simulator: Simulator) -> Any:
    return simulator.step(simulator.begin(EpisodeId(*jax.numpy.zeros(4, np.int32))))


def _episode_shapes(simulator: Simulator) -> Any:
    return _first_step.eval_shape(simulator)


def _bytes(shapes: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))

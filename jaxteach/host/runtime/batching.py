"""Run a pure function on every device, each with its own share of the work."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.typing import NDArray

from jaxteach.core.numerics.pytree import take
from jaxteach.host.runtime import progress
from jaxteach.host.runtime.stopwatch import Stopwatch

EACH, SAME = PartitionSpec("devices"), PartitionSpec()
"""An argument is split along its first axis, or is the same on every device."""
# Work that someone follows is done in up to this many calls.
_MOST_REPORTS = 10


def mesh_of(devices: Sequence[Any]) -> Mesh:
    """Return `devices` in a row."""
    return Mesh(np.array(devices), ("devices",))


def on_devices(function: Callable[..., Any], mesh: Mesh, *specs: PartitionSpec, **how: Any) -> Any:
    """Jit `function` for each device's part of its arguments, and join the results."""
    # Devices never communicate, so each may leave its loops when it is done.
    mapped = jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=EACH, check_vma=False)
    inputs = tuple(NamedSharding(mesh, spec) for spec in specs)
    return jax.jit(mapped, in_shardings=inputs, out_shardings=NamedSharding(mesh, EACH), **how)


def parts_of(split: jax.Array) -> list[NDArray[Any]]:
    """Return each device's row of an array that has one for each. On a CPU these are views."""
    shards = sorted(split.addressable_shards, key=lambda shard: shard.index[0].start or 0)
    return [np.asarray(shard.data)[0] for shard in shards]


def map_on_devices(
    function: Callable[[Any, Any], Any],
    shared: Any,
    items: Any,
    devices: Sequence[Any],
    *,
    width: int,
    phase: str,
    watch: Stopwatch | None = None,
) -> Any:
    """Return `function(shared, item)` for each item along the first axis, as NumPy arrays.

    A device takes `width` items at a time, under `vmap`. On a CPU a width of 1 is often the
    fastest: an item stays in cache, and waits for no slower one. `phase` names the work on a
    progress bar.
    """
    count = len(jax.tree.leaves(items)[0])
    mesh = mesh_of(devices[:count])
    width = min(width, -(-count // mesh.size))
    block, calls = mesh.size * width, _MOST_REPORTS if progress.followed() else 1
    size, parts = -(-count // (block * calls)) * block, []
    for done in range(0, count, size):
        progress.report(phase, done, count)
        # Spare places repeat the last item.
        part = take(items, np.minimum(done + np.arange(size), count - 1))
        parts.append((watch or Stopwatch()).call(mapping(function, mesh, width), shared, part))
    progress.report(phase, count, count)
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:count], *parts)


@cache
def mapping(function: Callable[[Any, Any], Any], mesh: Mesh, width: int) -> Any:
    """Return the jitted program of `map_on_devices`, for items that the devices share evenly."""

    def each(shared: Any, items: Any) -> Any:
        batch = None if width == 1 else width
        return lax.map(lambda item: function(shared, item), items, batch_size=batch)

    return on_devices(each, mesh, SAME, EACH)

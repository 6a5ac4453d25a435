"""Map a pure function over many items, on every device."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxteach.host.runtime.stopwatch import Stopwatch

_EACH, _ALL = PartitionSpec("devices"), PartitionSpec()


def map_on_devices(
    function: Callable[[Any, Any], Any],
    shared: Any,
    items: Any,
    devices: Sequence[Any],
    *,
    width: int,
    watch: Stopwatch | None = None,
) -> Any:
    """Return `function(shared, item)` for each item along the first axis, as NumPy arrays.

    A device takes `width` items at a time, under `vmap`. On a CPU a width of 1 is often the
    fastest: an item stays in cache, and waits for no slower one.
    """
    count = len(jax.tree.leaves(items)[0])
    mesh = Mesh(np.array(devices[:count]), ("devices",))
    width = min(width, -(-count // mesh.size))
    # Spare places repeat the last item.
    places = np.minimum(np.arange(count + -count % (mesh.size * width)), count - 1)
    arguments = (
        jax.device_put(shared, NamedSharding(mesh, _ALL)),
        jax.device_put(jax.tree.map(lambda leaf: leaf[places], items), NamedSharding(mesh, _EACH)),
    )
    results = (watch or Stopwatch()).call(_program(function, mesh, width), *arguments)
    return jax.tree.map(lambda leaf: np.asarray(leaf)[:count], results)


@cache
def _program(function: Callable[[Any, Any], Any], mesh: Mesh, width: int) -> Any:
    def each(shared: Any, items: Any) -> Any:
        batch = None if width == 1 else width
        return lax.map(lambda item: function(shared, item), items, batch_size=batch)

    return jax.jit(
        jax.shard_map(each, mesh=mesh, in_specs=(_ALL, _EACH), out_specs=_EACH, check_vma=False)
    )

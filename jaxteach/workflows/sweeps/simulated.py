"""What `simulate` returns, as a sweep's dataset, so that every table and plot takes it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from jaxteach.core.engine.outcome import Status
from jaxteach.core.engine.simulate import Simulation
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.workflows.sweeps.results import AXES, TOTALS

Results = xr.Dataset | Simulation | Mapping[str, Simulation]

# Stands for all starts at once.
_MIXED = -1


def as_dataset(results: Results) -> xr.Dataset:
    """Return a sweep's results as they are, and label one simulation, or several by name."""
    if isinstance(results, xr.Dataset):
        return results
    named = results if isinstance(results, Mapping) and results else {"simulated": results}
    parts = [_labelled(simulation, str(name)) for name, simulation in named.items()]
    return xr.concat(parts, "teacher", data_vars="all", join="outer")


def _labelled(simulation: Any, name: str) -> xr.Dataset:
    """Any axes from `vmap` count as learners. Starts are strata if that changes no mean."""
    if not isinstance(simulation, Simulation):
        raise InputError(
            f"expected the results of sweep or simulate, not {values.shown(simulation)}"
        )
    if np.any(np.asarray(simulation.status) & Status.NOT_ALLOWED.value):
        raise InputError(f"{name!r} has a start or an instruction that is not allowed")
    shape = np.atleast_1d(simulation.cost).shape  # which a slice may have changed
    runs, repeats = shape[-2:] if simulation.repeats > 1 and len(shape) > 1 else (shape[-1], 1)

    def read(total: str) -> NDArray[Any]:
        return np.asarray(getattr(simulation, total)).reshape(-1, runs, repeats)

    starts = read("starts")[..., 0]
    ticks, counts = np.unique(starts[0], return_counts=True)
    even = (starts == starts[0]).all() and counts.min() == counts.max() >= min(runs, 2)
    order = np.argsort(starts[0], kind="stable") if even else slice(None)
    ticks = ticks if even else np.array([_MIXED])
    shape = 1, 1, len(starts), len(ticks), runs // len(ticks), repeats
    arrays = {one: (AXES, read(one)[:, order].reshape(shape)) for one in (*TOTALS, "optimal_cost")}
    axes = {axis: np.arange(size) for axis, size in zip(AXES, shape, strict=True)}
    return xr.Dataset(arrays, axes | {"teacher": [name], "start": ticks})

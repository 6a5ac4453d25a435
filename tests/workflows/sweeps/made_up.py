"""Results that no sweep has to run for."""

import numpy as np
import xarray as xr

from jaxteach.workflows.sweeps.results import AXES, TOTALS


def results_with(cost, status=1, optimal=0.0, **coords):
    """Return results whose cost and adjusted cost are `cost`, which is on the first of `AXES`."""
    axes = AXES[: cost.ndim]
    arrays = dict.fromkeys(TOTALS, np.ones(cost.shape, np.int32))
    arrays |= {"cost": cost, "adjusted_cost": cost, "status": np.broadcast_to(status, cost.shape)}
    return xr.Dataset(
        {name: (axes, array) for name, array in arrays.items()}
        | {"optimal_cost": (AXES[1:4], np.broadcast_to(optimal, cost.shape[1:4]))},
        dict(zip(axes, map(range, cost.shape), strict=True))
        | {"teacher": list("abc")[: len(cost)]}
        | coords,
    )

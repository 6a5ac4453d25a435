"""A sweep's episodes as plain arrays, whatever selecting, masking or joining has made of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.workflows.sweeps.results import AXES, TOTALS
from jaxteach.workflows.sweeps.simulated import Results, as_dataset

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Episodes:
    """Teachers and instances go by position, since joined results may repeat a label.

    Attributes:
        teachers: A row for each, with its label, `teacher`, and any `kind` and settings.
        options: Each coordinate on `instance`.
        ticks: The values along each of `AXES`.
        totals: On `AXES`. The status is an integer, and 0 in a gap, where the rest mean nothing.
        shares: `[teacher, instance, learner]`, if the learners have weights.
        unit: What was drawn at random: `"seed"`, or `"learner"` as well.
        dataset: What they were read from, less its trajectories.
    """

    teachers: pd.DataFrame
    options: Arrays
    ticks: Arrays
    totals: Arrays
    shares: Floats | None
    unit: str
    dataset: xr.Dataset

    def teachers_that_ran(self) -> list[int]:
        """Return the positions of the teachers that have an episode."""
        return [teacher for teacher, status in enumerate(self.totals["status"]) if status.any()]

    def telling_options(self) -> list[str]:
        """Return the options worth a table or a plot: all instances have them, and they vary."""
        ran = self.totals["status"].any(axis=(0, 2, 3, 4, 5))
        table = pd.DataFrame(self.options)[ran] if self.options else pd.DataFrame()
        return [
            str(name)
            for name, option in table.items()
            if option.nunique() > 1
            and (option.notna() & (option != "")).all()
            and not str(name).endswith("_seed")
        ]


def episodes_of(results: Results, unit: str | None = None) -> Episodes:
    """Read `results`, which may lack axes, have them in any order, or hold NaN in gaps."""
    whole = _on_its_axes(as_dataset(results))
    sizes = {axis: whole.sizes.get(axis, 1) for axis in AXES}
    ticks = {
        axis: np.atleast_1d(whole[axis] if axis in {*whole.dims, *whole.coords} else 0)
        for axis in AXES
    }
    totals = {
        name: _without_copies(whole.variables[name]).set_dims(sizes).values for name in TOTALS
    }
    if totals["status"].dtype != np.int32:
        totals["status"] = np.nan_to_num(totals["status"]).astype(np.int32)
    # A teacher may have a setting of that name, and one learner needs no weight.
    weighted = "share" in whole.variables and "learner" in whole["share"].dims
    teachers, options = {"teacher": ticks["teacher"]}, {}
    for name in map(str, whole.coords):
        if name in AXES or (name == "share" and weighted):
            continue
        if _is_option(whole, name):
            options[name] = values_on(whole, name, "instance")
        elif "teacher" in whole[name].dims or name in ("kind", "settings"):
            teachers[name] = values_on(whole, name, "teacher")
    if unit is None:
        unit = "learner" if whole.attrs.get("unit") == "learner" else "seed"
    unit = values.choice("unit", unit, ("seed", "learner"))
    shares = _shares(whole, totals["status"]) if weighted else None
    return Episodes(pd.DataFrame(teachers), options, ticks, totals, shares, unit, whole)


def values_on(dataset: xr.Dataset, name: str, *axes: str) -> NDArray[Any]:
    """Return a variable on `axes`. A join or a mask may have spread it over others, with gaps."""
    variable: Any = dataset.variables[name]
    sizes = {axis: dataset.sizes.get(axis, 1) for axis in axes}
    spread = np.asarray(variable.set_dims(sizes | dict(variable.sizes)))
    if spread.ndim == len(axes):
        return spread
    if not spread.size:
        return np.resize(spread, tuple(sizes.values()))
    rows = spread.reshape(*sizes.values(), -1)
    return np.take_along_axis(rows, pd.notna(rows).argmax(-1)[..., None], -1)[..., 0]


def _on_its_axes(results: xr.Dataset) -> xr.Dataset:
    """Return the variables that tables read, with stacked and renamed axes put back."""
    if missing := [name for name in TOTALS if name not in results]:
        raise InputError(f"the results lack {', '.join(missing)}; select from the whole dataset")
    whole = results[
        [name for name in (*TOTALS, "optimal_cost", "theta", "share") if name in results]
    ]
    whole = whole.unstack(
        [axis for axis in whole.dims if axis not in AXES and whole.get_index(axis).nlevels > 1]
    )
    for axis in ("teacher", "instance"):  # a setting or an option may name its axis
        if axis in whole.coords and whole[axis].ndim == 1 and whole[axis].dims[0] not in AXES:
            whole = whole.swap_dims({whole[axis].dims[0]: axis})
    return whole


def _without_copies(total: Any) -> Any:
    """Remove the axes that xarray has only repeated a total along."""
    for axis in [axis for axis in total.dims if axis not in AXES]:
        least, most = (total.reduce(extreme.reduce, axis) for extreme in (np.fmin, np.fmax))
        if not least.equals(most):
            raise InputError(
                f"the episodes differ along the axis {axis!r}, which a sweep does not have; "
                "select from it, or join results along teacher, instance or seed"
            )
        total = most
    return total


def _is_option(whole: xr.Dataset, name: str) -> bool:
    """Return whether a coordinate describes instances, even if a join spread it over other axes."""
    coord = whole.variables[name]
    if "instance" not in coord.dims or name in ("kind", "settings") or not coord.size:
        return False
    own = values_on(whole, name, "instance")
    rows = coord.transpose("instance", ...).values.reshape(len(own), -1)
    alike = (pd.isna(rows) | (rows == own[:, None])).all()
    return bool(alike) and ("teacher" not in coord.dims or pd.Series(own).nunique() > 1)


def _shares(whole: xr.Dataset, status: NDArray[Any]) -> Floats:
    shares = values.floats("share", values_on(whole, "share", *AXES[:3]))
    shares[np.isnan(shares).all(axis=-1)] = 1  # an instance that was joined without any
    if (bad := ~np.isfinite(shares) | (shares < 0)).any():
        if (place := values.first(bad & status.any(axis=(3, 4, 5)))) is not None:
            raise InputError(f"a learner's share is {shares[place]}, not a number of at least 0")
        shares[bad] = 0
    return shares

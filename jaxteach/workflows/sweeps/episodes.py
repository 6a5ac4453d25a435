"""A sweep's episodes as plain arrays, whatever selecting, masking or joining has made of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.workflows.sweeps.results import AXES, TOTALS

# Some of one teacher's totals, each `[instance, learner, start, seed, repeat]`, by name.
Totals = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Episodes:
    """Teachers go by position, since joined results may repeat a label.

    Attributes:
        teachers: A row for each, with its label, `teacher`, and any `kind` and settings.
        ticks: The values along each of `AXES`.
        totals: On `AXES`. The status is an integer, and 0 in a gap, where the rest mean nothing.
    """

    teachers: pd.DataFrame
    ticks: dict[str, NDArray[Any]]
    totals: Totals

    def of(self, teacher: int, place: dict[str, int] | None = None) -> Totals:
        """Return a teacher's totals, at `place` on the axes that it names."""
        at = {axis: slice(index, index + 1) for axis, index in (place or {}).items()}
        window = tuple(at.get(axis, slice(None)) for axis in AXES[1:])
        return {name: array[teacher][window] for name, array in self.totals.items()}

    def groups(self, axes: Sequence[str] = ()) -> Iterator[tuple[int, dict[str, int]]]:
        """Yield each teacher and place on `axes` that has an episode."""
        for teacher, *cell in np.ndindex(*(len(self.ticks[axis]) for axis in ("teacher", *axes))):
            place = dict(zip(axes, cell, strict=True))
            if self.of(teacher, place)["status"].any():
                yield teacher, place


def episodes_of(results: xr.Dataset) -> Episodes:
    """Read `results`, which may lack axes, have them in any order, or hold NaN in gaps."""
    if missing := [name for name in TOTALS if name not in results]:
        raise InputError(f"the results lack {', '.join(missing)}; select from the whole dataset")
    whole = results[list(TOTALS)]
    whole = whole.unstack(
        [axis for axis in whole.dims if axis not in AXES and whole.get_index(axis).nlevels > 1]
    )
    if "teacher" in whole.coords and whole["teacher"].ndim == 1:  # a setting may name its axis
        whole = whole.swap_dims({whole["teacher"].dims[0]: "teacher"})
    sizes = {axis: whole.sizes.get(axis, 1) for axis in AXES}
    ticks = {
        axis: np.atleast_1d(whole[axis] if axis in {*whole.dims, *whole.coords} else 0)
        for axis in AXES
    }
    totals = {
        name: _without_copies(whole.variables[name]).set_dims(sizes).values for name in TOTALS
    }
    totals["status"] = np.nan_to_num(totals["status"]).astype(np.int32, copy=False)
    teachers = {"teacher": ticks["teacher"]} | {
        str(name): _for_each_teacher(coord, sizes["teacher"])
        for name, coord in whole.coords.variables.items()
        if name != "teacher" and ("teacher" in coord.dims or name in ("kind", "settings"))
    }
    return Episodes(pd.DataFrame(teachers), ticks, totals)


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


def _for_each_teacher(coord: Any, teachers: int) -> NDArray[Any]:
    """Return each teacher's value, which a join may have spread over other axes, with gaps."""
    rows = coord.set_dims({"teacher": teachers} | dict(coord.sizes)).values
    if rows.ndim == 1 or not rows.size:
        return np.resize(rows, teachers)
    rows = rows.reshape(teachers, -1)
    return np.asarray(rows[np.arange(teachers), pd.notna(rows).argmax(axis=1)])

"""SciPy's sparse matrices as weights and successors, with no dense table between."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats, brackets
from jaxteach.host.runtime.machine import require_memory


def holds_sparse(given: Any, axes: int) -> bool:
    """Return whether a table with this many `axes` has a sparse matrix in it."""
    nested = isinstance(given, list | tuple) or (
        isinstance(given, np.ndarray) and given.dtype == object and given.ndim > 0
    )
    return values.is_sparse(given) or (
        nested and axes > 2 and any(holds_sparse(part, axes - 1) for part in given)
    )


def sparse_tables(name: str, given: Any, axes: int, swapped: bool) -> tuple[Floats, Floats]:
    """Return the weights of one kernel or of d, and their successors, in the layout given.

    A kernel is a list of matrices, or those stacked in one.
    """
    shape, places, weights = _entries(name, given, axes)
    count = shape[-1]
    if len(shape) == axes - 1 and count and shape[-2] % count == 0:
        actions = shape[-2] // count
        shape = *shape[:-2], *((actions, count) if swapped else (count, actions)), count
    if len(shape) != axes or not all(shape) or shape[-2 if swapped else -3] != count:
        raise InputError(
            f"{name} has the shape {brackets(shape)}, but a sparse kernel is a matrix [A][S] for "
            'each state or, with layout="action-first", a matrix [S][S] for each action; '
            "in a list, or stacked"
        )
    rows = shape[-3] * shape[-2]
    components, places = np.divmod(places, rows * count)
    places, entry = np.unique(places, return_inverse=True)
    row, landing = np.divmod(places, count)
    slot = np.arange(len(row)) - np.searchsorted(row, row)
    size, slots = shape[0] if axes == 4 else 1, int(slot.max(initial=0)) + 1
    advice = f"every row is padded to the longest, which has {slots:,} entries"
    require_memory(32 * (size + 1) * rows * slots, name, advice)
    table, successors = np.zeros((size, rows, slots)), np.zeros((rows, slots))
    np.add.at(table, (components, row[entry], slot[entry]), weights)
    successors[row, slot] = landing
    return table.reshape(*shape[:-1], slots), successors.reshape(*shape[-3:-1], slots)


def _entries(name: str, given: Any, axes: int) -> tuple[tuple[int, ...], NDArray[np.intp], Floats]:
    """Return a table's shape, the flat places of its entries that are not 0, and those."""
    if values.is_sparse(given):
        matrix = given.tocoo()
        weights = values.floats(name, matrix.data)
        places = np.asarray(np.ravel_multi_index(matrix.coords, matrix.shape))
        return matrix.shape, places[weights != 0], weights[weights != 0]
    if not holds_sparse(given, axes):
        dense = np.atleast_1d(values.floats(name, given))
        return dense.shape, np.flatnonzero(dense), dense[dense != 0]
    parts = [_entries(f"{name}[{k}]", part, axes - 1) for k, part in enumerate(given)]
    shapes, starts, entries = zip(*parts, strict=True)
    for k, shape in enumerate(shapes):
        if shape != shapes[0]:
            raise InputError(
                f"{name}[{k}] has the shape {brackets(shape)}, and the first {brackets(shapes[0])}"
            )
    places = np.concatenate([k * np.prod(shapes[0]) + part for k, part in enumerate(starts)])
    return (len(parts), *shapes[0]), places, np.concatenate(entries)

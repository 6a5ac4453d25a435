"""Fit many learners' weights at once, on every device.

Each learner's rows are cut into bands, and a device takes a tile of bands at a time, whoever's they
are. So a huge learner fills every device, small ones share a tile, and one that is done costs no
more. No band's result depends on its neighbours.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from jaxteach.core.numerics.platform import on_gpu
from jaxteach.core.numerics.pytree import take
from jaxteach.host.checks.values import Floats, Mask
from jaxteach.host.runtime.batching import mapping, mesh_of
from jaxteach.host.runtime.programs import compile_quickly
from jaxteach.host.runtime.progress import report
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.workflows.logs.likelihoods.reviews import Bands, Evidence, Reviews, evidence
from jaxteach.workflows.logs.likelihoods.weights import advanced, begun
from jaxteach.workflows.logs.memory.lanes import banded, longest_first, rounded_up
from jaxteach.workflows.logs.memory.prior import population, trust
from jaxteach.workflows.logs.reading.log import Integers


class _Sizes(NamedTuple):
    bands_in_tile: int
    tiles_in_call: int
    searches_in_call: int
    searches_at_once: int


MOST_STEPS = 100
TOLERANCE = 0.1
"""In nats over all of a learner's rows: a search ends with a step that promises less."""

_LANES, _BAND_ROWS = 8, 1024
# A band of more rows than this holds a very long card, and gets a tile to itself.
_MOST_ROWS = 2048
# Learners whose searches are held at once.
_GROUP = 2048


def fit_weights(rows: Reviews, learner: Integers, count: int) -> tuple[Floats, Mask]:
    """Return the weights of `count` learners, and whose converged.

    `learner` is each row's, in ascending order. One with no scored row keeps the defaults.
    """
    prior, order = population(), longest_first(rows.gap, learner)
    gap, sizes = rows.gap[order], np.bincount(learner[order], minlength=count)
    bands = -(-sizes // _BAND_ROWS)
    edges, owner = banded(gap, sizes, bands, _LANES), np.repeat(np.arange(count), bands)
    trusted = trust(np.bincount(learner[rows.gap > 0], minlength=count))
    reviews = Reviews(gap.astype(np.float32), rows.grade[order].astype(np.int8))
    each = _per_device()
    step = partial(_mapped, advanced, prior, each.searches_in_call, each.searches_at_once)

    weights, converged = np.tile(prior.center, (count, 1)), sizes == 0
    waiting = np.flatnonzero(sizes)
    for begin in range(0, len(waiting), _GROUP):
        live = waiting[begin : begin + _GROUP]
        search = begun(prior, len(live))
        for _ in range(MOST_STEPS):
            report("fitting", int(sizes[converged].sum()), len(gap))
            theirs = np.isin(owner, live)
            place = np.searchsorted(live, owner[theirs])
            found = _evidence(reviews, search.weights, place, edges[theirs])
            search = step((search, found, trusted[live]))
            going = ~(search.state.promised < TOLERANCE)
            weights[live], converged[live] = search.weights, ~going
            if not going.any():
                break
            search, live = take(search, going), live[going]
    report("fitting", len(gap), len(gap))
    return weights, converged


def _evidence(reviews: Reviews, weights: Floats, owner: Integers, edges: NDArray[Any]) -> Evidence:
    """Return each owner's evidence. A band's is found in float32, and they add up in float64."""
    each, long = _per_device(), np.ptp(edges, axis=1) > _MOST_ROWS
    # A tile takes as long as its longest lane, so bands of a length go together.
    by_length, parts = np.lexsort((np.diff(edges).max(axis=1), long)), []
    kinds = (each.bands_in_tile, each.tiles_in_call), (1, 1)
    for chosen, (size, tiles) in zip(np.split(by_length, [np.sum(~long)]), kinds, strict=True):
        if len(chosen):
            starts, within = edges[chosen, 0], edges[chosen] - edges[chosen, :1]
            room = rounded_up(within.max(), _MOST_ROWS)
            rows = (sliding_window_view(np.pad(one, (0, room)), room)[starts] for one in reviews)
            bands = Bands(weights[owner[chosen]].astype(np.float32), Reviews(*rows), within)
            found = _mapped(_weighed, None, tiles, 1, jax.tree.map(partial(_in_rows, size), bands))
            parts.append([np.concatenate(leaf)[: len(chosen)] for leaf in found])
    back, firsts = np.argsort(by_length), np.flatnonzero(np.diff(owner, prepend=-1))
    joined = (np.concatenate(leaves)[back] for leaves in zip(*parts, strict=True))
    return Evidence(*(np.add.reduceat(leaf, firsts, dtype=float) for leaf in joined))


def _weighed(_: None, tile: Bands) -> Evidence:
    return evidence(tile)


def _mapped(
    function: Callable[[Any, Any], Any], shared: Any, each: int, width: int, items: Any
) -> Any:
    """As `map_on_devices`, but a call gives a device `each` items, so that any count is one shape.

    Items are dealt to the devices in turn, and spare places hold zeros.
    """
    mesh = mesh_of(jax.local_devices())
    count, size = len(jax.tree.leaves(items)[0]), each * mesh.size
    deal = np.arange(size).reshape(each, mesh.size).T.ravel()
    calls = jax.tree.map(lambda leaf: _in_rows(size, leaf)[:, deal], items)
    jitted = compile_quickly(mapping(function, mesh, width))
    with jax.enable_x64(True):
        program = Stopwatch().compiled(jitted, shared, take(calls, 0))
        parts = [program(shared, take(calls, call)) for call in range(-(-count // size))]
    back = np.argsort(deal)
    return jax.tree.map(
        lambda *leaves: np.concatenate([np.asarray(leaf)[back] for leaf in leaves])[:count], *parts
    )


def _per_device() -> _Sizes:
    return _Sizes(2048, 1, 1024, 1024) if on_gpu() else _Sizes(16, 8, 16, 1)


def _in_rows(size: int, array: NDArray[Any]) -> NDArray[Any]:
    spare = np.zeros((-len(array) % size, *array.shape[1:]), array.dtype)
    return np.concatenate([array, spare]).reshape(-1, size, *array.shape[1:])

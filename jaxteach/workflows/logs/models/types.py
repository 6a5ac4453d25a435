"""The search for learner types: restarts, folds, and how many types there are."""

from typing import Any

import jax
import numpy as np
from scipy.special import logsumexp

from jaxteach.host.checks.values import Floats
from jaxteach.host.intervals import mean_interval
from jaxteach.host.runtime.batching import map_on_devices
from jaxteach.host.runtime.machine import local_devices
from jaxteach.workflows.logs.likelihoods.types import Counts, Types, fit_types
from jaxteach.workflows.logs.models.cells import FOLDS, Cells

RESTARTS = 8
MOST_CHOSEN = 8
# Restarts are compared on about this many rows, and only the best go on to the whole log.
_SEARCH_ROWS = 100_000
_FOUNDERS = 3
# The numbers that one group of runs may hold in an array.
_ROOM = 2 * 10**7


def choose_types(cells: Cells, size: int | None, seed: int) -> tuple[Types, dict[str, float]]:
    """Return the types of the whole log, and the held-out scores of such types and of one.

    Without a `size`, a type is added while that gains two standard errors on held-out learners.
    One size that does not is passed over.
    """
    folds, sample = cells.folds(seed), _sample(cells, seed)
    part = cells.counts[sample]

    def attempt(size: int) -> tuple[list[Types], Floats]:
        fits = _search(part, cells.pair, folds[sample], size, seed)
        return fits, _held_out(cells, folds, fits)

    best, scores = attempt(size or 1)
    for larger in range(2, 0 if size else min(MOST_CHOSEN, len(folds) // 2) + 1):
        if larger > len(best[0].shares) + 2:
            break
        fits, rival = attempt(larger)
        gain, error, _, _ = mean_interval((rival - scores)[None])
        if gain > 2 * error + 1e-6:
            best, scores = fits, rival
    if not sample.all():
        best = _polish(cells, folds, best, part)
    pooled = [fit.replace(tables=fit.pooled[:, None], shares=np.ones(1)) for fit in best]
    figures = {"model": _held_out(cells, folds, best), "pooled": _held_out(cells, folds, pooled)}
    # To 12 places, so that the last bit does not set one type apart from the pooled table.
    rows = len(cells.of_row)
    return best[-1], {name: round(float(s.sum()) / rows, 12) for name, s in figures.items()}


def types_of(cells: Cells, groups: Any, size: int, seed: int) -> list[Types]:
    """Return the types of each group of learners, `[learners, groups]` booleans."""
    sample = _sample(cells, seed)
    fits = _search(cells.counts[sample], cells.pair, groups[sample], size, seed)
    return fits if sample.all() else _polish(cells, groups, fits, cells.counts[sample])


def _sample(cells: Cells, seed: int) -> Any:
    count = cells.counts.shape[0]
    wanted = max(count * _SEARCH_ROWS // len(cells.of_row), 200)
    return np.random.default_rng([seed, 1]).permutation(count) < wanted


def _search(counts: Any, pair: Any, groups: Any, size: int, seed: int) -> list[Types]:
    """Start each type from a few learners, which breaks the symmetry however many there are."""
    random, restarts, fits = np.random.default_rng([seed, 2, size]), RESTARTS if size > 1 else 1, []
    # Tables for every restart of every group could be too many to hold at once.
    together = max(_ROOM // (len(pair) * size * restarts), 1)
    for begin in range(0, groups.shape[1], together):
        used = np.repeat(groups[:, begin : begin + together], restarts, axis=1)
        first = np.zeros((len(pair), size, used.shape[1]))
        for run, members in enumerate(map(np.flatnonzero, used.T)):
            founders = random.permutation(members)[: size * _FOUNDERS]
            first[..., run] = counts[founders].T @ np.eye(size)[np.arange(len(founders)) % size]
        runs = _run(counts, pair, used, first, np.full(first.shape[1:], 1 / size))
        for at in range(0, len(runs), restarts):
            fits.append(max(runs[at : at + restarts], key=lambda fit: float(fit.objective)))
    return fits


def _polish(cells: Cells, groups: Any, fits: list[Types], part: Any) -> list[Types]:
    rows = np.bincount(cells.pair, part.sum(axis=0))[cells.pair, None]
    first = np.stack([rows * fit.tables * fit.shares for fit in fits], axis=-1)
    return _run(
        cells.counts, cells.pair, groups, first, np.stack([f.shares for f in fits], axis=-1)
    )


def _run(matrix: Any, pair: Any, used: Any, first: Floats, shares: Floats) -> list[Types]:
    """Run EM from each start on the last axis. The commonest type of each comes first."""
    if np.prod(matrix.shape) <= min(16 * matrix.nnz, _ROOM):
        counts, widest = Counts(pair, matrix.toarray(), None, len(used)), max(matrix.shape)
    else:
        entries = matrix.tocoo()
        counts, widest = Counts(pair, entries.data, entries.coords, len(used)), matrix.nnz
    devices, total = local_devices(None), used.shape[1]
    width = int(np.clip(_ROOM // (2 * widest * len(shares)), 1, -(-total // len(devices))))
    places = np.minimum(np.arange(total + -total % width), total - 1).reshape(-1, width)
    items = tuple(np.moveaxis(part[..., places], -2, 0) for part in (used, first, shares))
    phase = f"fitting {len(shares)} type{'s' * (len(shares) > 1)}"
    with jax.enable_x64(True):
        fitted = map_on_devices(fit_types, counts, items, devices, width=1, phase=phase)

    def one(run: int) -> Types:
        fit: Types = jax.tree.map(lambda leaf: leaf[run // width, ..., run % width].copy(), fitted)
        order = np.argsort(-fit.shares, kind="stable")
        return fit.replace(tables=fit.tables[:, order], shares=fit.shares[order])

    return [one(run) for run in range(total)]


def _held_out(cells: Cells, folds: Any, fits: list[Any]) -> Floats:
    scores = np.zeros(len(folds))
    for fit, trained in zip(fits[:FOLDS], folds.T, strict=False):
        scores[~trained] = logsumexp(cells.joint(fit.tables, fit.shares, ~trained), axis=1)
    return scores

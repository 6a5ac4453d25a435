"""Means, intervals and quantiles over a teacher's episodes, for many rows of a table at once.

Learners and starts are fixed strata, so an error uses the variance over seeds within each, unless
the learners are themselves the draws. Across several problem instances, the instance is the unit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxteach.core.engine.outcome import Status
from jaxteach.host.checks.values import Floats, Mask
from jaxteach.host.intervals import Intervals, mean_intervals, weighted_mean
from jaxteach.workflows.sweeps.episodes import Arrays

EVERY_AXIS = INSTANCE, LEARNER, START, SEED, REPEAT = tuple(range(5))


@dataclass(frozen=True)
class Sample:
    """Arrays are `[instance, learner, start, seed, repeat]`, and figures have size 1 on `pooled`.

    Attributes:
        totals: As in `Episodes`.
        pooled: The axes that a row covers. Each place on the others is a row.
        shares: The learners' weights, if they have any.
        learners_drawn: Whether the learners are a random sample, whose population is wanted.
    """

    totals: Arrays
    pooled: tuple[int, ...]
    shares: Floats | None
    learners_drawn: bool

    @cached_property
    def ran(self) -> Mask:
        """Where there is an episode."""
        return self.totals["status"] > 0

    @cached_property
    def weights(self) -> NDArray[Any]:
        """Of the episodes, in quantiles and plain means. Without shares all count the same."""
        if self.shares is None:
            return self.ran
        whole = self._sum(self._strata, LEARNER, START) * self._sum(self.ran, SEED, REPEAT)
        return np.asarray(self.ran * (self._strata / np.where(whole, whole, 1)))

    def has(self, flag: Status) -> Mask:
        """Return which episodes have `flag`."""
        return np.asarray(self.totals["status"] & flag.value != 0)

    def count(self, counts: NDArray[Any]) -> NDArray[np.int64]:
        """Return the sum of whole numbers, or of flags, over the episodes."""
        kept = counts & self.ran if counts.dtype == bool else np.where(self.ran, counts, 0)
        return np.asarray(kept.sum(self.pooled, np.int64, keepdims=True))

    def mean(self, values: NDArray[Any]) -> Floats:
        """Return the mean over the episodes."""
        return np.asarray(weighted_mean(values, self.weights, self.pooled), float)

    def quantiles(self, values: NDArray[Any], levels: Sequence[float]) -> list[Floats]:
        """Return NumPy's quantiles: linear ones, or with shares those of the inverted CDF."""
        shape = [1 if axis in self.pooled else size for axis, size in enumerate(values.shape)]

        def rows(array: NDArray[Any]) -> NDArray[Any]:
            moved = np.moveaxis(array, self.pooled, range(-len(self.pooled), 0))
            return moved.reshape(np.prod(shape), -1)

        values, weights = rows(np.where(self.weights, values, np.nan)), rows(self.weights)
        if self.shares is None:
            found = _linear_quantiles(values, weights.sum(axis=1), levels)
        else:
            found = _weighted_quantiles(values, weights, levels)
        return [column.reshape(shape) for column in found.T]

    def intervals(self, values: NDArray[Any], level: float, constant: bool = False) -> Intervals:
        """Return the mean with its interval. See `mean_intervals` for `constant`."""
        runs = self._mean(values, self.ran, REPEAT)  # the episodes of a run are not independent
        instances = self._sum(self._strata, LEARNER, START) > 0
        several = self._sum(instances, INSTANCE) > 1
        if self.learners_drawn or several.any():
            cells = self._mean(runs, self._runs, SEED)
        if self.learners_drawn:
            learners, weights = (
                self._mean(cells, self._strata, START),
                self._sum(self._strata, START),
            )
            strata = self._among(INSTANCE)
            within = mean_intervals(
                learners, weights, LEARNER, level, strata=strata, constant=constant
            )
        elif not several.all():
            strata = self._among(INSTANCE, LEARNER, START)
            within = mean_intervals(
                runs, self._runs, SEED, level, strata=strata, sizes=self._strata, constant=constant
            )
        if not several.any():
            return within
        means = self._mean(cells, self._strata, LEARNER, START)
        across = mean_intervals(means, instances, INSTANCE, level, constant=constant)
        if self.learners_drawn:
            across = _with_common_learners(across, within, learners, weights, level)
        if several.all():
            return across
        return Intervals(*(np.where(several, *pair) for pair in zip(across, within, strict=True)))

    @cached_property
    def lone_learner(self) -> Mask:
        """The rows that would cover a population, and have one draw from it."""
        learners = self._sum(self._sum(self._strata, START) > 0, INSTANCE, LEARNER)
        return np.asarray((learners == 1) & self.learners_drawn)

    @cached_property
    def _runs(self) -> Mask:
        runs = self.ran.any(self._among(REPEAT), keepdims=True)
        # Where every repeat has the same runs, their weights are worked out once for all.
        return np.asarray(runs[..., :1] if (runs == runs[..., :1]).all() else runs)

    @cached_property
    def _strata(self) -> NDArray[Any]:
        """The weight of each learner and start within its instance, up to a factor."""
        present: Mask = self._sum(self._runs, SEED) > 0
        if self.shares is None and not self.learners_drawn:
            return present
        weights = present / np.maximum(self._sum(present, START), 1)
        if self.shares is None:
            return np.asarray(weights)
        # Learners that were selected apart from all who have a share weigh the same.
        weighted = weights * self.shares
        return np.asarray(np.where(self._sum(weighted, LEARNER, START) > 0, weighted, weights))

    def _among(self, *axes: int) -> tuple[int, ...]:
        return tuple(axis for axis in axes if axis in self.pooled)

    def _sum(self, array: NDArray[Any], *axes: int) -> NDArray[Any]:
        return np.asarray(array.sum(self._among(*axes), keepdims=True))

    def _mean(self, array: NDArray[Any], weights: NDArray[Any], *axes: int) -> NDArray[Any]:
        return weighted_mean(array, weights, self._among(*axes))


@np.errstate(invalid="ignore", divide="ignore")
def _with_common_learners(
    across: Intervals, within: Intervals, learners: Floats, weights: Floats, level: float
) -> Intervals:
    """Add the error that instances have in common where they were given the same learners.

    Their spread cannot show it. It is what the error of a learner's mean over the instances has
    beyond `within`, which takes them to be independent, as in a two-way analysis of variance.
    """
    weights = np.nan_to_num(weights / weights.sum(LEARNER, keepdims=True))
    deviations = learners - weighted_mean(learners, weights, (LEARNER,))
    pooled = weighted_mean(deviations, weights, (INSTANCE,)), weights.sum(INSTANCE, keepdims=True)
    common = mean_intervals(*pooled, LEARNER, level, constant=True)
    count = weights.any(LEARNER, keepdims=True).sum(INSTANCE, keepdims=True)
    part = np.sqrt(np.fmax(1 - (within.error / common.error) ** 2, 0) * count / (count - 1))
    return Intervals(
        across.mean,
        np.hypot(across.error, np.nan_to_num(part * common.error)),
        np.hypot(across.reach, np.nan_to_num(part * common.reach)),
        across.doubtful | common.doubtful,
    )


def _linear_quantiles(rows: Floats, counts: NDArray[Any], levels: Sequence[float]) -> Floats:
    """Gaps are NaN, which sorts last."""
    rows.sort(axis=1)
    places = np.maximum(counts - 1, 0)[:, None] * np.array(levels)
    below, above = (
        np.take_along_axis(rows, rounded(places).astype(int), 1).astype(float)
        for rounded in (np.floor, np.ceil)
    )
    with np.errstate(invalid="ignore"):
        return np.where(
            below == above, below, below + (above - below) * (places - np.floor(places))
        )


def _weighted_quantiles(rows: Floats, weights: Floats, levels: Sequence[float]) -> Floats:
    order = rows.argsort(axis=1)
    sums = np.take_along_axis(weights, order, 1).cumsum(axis=1)
    # A sum that meets a level exactly must not miss it by rounding.
    places = [(sums < (level - 1e-10) * sums[:, -1:]).sum(axis=1) for level in levels]
    chosen = np.take_along_axis(order, np.transpose(places), 1)
    return np.take_along_axis(rows, chosen, 1).astype(float)

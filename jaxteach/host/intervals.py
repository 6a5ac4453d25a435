"""Means with their errors, and whether the sample is large enough to trust those."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from jaxteach.host.checks import notes

# With these limits, an interval for geometric costs misses unannounced under one time in ten.
FEWEST_DEGREES = 15
_FEWEST_IN_A_STRATUM = 5
_FEWEST_THAT_SHOW_A_CONSTANT = 30
# Of the mean itself. It takes one draw that gives nearly all the variance.
_MOST_SKEW = 0.8
# Variation below this share of the largest draw is float32's rounding.
_ROUNDING = 1e-6


def mean_interval(
    units: NDArray[Any],
    level: float = 0.95,
    *,
    drawn: NDArray[np.bool_] | None = None,
    subject: str | None = None,
    constant: bool = False,
) -> tuple[float, float, float, float]:
    """Return the mean of equally weighted strata, its standard error, and Welch's interval.

    Args:
        units: `[strata, draws]`.
        level: The interval's coverage.
        drawn: Which units count, if not all. Each stratum needs one.
        subject: What to name in a warning if the sample is too small. Without it there is none.
        constant: Whether draws that do not vary are to be believed, however few.
    """
    drawn = np.ones(units.shape, bool) if drawn is None else drawn
    counts, draws = drawn.sum(axis=1), np.where(drawn, units, 0).astype(float)
    # In units of a power of two, which is exact, no square leaves the range of floats.
    exponent = np.frexp(np.abs(draws).max())[1]
    draws = np.ldexp(draws, -exponent)
    with np.errstate(invalid="ignore"):
        means = draws.sum(axis=1) / counts
        mean = float(np.ldexp(means.mean(), exponent))
    if counts.max() < 2 or not np.isfinite(mean):
        return mean, np.nan, np.nan, np.nan

    deviations, degrees = (draws - means[:, None]) * drawn, np.maximum(counts - 1, 1)
    spreads = np.square(deviations).sum(axis=1) / degrees
    variances = np.where(counts > 1, spreads, spreads.max()) / counts  # a lone draw shows none
    error = np.sqrt(variances.sum())
    shares = variances / variances.sum() if error else np.full(len(counts), 1 / len(counts))
    effective = 1 / np.sum(shares**2 / degrees)
    if counts.min() <= 2 and effective < FEWEST_DEGREES:
        # Two draws say too little of a variance for Welch's estimate, so each stratum keeps its
        # own quantile. For normal draws that covers at least `level`, whatever the variances.
        quantile = np.sqrt(shares @ stdtrit(degrees, (1 + level) / 2) ** 2)
    else:
        quantile = stdtrit(effective, (1 + level) / 2)

    if subject is not None:
        few = counts.min() < _FEWEST_IN_A_STRATUM
        if np.abs(deviations).max() <= _ROUNDING:
            small = not constant and (few or counts.sum() < _FEWEST_THAT_SHOW_A_CONSTANT)
        else:
            terms = deviations / (counts[:, None] * error)
            small = few or effective < FEWEST_DEGREES or abs(np.vdot(terms**2, terms)) > _MOST_SKEW
        if small:
            distrust(subject)
    error = float(np.ldexp(error / len(counts), exponent))
    return mean, error, mean - float(quantile) * error, mean + float(quantile) * error


def share_interval(totals: NDArray[Any], counts: NDArray[Any]) -> tuple[float, float, float]:
    """Return a mean of values from 0 to 1, and Wilson's 95% interval, which suits few of them.

    Each independent unit gives the total of its values, and their count.
    """
    units, share = len(totals), float(totals.sum() / counts.sum())
    if units < 2:
        return share, 0, 1
    square = float(stdtrit(units - 1, 0.975)) ** 2
    variance = np.square(totals - share * counts).sum() / counts.sum() ** 2 * units / (units - 1)
    if variance <= _ROUNDING**4 or not 0 < share < 1:
        unseen = square / (units + square)  # the share of units that may yet differ
        return share, share * (1 - unseen), share + unseen * (1 - share)
    # The number of coin tosses that would give this variance stands in for the sample's size.
    pull = square * variance / (share * (1 - share))
    reach = np.sqrt(square * variance + pull**2 / 4)
    return share, (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)


def distrust(subject: str) -> None:
    """Warn that the errors and intervals of `subject` may be too small."""
    notes.add(
        "the sample is too small to trust the errors and intervals of {}; "
        "run more seeds, or more instances where there are several",
        subject,
    )

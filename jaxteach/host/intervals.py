"""Means with their errors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit


def mean_interval(units: NDArray[Any], level: float = 0.95) -> tuple[float, float, float, float]:
    """Return the mean of `[strata, draws]`, its standard error, and Student's interval."""
    with np.errstate(invalid="ignore"):
        mean, (strata, count) = float(units.mean(dtype=float)), units.shape
    if count < 2 or not np.isfinite(mean):
        return mean, np.nan, np.nan, np.nan
    error = float(np.sqrt(units.var(axis=1, ddof=1, dtype=float).sum() / count) / strata)
    reach = error * float(stdtrit(strata * (count - 1), (1 + level) / 2))
    return mean, error, mean - reach, mean + reach

"""The ranges in which the formulas' arguments make sense."""

from typing import Any

import numpy as np

from jaxteach.errors import InputError

_BELOW_ONE = "delta", "discount"
_MAY_BE_ZERO = "delta0", "epsilon", "scale", "eta", "distance"


def checked(**given: Any) -> list[Any]:
    """Return the arguments as float64 arrays, in order."""
    arrays = [np.asarray(value, float) for value in given.values()]
    for name, array in zip(given, arrays, strict=True):
        high_enough = array >= 0 if name in _MAY_BE_ZERO else array > 0
        if not np.all(high_enough & (array < (1 if name in _BELOW_ONE else np.inf))):
            low = "at least 0" if name in _MAY_BE_ZERO else "above 0"
            raise InputError(
                f"{name} must be {low} and "
                f"{'below 1' if name in _BELOW_ONE else 'finite'}, not {given[name]}"
            )
    return arrays

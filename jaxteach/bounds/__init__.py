"""The papers' formulas. They take numbers or NumPy arrays, and compute in float64.

Logarithms are natural unless stated, and counts are not rounded up.
"""

from jaxteach.bounds.apprenticeship import (
    Sizes,
    apprenticeship_sizes,
    bernoulli_trials,
    demonstrations_needed,
    gaussian_distance,
    multinomial_samples,
    simulation_error,
)
from jaxteach.bounds.teaching import (
    confidence_radius,
    epiphany_rate,
    misspecified_rate,
    misspecified_value_bound,
    replan_count,
    undiscounted_rate,
    value_shift,
)

__all__ = [
    "Sizes",
    "apprenticeship_sizes",
    "bernoulli_trials",
    "confidence_radius",
    "demonstrations_needed",
    "epiphany_rate",
    "gaussian_distance",
    "misspecified_rate",
    "misspecified_value_bound",
    "multinomial_samples",
    "replan_count",
    "simulation_error",
    "undiscounted_rate",
    "value_shift",
]

"""How right an exact solver's values must be, and a quick proof that they are.

A backup rounds by about an ulp of V. Where V is many times a step's cost, that hides the cost, and
a small residual proves nothing. The solvers then take more care.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxteach.core.numerics.arrays import ULPS, epsilon
from jaxteach.core.problem.problem import Problem


def tolerance(dtype: Any) -> float:
    """Return the relative error that a value may have."""
    return 1e-6 if np.dtype(dtype).itemsize > 4 else 1e-3


def least_cost(problem: Problem) -> Any:
    """Return the cost of the cheapest instruction that is not free, or 1 if all are."""
    xp: Any = problem.cost.__array_namespace__()
    paid = problem.playable & (problem.cost > 0)
    return xp.where(paid.any(), xp.where(paid, problem.cost, xp.inf).min(), 1).astype(problem.dtype)


def allowed_error(values: Any, least: Any) -> Any:
    """Return the error that each value may have. Beside the `least` cost, some count as 0."""
    share = tolerance(values.dtype)
    return share * (abs(values) + share * least)


def may_gain(gap: Any, values: Any, cost: Any) -> Any:
    """Return whether Q − V, the `gap`, may be below 0 by a share of the `cost` that matters.

    If no pair may, then no policy beats V by more than that share. If the same holds for V − Q
    at a policy's own pairs, then V is as near that policy's cost.
    """
    noise = ULPS * epsilon(values.dtype) * abs(values)
    return ~(gap - noise >= -tolerance(values.dtype) * cost)


def keeping_discount(problem: Problem) -> Problem:
    """Return `problem` with a γ that JAX cannot round up to 1, which would be another problem."""
    if isinstance(problem.discount, Array) or not np.all(problem.discount < 1):
        return problem
    below_one = 1 - epsilon(jax.dtypes.canonicalize_dtype(problem.dtype)) / 2
    return problem.replace(discount=np.minimum(problem.discount, below_one))


def survives_discount(problem: Problem, values: Array) -> Any:
    """Return whether V is the same, to the tolerance, for any γ that rounds to the problem's."""
    steps = jnp.max(values, where=jnp.isfinite(values), initial=0) / least_cost(problem)
    most = tolerance(problem.dtype) / (epsilon(problem.dtype) / 4)
    return (steps <= most) | ((1 - problem.discount) * most >= 1) | (problem.discount >= 1)

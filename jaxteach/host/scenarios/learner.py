"""Checks on θ, and `make_learner`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jaxteach.core.problem.feasible.interface import FeasibleSet
from jaxteach.core.problem.feasible.simplex import Simplex
from jaxteach.core.problem.problem import Learner, Problem
from jaxteach.errors import InputError
from jaxteach.host.checks.values import Floats, brackets, finite, shown
from jaxteach.host.scenarios.dust import warn_of_dust_in_theta
from jaxteach.host.scenarios.rows import SUM_TOLERANCE


def make_learner(problem: Problem, theta: ArrayLike | None = None) -> Learner:
    """Return the learner with the features of `problem` and parameter `theta`.

    Args:
        problem: Gives φ and B.
        theta: `[d]`, or `[L, d]` for several learners. A known learner, with d = 1, needs none.

    Example:
        >>> jaxteach.make_learner(problem, [0.8, 0.2]).kernel.components.shape
        (1, 3, 2, 3)
    """
    if theta is None:
        if problem.feasible.dimension > 0:
            raise InputError(
                f"theta is needed: the problem has {problem.num_components} components"
            )
        theta = problem.feasible.base_point()
    rows = finite("theta", theta)
    if rows.ndim == 2 and len(rows):
        checked: Any = np.stack(
            [point_of(problem, f"theta[{k}]", row) for k, row in enumerate(rows)]
        )
    else:
        checked = point_of(problem, "theta", rows)
    warn_of_dust_in_theta(problem, np.atleast_2d(rows))
    return Learner(problem.features, checked)


def point_of(problem: Problem, name: str, given: Any) -> Floats:
    """Return a point of B. One that misses B by rounding is moved in."""
    theta, size = np.atleast_1d(finite(name, given)), problem.num_components
    if theta.shape != (size,):
        found = len(theta) if theta.ndim == 1 else f"the shape {brackets(theta.shape)}"
        raise InputError(f"{name} needs {size} numbers, one for each component, not {found}")
    if isinstance(problem.feasible, Simplex):
        if theta.min() < -1e-9 or abs(theta.sum() - 1) > SUM_TOLERANCE:
            cause = (
                f"has the entry {theta.min():g}"
                if theta.min() < -1e-9
                else f"sums to {theta.sum():.6g}"
            )
            raise InputError(
                f"{name} = {shown(theta)} is outside the simplex: it {cause}, "
                f"and weights must be at least 0 and sum to 1"
            )
        inside: Floats = np.maximum(theta, 0) / np.maximum(theta, 0).sum()
        return inside
    inside = pull_inside(problem.feasible, theta, problem.feasible.base_point())
    if (distance := np.linalg.norm(inside - theta)) > SUM_TOLERANCE * np.abs(
        problem.feasible.vertices()
    ).max():
        raise InputError(
            f"{name} = {shown(theta)} is outside the constraints, by about {distance:.3g}"
        )
    return inside


def pull_inside(feasible: FeasibleSet, theta: Floats, base: Floats) -> Floats:
    """Move onto B's plane, then towards its point `base` until every inequality holds."""
    tangent = feasible.basis()[:, : feasible.dimension]
    normals, offsets = feasible.inequalities()
    step = tangent @ (tangent.T @ (theta - base))
    overshoot = np.max(-(normals @ step) / np.maximum(normals @ base + offsets, 1e-300), initial=1)
    return np.asarray(base + step / overshoot)

"""The types of teachers' fields, which carry what the host checks, and their defaults."""

from collections.abc import Sequence
from inspect import isfunction
from typing import Annotated, Any

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.problem.problem import Problem


class Check:
    """Names one of the host's checks, with its limits and the axes that a single value has.

    A limit may be a function of the teacher.
    """

    def __init__(self, name: str, axes: int = 0, **limits: Any) -> None:
        self.name, self.axes, self._limits = name, axes, limits

    def limits(self, teacher: Any) -> dict[str, Any]:
        """Return the limits that hold for `teacher`."""
        return {key: one(teacher) if isfunction(one) else one for key, one in self._limits.items()}


SOLVED = object()
"""Marks a field that is filled in for a run, and so is no setting."""
ADDED = object()
"""Marks a keyword-only field that format 1 lacked. While it is None, no fingerprint sees it."""

Theta0 = Annotated[ArrayLike | Sequence[float] | None, Check("point", axes=1)]
Delta0 = Annotated[ArrayLike | None, Check("number", least=0)]
Penalty = Annotated[ArrayLike | None, Check("number", least=1, most=1e12)]


def prior_center(problem: Problem, theta0: Theta0) -> Array:
    """Return θ0; by default the middle of B."""
    return jnp.asarray(problem.feasible.base_point() if theta0 is None else theta0, problem.dtype)


def radius_and_penalty(
    problem: Problem, theta0: Array, delta0: Delta0, lam: Penalty
) -> tuple[Array, Array]:
    """Return δ0 and λ. By default δ0 covers B, and λ = max(1, 1/δ0²)."""
    if delta0 is None:
        vertices = jnp.asarray(problem.feasible.vertices(), problem.dtype)
        delta0 = jnp.max(jnp.linalg.norm(vertices - theta0[None], axis=1))
    radius = jnp.asarray(delta0, problem.dtype)
    default = jnp.clip(jnp.where(radius > 0, radius, 1) ** -2, 1, 1e12)
    return radius, default if lam is None else jnp.asarray(lam, problem.dtype)


def as_tuple(given: Any) -> tuple[Any, ...]:
    """Return a list, an array or a single value as a tuple, which a static field can hold."""
    given = given.tolist() if hasattr(given, "tolist") else given
    items: Any = given if isinstance(given, list | tuple | range) else [given]
    return tuple(one.item() if getattr(one, "shape", None) == () else one for one in items)

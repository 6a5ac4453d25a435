"""Lines 4 to 6 of Algorithm 1: the regression on transitions, and when it calls for a new plan."""

import math
from collections.abc import Callable
from typing import Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.numerics.arrays import contract, rounding
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.protocol import Transition


class Regressor(PyTree):
    """Σ and μ after `steps` transitions, with t and log det Σ as they were at the last plan."""

    ridge: Ridge
    steps: Array
    planned_at: Array
    planned_log_determinant: Array

    @classmethod
    def start(cls, theta0: Array, lam: Array) -> Self:
        """Return the regression before any data."""
        ridge = Ridge.start(theta0, lam)
        return cls(ridge, jnp.int32(0), jnp.int32(0), ridge.log_determinant())

    def observe(
        self, problem: Problem, transition: Transition, values: Callable[[Array | slice], Array]
    ) -> Self:
        """Regress V(h′) on φ_V(h, x), where `values` reads the V that chose the instruction."""
        weights, successors = problem.features.row(transition.state, transition.action)
        # A jump to the goal looks like an arrival, so the mean outcome is γ⟨φ_V, θ⟩.
        feature = problem.discount * contract(weights, values(successors))
        outcome = jnp.where(transition.done, 0, values(transition.next_state))
        return self.replace(
            ridge=self.ridge.update(problem.feasible, feature, outcome), steps=self.steps + 1
        )

    def replan_due(self, lam: Array) -> Array:
        """Return whether det Σ has doubled, or t ≥ 2t_k + λ."""
        doubled = self.ridge.log_determinant() >= self.planned_log_determinant + math.log(2)
        # λ = 1/δ0² can round to just above the whole number that it stands for.
        overdue = (self.steps - 2 * self.planned_at).astype(lam.dtype) >= lam - rounding(lam)
        return doubled | overdue

    def replanned(self) -> Self:
        """Note that a plan was made just now."""
        return self.replace(
            planned_at=self.steps, planned_log_determinant=self.ridge.log_determinant()
        )


def radius_and_penalty(
    problem: Problem, theta0: Array, delta0: ArrayLike | None, lam: ArrayLike | None
) -> tuple[Array, Array]:
    """Return δ0 and λ. By default δ0 covers B, and λ = max(1, 1/δ0²)."""
    if delta0 is None:
        vertices = jnp.asarray(problem.feasible.vertices(), problem.dtype)
        delta0 = jnp.max(jnp.linalg.norm(vertices - theta0[None], axis=1))
    radius = jnp.asarray(delta0, problem.dtype)
    default = jnp.clip(jnp.where(radius > 0, radius, 1) ** -2, 1, 1e12)
    return radius, default if lam is None else jnp.asarray(lam, problem.dtype)

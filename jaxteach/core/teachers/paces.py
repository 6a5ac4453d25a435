"""How far the optimistic teacher's plans look, how exact they are, and how often they fall due."""

import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics.arrays import epsilon
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.planning.accuracy import least_cost
from jaxteach.core.problem.problem import Problem

_FIRST_HORIZON = 100, 10_000  # its least and its greatest
# A dead end costs the whole horizon, and an ulp of that may be this share of a step.
_MOST_BLUR = 0.01


class Pace(PyTree):
    """The rules for a plan that is made after t steps."""

    def at(self, problem: Problem, steps: Array, guess: Array) -> tuple[Array, Array]:
        """Return the discount ν and the tolerance ξ of a plan that starts from `guess`, `[S]`."""
        raise NotImplementedError

    @property
    def delay(self) -> Array:
        """A plan is due when t is this far past twice the t of the last."""
        raise NotImplementedError


class PaperPace(Pace):
    """Lines 1, 9 and 10 of Algorithm 1: ξ = 1 − ν = 1/(λt), but ν = 1/λ at first, and any γ < 1."""

    lam: Array

    def at(self, problem: Problem, steps: Array, guess: Array) -> tuple[Array, Array]:
        tolerance = 1 / (self.lam * jnp.maximum(steps, 1).astype(self.lam.dtype))
        later = jnp.where(problem.discount < 1, problem.discount, 1 - tolerance)
        return jnp.where(steps > 0, later, tolerance), tolerance

    @property
    def delay(self) -> Array:
        return self.lam


class FarSightedPace(Pace):
    """Even the first plan sees a whole lesson ahead, and the units of cost do not matter.

    ξ, in units of the least cost, is 1/(t + H), where H is about C in steps. So is 1 − ν, at γ = 1.
    """

    value_bound: Array

    def at(self, problem: Problem, steps: Array, guess: Array) -> tuple[Array, Array]:
        least, eps = least_cost(problem), epsilon(problem.dtype)
        first = jnp.clip(self.value_bound / jnp.max(problem.cost, initial=least), *_FIRST_HORIZON)
        horizon = jnp.minimum(steps.astype(problem.dtype) + first, _MOST_BLUR / eps)
        # The minimum over a thin set has only half the digits of the difference that θ makes.
        onward = problem.features.expect(guess)
        spans = -problem.feasible.minimum(-onward) - problem.feasible.minimum(onward)
        span = jnp.minimum(jnp.max(spans, where=problem.playable, initial=0), self.value_bound)
        discount = jnp.where(problem.discount < 1, problem.discount, 1 - 1 / horizon)
        return discount, jnp.maximum(least / horizon, eps**0.5 * span)

    @property
    def delay(self) -> Array:
        return jnp.ones_like(self.value_bound)

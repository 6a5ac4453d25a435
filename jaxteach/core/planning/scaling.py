"""Bounds on a fixed point, from scaling an iterate.

A backup is Q = c + (something homogeneous in V), so scaling V by α turns Q into c + α(Q − c) at
no cost. If T(αV) ≥ αV, then αV is below the fixed point; if T(αV) ≤ αV, it is above. Scaling also
removes most of the error that value iteration is slowest to lose: the part proportional to V.
"""

from typing import Self

import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics.arrays import rounding
from jaxteach.core.numerics.pytree import PyTree


class CostRange(PyTree):
    """The least and greatest cost in each state, `[S]`, and which states have any to pay."""

    least: Array
    greatest: Array
    live: Array

    @classmethod
    def of(cls, cost: Array, usable: Array) -> Self:
        """Summarise the `usable` entries of `cost`, `[S, A]`."""
        live = usable.any(axis=1)
        least = jnp.where(live, jnp.min(jnp.where(usable, cost, jnp.inf), axis=1), 0)
        return cls(least, jnp.max(jnp.where(usable, cost, 0), axis=1), live)

    def scale_below(self, values: Array, residual: Array) -> Array:
        """Return a large α ≥ 0 with T(αV) ≥ αV, to rounding, given `residual` = TV − V."""
        # Rounding may push V above TV; that alone must not force α below 1.
        residual = jnp.where(
            residual < -jnp.max(rounding(values)), residual, jnp.maximum(residual, 0)
        )
        cost = jnp.where(residual < 0, self.least, self.greatest)
        binding = self.live & (residual < cost)
        scale = jnp.min(jnp.where(binding, cost / jnp.where(binding, cost - residual, 1), jnp.inf))
        free = jnp.any(self.live & (self.greatest <= 0))
        return jnp.where(jnp.isfinite(scale) & ~(free & (scale > 1)), scale, 1)

    def scale_above(self, residual: Array) -> Array:
        """Return a small α with T(αV) ≤ αV, or `inf`. Every cost must be positive."""
        cost = jnp.where(residual > 0, self.least, self.greatest)
        scale = jnp.where(
            residual < cost, cost / jnp.where(residual < cost, cost - residual, 1), jnp.inf
        )
        return jnp.max(jnp.where(self.live, scale, 0))

    def scaled_backup(self, backed_up: Array, scale: Array) -> tuple[Array, Array]:
        """Return a lower and an upper bound on T(αV), given TV."""
        ends = (1 - scale) * self.least, (1 - scale) * self.greatest
        # T is monotone, so scaling up never does worse than the plain backup.
        low = jnp.maximum(
            scale * backed_up + jnp.minimum(*ends), jnp.where(scale >= 1, backed_up, 0)
        )
        return low, scale * backed_up + jnp.maximum(*ends)

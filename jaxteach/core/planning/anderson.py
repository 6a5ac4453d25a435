"""Anderson extrapolation: the next iterate from a secant model of the last three."""

from typing import Self

import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics.pytree import PyTree

# Keeps the two-by-two system solvable when successive steps are parallel.
_RIDGE = 1e-5


class Anderson(PyTree):
    """The last two images TV and residuals TV − V, newest first, of which `depth` are real."""

    images: tuple[Array, Array]
    residuals: tuple[Array, Array]
    depth: Array

    @classmethod
    def empty(cls, like: Array) -> Self:
        """Return a memory of nothing."""
        zeros = jnp.zeros_like(like)
        return cls((zeros, zeros), (zeros, zeros), jnp.int32(0))

    def extrapolate(self, image: Array, residual: Array) -> tuple[Array, Self]:
        """Return the mix of images whose residuals best cancel, and the memory with this one."""
        first = jnp.where(self.depth > 0, residual - self.residuals[0], 0)
        second = jnp.where(self.depth > 1, self.residuals[0] - self.residuals[1], 0)
        pairs = [
            (first, first),
            (first, second),
            (second, second),
            (first, residual),
            (second, residual),
        ]
        a, b, c, u, v = jnp.sum(jnp.stack([left * right for left, right in pairs]), axis=1)
        a, c = (jnp.where(x > 0, x * (1 + _RIDGE), 1) for x in (a, c))
        older = (v - b / a * u) / (c - b / a * b)
        newer = (u - b * older) / a
        guess = image - newer * (image - self.images[0]) - older * (self.images[0] - self.images[1])
        memory = self.replace(
            images=(image, self.images[0]),
            residuals=(residual, self.residuals[0]),
            depth=jnp.minimum(self.depth + 1, 2),
        )
        return jnp.where(jnp.isfinite(guess), guess, image), memory

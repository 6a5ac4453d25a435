"""What the rest of the library may ask of B.

Methods that take a batch of objectives take it on the trailing axes, where it vectorises best.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics.arrays import contract
from jaxteach.core.numerics.pytree import PyTree


class FeasibleSet(PyTree):
    """A polytope in ℝᵈ with m inequalities. Only its subclasses know its shape."""

    @property
    def dimension(self) -> int:
        """The dimension of the plane that B spans."""
        raise NotImplementedError

    @property
    def degenerate(self) -> bool:
        """Whether more than `dimension` inequalities meet at some vertex."""
        return False

    def vertices(self) -> Any:
        """Return the corners, `[n, d]`."""
        raise NotImplementedError

    def base_point(self) -> Any:
        """Return a point that meets every inequality strictly, `[d]`."""
        return self.vertices().mean(axis=0)

    def basis(self) -> Any:
        """Return orthonormal columns, `[d, d]`, of which the first `dimension` are tangent to B."""
        raise NotImplementedError

    def tangent(self, dtype: Any) -> Array:
        """Return the columns of `basis` that lie along B, `[d, dimension]`."""
        return jnp.asarray(self.basis(), dtype)[:, : self.dimension]

    def coordinates(self, vector: Array) -> Array:
        """Express a vector, `[d]`, in `basis`."""
        return contract(vector, jnp.asarray(self.basis(), vector.dtype))

    def inequalities(self) -> tuple[Any, Any]:
        """Return G, `[m, d]`, and h, `[m]`: on its plane, B is where the slack Gθ + h is ≥ 0."""
        raise NotImplementedError

    def point(self, slack: Array) -> Array:
        """Return the θ in B that has this slack, `[m]`."""
        raise NotImplementedError

    def slack(self, points: Array) -> Array:
        """Return Gθ + h, `[n, m]`, for `points`, `[n, d]`."""
        normals, offsets = (jnp.asarray(part, points.dtype) for part in self.inequalities())
        return contract(points, normals, (1, 1)) + offsets[None]

    def minimum(self, objectives: Array) -> Array:
        """Return the least ⟨θ, g⟩ over B, for each g in `objectives`, `[d, ...]`."""
        raise NotImplementedError

    def prices(self, objectives: Array) -> Array:
        """Return y ≥ 0, `[m, n]`, with ⟨θ, g⟩ = minimum + ⟨y, slack(θ)⟩, for g in `[d, n]`."""
        raise NotImplementedError

    def project(self, points: Array) -> Array:
        """Return the nearest points of B, `[d, ...]`, in the Euclidean norm."""
        raise NotImplementedError

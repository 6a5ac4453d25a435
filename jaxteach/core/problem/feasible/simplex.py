"""The default B: θ mixes the components."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxteach.core.numerics.pytree import static
from jaxteach.core.problem.feasible.interface import FeasibleSet


class Simplex(FeasibleSet):
    """Mixture weights: θ ≥ 0 with Σθ = 1."""

    size: int = static()

    @property
    def dimension(self) -> int:
        return self.size - 1

    def vertices(self) -> Any:
        return np.eye(self.size)

    def basis(self) -> Any:
        # Helmert's contrasts, then the normal of the plane.
        columns = np.triu(np.ones((self.size, self.size))) - np.diag(np.arange(1, self.size), -1)
        return columns / np.linalg.norm(columns, axis=0)

    def coordinates(self, vector: Array) -> Array:
        # The entries of φ_V are nearly equal; removing their mean first keeps the differences.
        mean = jnp.mean(vector)
        return super().coordinates(vector - mean).at[-1].set(self.size**0.5 * mean)

    def inequalities(self) -> tuple[Any, Any]:
        return np.eye(self.size), np.zeros(self.size)

    def point(self, slack: Array) -> Array:
        return slack / jnp.sum(slack)

    def minimum(self, objectives: Array) -> Array:
        return jnp.min(objectives, axis=0)

    def prices(self, objectives: Array) -> Array:
        return objectives - self.minimum(objectives)[None]

    def project(self, points: Array) -> Array:
        # Each entry proposes the threshold that keeps it and all larger ones: O(d²), but no sort.
        points = points - jnp.max(points, axis=0, keepdims=True)
        kept = (points[:, None] >= points[None]).astype(points.dtype)
        proposals = (jnp.sum(kept * points[:, None], axis=0) - 1) / jnp.sum(kept, axis=0)
        return jnp.maximum(points - jnp.max(proposals, axis=0, keepdims=True), 0)

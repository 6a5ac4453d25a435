"""A B that the user gives by linear constraints. `host.scenarios.constraints` builds it."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics.arrays import contract, spread
from jaxteach.core.numerics.pytree import static
from jaxteach.core.problem.feasible.interface import FeasibleSet
from jaxteach.core.problem.feasible.path import nearest_face


class Polytope(FeasibleSet):
    """A bounded polytope with n vertices, whose linear programmes are solved in advance.

    A vertex is optimal for the objectives in a cone. Where more than `dimension` inequalities meet,
    that cone is split into several, so that each of the c cones has a linear formula for prices.

    Attributes:
        corners: `[n, d]`.
        axes: The basis, `[d, d]`.
        normals: G, `[m, d]`, with rows of unit length, tangent to B.
        offsets: h, `[m]`.
        unslack: G's pseudo-inverse, `[d, m]`.
        owners: The vertex of each cone, `[c]`.
        tilts: `[c, d]`. Among a vertex's cones, g lies in the one with the least ⟨tilt, g⟩.
        duals: `[c, m, d]`: in each cone, the prices are this matrix times g.
    """

    corners: Array
    axes: Array
    normals: Array
    offsets: Array
    unslack: Array
    owners: Array
    tilts: Array
    duals: Array
    rank: int = static()

    @property
    def dimension(self) -> int:
        return self.rank

    @property
    def degenerate(self) -> bool:
        return len(self.owners) > len(self.corners)

    def vertices(self) -> Any:
        return self.corners

    def basis(self) -> Any:
        return self.axes

    def inequalities(self) -> tuple[Any, Any]:
        return self.normals, self.offsets

    def point(self, slack: Array) -> Array:
        base = jnp.asarray(self.base_point())
        return base + contract(self.unslack, slack - self.slack(base[None])[0])

    def minimum(self, objectives: Array) -> Array:
        return jnp.min(contract(self.corners, objectives), axis=0)

    def prices(self, objectives: Array) -> Array:
        centered = self.corners - self.base_point()[None]
        vertex = jnp.argmin(contract(centered, objectives), axis=0).astype(self.owners.dtype)
        owned = self.owners[:, None] == vertex[None]
        cone = jnp.argmin(jnp.where(owned, contract(self.tilts, objectives), jnp.inf), axis=0)
        prices = jnp.sum(jnp.asarray(self.duals)[cone] * objectives.T[:, None], axis=-1)
        return jnp.maximum(prices, 0).T

    def project(self, points: Array) -> Array:
        base = jnp.asarray(self.base_point())
        if self.rank == 0:
            return jnp.zeros_like(points) + spread(base, points)
        start, gram = self.slack(base[None])[0], contract(self.normals, self.normals, (1, 1))

        def nearest(end: Array) -> Array:
            return self.point(nearest_face(start, end, gram, self)[0].slack)

        ends = self.slack(points.reshape(len(points), -1).T)
        return jax.vmap(nearest, out_axes=1)(ends).reshape(points.shape)

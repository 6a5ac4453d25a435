"""The ridge regression of Algorithm 1, lines 4 and 5, in a form that holds up in float32.

Raw sums lose Σ's small eigenvalues, because every φ_V points almost along the normal of B's plane.
So the statistics are kept about θ0, in B's basis, and as a triangular square root of Σ.
"""

from collections.abc import Callable
from typing import Self

import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import contract, epsilon
from jaxteach.core.numerics.linalg import cholesky, solve_upper
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.problem.feasible.interface import FeasibleSet


class Ridge(PyTree):
    """Σ and μ, such that ‖θ − θ̂‖_Σ = ‖factor · coordinates(θ − origin) − target‖.

    Attributes:
        origin: θ0, `[d]`, on B's plane.
        factor: `[d, d]`, upper triangular with a positive diagonal.
        target: `[d]`.
    """

    origin: Array
    factor: Array
    target: Array

    @classmethod
    def start(cls, theta0: Array, lam: Array | float) -> Self:
        """Return Σ = λI and μ = λθ0."""
        identity = jnp.eye(len(theta0), dtype=theta0.dtype)
        return cls(theta0, lam**0.5 * identity, jnp.zeros_like(theta0))

    @classmethod
    def from_ellipsoid(cls, feasible: FeasibleSet, center: Array, precision: Array) -> Self:
        """Return the statistics whose θ̂ is `center` and whose Σ is `precision`."""
        basis = jnp.asarray(feasible.basis(), center.dtype)
        rotated = contract(basis, contract(precision, basis), (0, 0))
        factor = cholesky(rotated)
        # Rounding can leave a nearly singular Σ indefinite.
        jitter = len(center) * epsilon(center.dtype) * jnp.max(jnp.diag(rotated))
        mended = rotated + jitter * jnp.eye(len(center), dtype=center.dtype)
        factor = jnp.where(jnp.isnan(factor).any(), cholesky(mended), factor)
        offset = feasible.coordinates(center - jnp.asarray(feasible.base_point(), center.dtype))
        offset = offset.at[: feasible.dimension].set(0)
        return cls(center - contract(basis, offset), factor, contract(factor, offset))

    def update(self, feasible: FeasibleSet, feature: Array, outcome: Array) -> Self:
        """Add φφᵀ to Σ and φy to μ, in O(d²), for `feature` φ, `[d]`, and `outcome` y."""

        def rotate(sample: Array, indexed: tuple[Array, Array]) -> tuple[Array, Array]:
            index, row = indexed
            rotated, left = rotation(row[index], sample[index])(row, sample)
            later = jnp.arange(len(row), dtype=index.dtype) > index
            return jnp.where(later, left, 0), rotated

        size = len(feature)
        mean = jnp.mean(feature)
        surprise = outcome - mean * jnp.sum(self.origin) - jnp.sum((feature - mean) * self.origin)
        sample = jnp.append(feasible.coordinates(feature), surprise)
        rows = jnp.column_stack([self.factor, self.target])
        _, rows = loops.scan(rotate, sample, (jnp.arange(size), rows))
        return self.replace(factor=rows[:, :size], target=rows[:, size])

    def log_determinant(self) -> Array:
        """Return log det Σ."""
        return 2 * jnp.sum(jnp.log(jnp.diag(self.factor)))

    def squared_distance(self, feasible: FeasibleSet, points: Array) -> Array:
        """Return ‖θ − θ̂‖²_Σ, `[n]`, for `points`, `[n, d]`, on B's plane."""
        tangent = feasible.tangent(points.dtype)
        offsets = contract(points - self.origin[None], tangent)
        # Products this small are faster fused than as a batch of matrix multiplications.
        images = jnp.sum(self.factor[None, :, : feasible.dimension] * offsets[:, None], axis=-1)
        return jnp.sum((images - self.target[None]) ** 2, axis=-1)

    def farthest_vertex(self, feasible: FeasibleSet) -> Array:
        """Return the greatest `squared_distance` over B."""
        vertices = jnp.asarray(feasible.vertices(), self.origin.dtype)
        return jnp.max(self.squared_distance(feasible, vertices))

    def stacked(self) -> Self:
        """Return these statistics, as `UnrolledRidge.stacked` does."""
        return self

    def axes(self, feasible: FeasibleSet, count: int) -> tuple[Array, Array]:
        """Slice the ellipsoid along B's first `count` basis vectors, through the origin.

        Returns the slice's centre, `[d]`, and L, `[d, count]`: its points are centre + L·u, and
        they lie at squared distance ‖u‖² + ‖target[count:]‖² from θ̂.
        """
        basis = jnp.asarray(feasible.basis(), self.factor.dtype)[:, :count]
        root = solve_upper(self.factor[:count, :count], basis.T, transposed=True).T
        return self.origin + contract(root, self.target[:count]), root

    def estimate(self, feasible: FeasibleSet) -> Array:
        """Return θ̂ = Σ⁻¹μ, `[d]`, which need not lie in B."""
        return self.axes(feasible, len(self.origin))[0]

    def precision(self, feasible: FeasibleSet) -> Array:
        """Return Σ, `[d, d]`."""
        root = contract(self.factor, jnp.asarray(feasible.basis(), self.factor.dtype), (1, 1))
        return contract(root, root, (0, 0))


def rotation(diagonal: Array, below: Array) -> Callable[[Array, Array], tuple[Array, Array]]:
    """Return the Givens rotation, of a row and a sample, that takes `below` to 0."""
    length = jnp.sqrt(diagonal**2 + below**2)
    cosine, sine = diagonal / length, below / length
    # Written as an increment: on long streams the cosine rounds to 1.
    half = sine / (1 + cosine)
    return lambda row, sample: (row + sine * (sample - half * row), cosine * sample - sine * row)

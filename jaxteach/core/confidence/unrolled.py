"""`Ridge` for a few components, written out entry by entry.

Under `vmap` each entry is then one vector over the lanes, where a small matrix for each lane
would not vectorise at all.
"""

from functools import reduce
from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from jaxteach.core.confidence.ridge import Ridge, rotation
from jaxteach.core.numerics.arrays import total, weighted_sum
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.problem.feasible.interface import FeasibleSet

MOST_COMPONENTS = 4


class UnrolledRidge(PyTree):
    """A `Ridge`'s `origin`, and `rows`: its factor from the diagonal on, then its target."""

    origin: tuple[Array, ...]
    rows: tuple[tuple[Array, ...], ...]

    @classmethod
    def start(cls, theta0: Array, lam: Array) -> Self:
        """As `Ridge.start`."""
        size, zero = len(theta0), jnp.zeros((), theta0.dtype)
        rows = tuple((lam**0.5 + zero, *[zero] * (size - index)) for index in range(size))
        return cls(tuple(theta0), rows)

    def stacked(self) -> Ridge:
        """Return the same statistics as arrays."""
        zero = jnp.zeros_like(self.origin[0])
        rows = jnp.array([[zero] * index + list(row) for index, row in enumerate(self.rows)])
        return Ridge(jnp.stack(self.origin), rows[:, :-1], rows[:, -1])

    def update(self, feasible: FeasibleSet, feature: Array, outcome: Array) -> Self:
        """As `Ridge.update`."""
        mean = total(feature) / len(feature)
        centered = [entry - mean for entry in feature]
        surprise = outcome - mean * total(self.origin) - weighted_sum(centered, self.origin)
        basis = _entries(feasible.basis().T, mean)
        sums = _entries(feasible.basis().sum(axis=0), mean)
        sample = [
            weighted_sum(centered, axis) + mean * one for axis, one in zip(basis, sums, strict=True)
        ]
        sample, rows = [*sample, surprise], []
        for row in self.rows:
            turn = rotation(row[0], sample[0])
            rotated, left = zip(*map(turn, row, sample), strict=True)
            rows.append(rotated)
            sample = list(left[1:])
        return self.replace(rows=tuple(rows))

    def log_determinant(self) -> Array:
        """Return log det Σ."""
        return 2 * total([jnp.log(row[0]) for row in self.rows])

    def farthest_vertex(self, feasible: FeasibleSet) -> Array:
        """As `Ridge.farthest_vertex`."""
        like, vertices = self.origin[0], feasible.vertices()
        if len(vertices) > MOST_COMPONENTS:
            return self.stacked().farthest_vertex(feasible)
        tangents = _entries(feasible.basis().T[: feasible.dimension], like)

        def distance(vertex: Any) -> Array:
            gap = [entry - origin for entry, origin in zip(vertex, self.origin, strict=True)]
            offset = [weighted_sum(gap, tangent) for tangent in tangents]
            images = [
                sum(
                    (entry * part for entry, part in zip(row, offset[index:], strict=False)),
                    -row[-1],
                )
                for index, row in enumerate(self.rows)
            ]
            return weighted_sum(images, images)

        return reduce(jnp.maximum, map(distance, _entries(vertices, like)))


def _entries(array: Any, like: Array) -> Any:
    """Constants stay on the host, where taking them apart is free."""
    return array.astype(like.dtype)

"""The θ that the likelihood set predicts the next transition with. Any point of B is valid."""

import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import epsilon, small_product
from jaxteach.core.numerics.platform import on_gpu
from jaxteach.core.problem.feasible.interface import FeasibleSet

# The forecast leans towards the prior as if that had been seen this many times.
_PRIOR_COUNT = 4
# That prior is this share of the way from θ0 to the middle of B, so that it rules nothing out.
_INWARDS = 0.1


def forecast_from(
    feasible: FeasibleSet, theta0: Array, estimate: Array, axes: Array, count: Array
) -> Array:
    """Return a point well inside B that predicts much as `estimate` does, after `count` steps.

    `axes`, `[d, dimension]`, are those of the ellipsoid round the estimate.
    """
    normals, offsets = (jnp.asarray(part, theta0.dtype) for part in feasible.inequalities())
    prior = theta0 + _INWARDS * (jnp.asarray(feasible.base_point(), theta0.dtype) - theta0)
    way = _onto_faces(normals, offsets, estimate, axes) - prior
    rates = -small_product(normals, way) / (small_product(normals, prior) + offsets)
    return prior + way / jnp.max(rates, initial=1) * count / (count + _PRIOR_COUNT)


def _onto_faces(normals: Array, offsets: Array, point: Array, axes: Array) -> Array:
    """Mend the worst broken inequality and hold it, again and again, by the least move in Σ's norm.

    So it moves where nothing has been seen, and keeps what has. It may end just outside B.
    """
    if not axes.size:
        return point
    least = epsilon(point.dtype) * jnp.sum(small_product(normals, axes) ** 2, axis=1)

    def worst(point: Array, axes: Array) -> tuple[Array, Array]:
        """Return the axes' way to the farthest face that `point` is beyond, and how far that is."""
        ways, slack = small_product(normals, axes), small_product(normals, point) + offsets
        squares = jnp.sum(ways**2, axis=1)
        lengths = jnp.sqrt(jnp.where(squares > least, squares, jnp.inf))
        distances = jnp.maximum(-slack, 0) / lengths
        face = jnp.argmax(distances)
        return jnp.where(distances[face] > 0, ways[face] / lengths[face], 0), distances[face]

    def mend(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        point, axes, way, distance, passes = carry
        move = small_product(axes, way)
        point, axes = point + distance * move, axes - move[:, None] * way[None]
        return point, axes, *worst(point, axes), passes + 1

    def broken(carry: tuple[Array, ...]) -> Array:
        return (carry[3] > 0) & (carry[4] < axes.shape[1])

    first: tuple[Array, ...] = point, axes, *worst(point, axes), jnp.int32(0)
    if on_gpu():  # where each test of a loop would wait for the host
        return loops.repeat(axes.shape[1], mend, first)[0]
    return loops.until_still(broken, mend, first)[0]

"""The ellipsoid, the simplex and their intersection, from plain arrays."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.confidence.regions import Region, intersect
from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.numerics.arrays import as_floats, contract
from jaxteach.core.numerics.linalg import cholesky, solve_upper
from jaxteach.core.numerics.pytree import cast
from jaxteach.core.problem.feasible.simplex import Simplex
from jaxteach.core.problem.problem import Problem


def support_function(
    direction: ArrayLike, center: ArrayLike, precision: ArrayLike, radius: ArrayLike
) -> tuple[Array, Array]:
    """Maximise ⟨θ, direction⟩ over (θ − center)ᵀ precision (θ − center) ≤ radius².

    The arguments are as for `optimistic_minimum`. Works under `jit` and `vmap`.

    Returns:
        The maximum, ⟨center, g⟩ + radius·‖g‖ in the norm of precision⁻¹, and its θ, `[d]`.

    Example:
        >>> value, theta = jaxteach.support_function([3, 4], [0, 0], np.eye(2), 2)
        >>> print(f"{value:.1f} at {theta[0]:.1f}, {theta[1]:.1f}")
        10.0 at 1.2, 1.6
    """
    direction, center, precision, radius = _ellipsoid(
        "direction", direction, center, precision, radius
    )
    factor = cholesky(precision)
    whitened = solve_upper(factor, direction, transposed=True)
    length = jnp.linalg.norm(whitened)
    step = solve_upper(factor, whitened / jnp.where(length > 0, length, 1))
    return contract(center, direction) + radius * length, center + radius * step


def project_simplex(point: ArrayLike) -> Array:
    """Return the point of the simplex nearest `point`, `[d]`. Works under `jit` and `vmap`.

    Example:
        >>> print(jaxteach.project_simplex([1.0, 0.5, -1.0]))
        [0.75 0.25 0.  ]
    """
    (point,) = as_floats(point)
    if point.ndim != 1 or not point.size:
        raise ValueError(f"point needs the shape [d], not {point.shape}; use jax.vmap for a batch")
    return Simplex(len(point)).project(point)


def ellipsoid_region(
    problem: Problem, center: ArrayLike, precision: ArrayLike, radius: ArrayLike
) -> Region:
    """Return the θ of B with (θ − center)ᵀ precision (θ − center) ≤ radius², to plan over.

    It makes a `ConfidenceSet` of any estimator. The arguments are as for `optimistic_minimum`.

    Example:
        >>> region = jaxteach.ellipsoid_region(problem, [0.5, 0.5], 2 * np.eye(2), 0.4)
        >>> print(f"{region.minimum(jnp.array([0.0, 1.0])):.3f}")
        0.300
    """
    point = jnp.zeros(problem.num_components, int)  # it has B's size, and no say in the dtype
    _, center, precision, radius = _ellipsoid("θ", point, center, precision, radius)
    feasible = cast(jax.tree.map(jnp.asarray, problem.feasible), center.dtype)
    return intersect(feasible, Ridge.from_ellipsoid(feasible, center, precision), radius)


def optimistic_minimum(
    objective: ArrayLike, center: ArrayLike, precision: ArrayLike, radius: ArrayLike
) -> Array:
    """Minimise ⟨θ, objective⟩ over the simplex and (θ − center)ᵀ precision (θ − center) ≤ radius².

    Works under `jit` and `vmap`. A precision that is not positive definite gives NaN.

    Args:
        objective: `[d]`.
        center: `[d]`, anywhere.
        precision: `[d, d]`, symmetric and positive definite.
        radius: A scalar.

    Returns:
        The minimum, or `inf` where the ellipsoid misses the simplex.

    Example:
        >>> print(f"{jaxteach.optimistic_minimum([0, 1], [0.5, 0.5], 2 * np.eye(2), 0.4):.3f}")
        0.300
    """
    arrays = _ellipsoid("objective", objective, center, precision, radius)
    minimum: Array = _optimistic_minimum(*arrays)
    return minimum


@jax.jit
def _optimistic_minimum(objective: Array, center: Array, precision: Array, radius: Array) -> Array:
    simplex = Simplex(len(center))
    ridge = Ridge.from_ellipsoid(simplex, center, precision)
    region = intersect(simplex, ridge, radius)
    # Measured from the best vertex, rounding scales with the objective's span, not its size.
    lowest = jnp.min(objective)
    minimum = lowest + region.minimum(objective - lowest)
    minimum = jnp.where(region.empty | (radius < 0), jnp.inf, minimum)
    return jnp.where(jnp.isnan(radius + jnp.sum(ridge.target)), jnp.nan, minimum)


def _ellipsoid(name: str, *given: ArrayLike) -> list[Array]:
    arrays = as_floats(*given)
    shapes, size = [array.shape for array in arrays], arrays[0].size
    if size == 0 or shapes != [(size,), (size,), (size, size), ()]:
        raise ValueError(
            f"{name}, center, precision and radius need shapes [d], [d], [d, d] and [], "
            f"not {shapes}; use jax.vmap for a batch"
        )
    return arrays

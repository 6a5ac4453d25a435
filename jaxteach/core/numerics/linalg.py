"""The factorisations. The core calls LAPACK only through here.

On a CPU, jaxlib splits a batch of them over its thread pool and waits. When every thread of that
pool is already running a device's program, it waits for ever. So `vmap` takes them in turn there.
"""

from collections.abc import Callable
from functools import partial

import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import sequential_vmap
from jax.scipy.linalg import solve_triangular


def solve(matrix: Array, right: Array) -> Array:
    """Return matrix⁻¹·right."""
    return _in_turn(jnp.linalg.solve, matrix, right)


def solve_upper(factor: Array, right: Array, *, transposed: bool = False) -> Array:
    """Return factor⁻¹·right, or factor⁻ᵀ·right, for an upper triangular `factor`."""
    return _in_turn(partial(solve_triangular, trans=int(transposed)), factor, right)


def cholesky(matrix: Array) -> Array:
    """Return the upper triangular R with RᵀR = matrix; NaN unless that is positive definite."""
    return _in_turn(lambda square: jnp.linalg.cholesky(square, upper=True), matrix)


def triangle(rows: Array) -> Array:
    """Return an upper triangular R with RᵀR = rowsᵀ·rows."""
    return _in_turn(lambda tall: jnp.linalg.qr(tall, mode="r"), rows)


def _in_turn(function: Callable[..., Array], *arrays: Array) -> Array:
    result: Array = lax.platform_dependent(*arrays, cpu=sequential_vmap(function), default=function)
    return result

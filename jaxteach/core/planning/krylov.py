"""Iterative solution of a sparse policy's linear system."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import contract, epsilon, rounding
from jaxteach.core.numerics.pytree import PyTree, select

Linear = Callable[[Array], Array]

_FIRST_SWEEPS = 16
_MOST_ROUNDS = 16  # each doubles the sweeps, to about a million in all


def iterate(system: Linear, right: Array, guess: Array) -> Array:
    """Alternate BiCGSTAB, which is fast but can break down, with Jacobi sweeps, which cannot."""

    def residual(values: Array) -> Array:
        return right - system(values)

    def worst(values: Array) -> Array:
        return jnp.max(jnp.abs(residual(values)))

    def refine(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        values, _, rounds = carry
        sweeps = _FIRST_SWEEPS << rounds
        step = bicgstab(system, residual(values), sweeps)
        # A breakdown gives NaN, which XLA's maximum may skip.
        better = jnp.isfinite(step).all() & (worst(values + step) < worst(values))
        values = loops.repeat(
            sweeps, lambda v: v + residual(v), select(better, values + step, values)
        )
        return values, settled(residual(values), values), rounds + 1

    first = guess, jnp.bool_(False), jnp.int32(0)
    return loops.while_loop(lambda c: ~c[1] & (c[2] < _MOST_ROUNDS), refine, first)[0]


def settled(residual: Array, values: Array) -> Array:
    """Return whether rounding alone can explain the residual."""
    return jnp.max(jnp.abs(residual)) <= jnp.max(rounding(values))


class _Search(PyTree):
    point: Array
    residual: Array
    direction: Array
    steps: Array


def bicgstab(system: Linear, right: Array, cap: Array | int, share: float = 0) -> Array:
    """Van der Vorst's method, from 0. JAX's own cannot run inside a checked `shard_map`.

    It stops early once the residual is down to `share` of `right`.
    """
    enough: Array = max(share**2, epsilon(right.dtype) ** 1.2) * contract(right, right)

    def advance(last: _Search) -> _Search:
        rho, image = contract(right, last.residual), system(last.direction)
        alpha = rho / contract(right, image)
        half = last.residual - alpha * image
        pushed = system(half)
        length = contract(pushed, pushed)
        omega = contract(pushed, half) / jnp.where(length > 0, length, 1)
        residual = half - omega * pushed
        beta = contract(right, residual) / rho * alpha / omega
        point = last.point + alpha * last.direction + omega * half
        return _Search(
            point, residual, residual + beta * (last.direction - omega * image), last.steps + 1
        )

    def unfinished(last: _Search) -> Array:
        sound = jnp.isfinite(last.direction).all()
        return sound & (contract(last.residual, last.residual) > enough) & (last.steps < cap)

    first = _Search(jnp.zeros_like(right), right, right, jnp.zeros((), jnp.int32))
    point: Array = loops.while_loop(unfinished, advance, first).point
    return point

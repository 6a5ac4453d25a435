"""Exact minimisation over ellipsoid ∩ polytope, by following a piecewise-linear path.

θ(τ) = argmin over B of τ⟨θ, g⟩ + ½‖θ − θ̂‖²_Σ starts at the point of B nearest θ̂ and moves away
from θ̂ as τ grows. Where it meets the ellipsoid's surface, or stops, it minimises ⟨θ, g⟩.
It is linear on each face of B, and a change of face is one principal pivot.

Arrays have a row for each of B's m inequalities, and any batch on their trailing axes.
"""

import jax
import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import contract, epsilon, spread
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.problem.feasible.interface import FeasibleSet

PIVOTS_PER_INEQUALITY = 6


class Face(PyTree):
    """A point on a face of B, with the optimality conditions solved for that face.

    Attributes:
        active: `[m, ...]`, the inequalities that hold with equality.
        level: `[m, ...]`, the multiplier of each active inequality and the slack of each other.
        tableau: `[m, m, ...]`, how the levels answer a push on each inequality.
        last: `[m, ...]`, marks the latest pivot, which rounding must not undo at once.
        shadow: The same tableau in the Euclidean norm, if B is degenerate. A zero on its diagonal
            shows an inequality that depends on the active ones, however ill-conditioned Σ is.
    """

    active: Array
    level: Array
    tableau: Array
    last: Array
    shadow: Array | None

    @property
    def slack(self) -> Array:
        """Each inequality's slack, `[m, ...]`."""
        return jnp.where(self.active, 0, self.level)


_Slide = tuple[Face, Array, Array, Array]


def nearest_face(
    start: Array, end: Array, gram: Array, feasible: FeasibleSet
) -> tuple[Face, Array]:
    """Project a point onto B in the Σ norm, by sliding it there from B's interior.

    Args:
        start: The slack of an interior point, `[m]`.
        end: The slack of the point to project, `[m]`.
        gram: The inner products, in the Σ⁻¹ norm on B's plane, of the inequalities' normals.
        feasible: B.

    Returns:
        The projection, and whether it was found within the cap on pivots.
    """

    def slide(carry: _Slide) -> _Slide:
        face, rate, left, pivots = carry
        rate = _pinned(face, rate, feasible)
        gap, blocking = _next_breakpoint(face, rate)
        step = jnp.minimum(gap, left)
        blocking = blocking & (gap < left)
        face, rate = _pivot(face.replace(level=face.level + step * rate), rate, blocking)
        return face, rate, left - step, pivots + 1

    cap = PIVOTS_PER_INEQUALITY * len(start)
    nothing = jnp.zeros(len(start), bool)
    normals = jnp.asarray(feasible.inequalities()[0], start.dtype)
    shadow = contract(normals, normals, (1, 1)) if feasible.degenerate else None
    first = (
        Face(nothing, start, gram, nothing, shadow),
        end - start,
        jnp.ones((), start.dtype),
        jnp.int32(0),
    )
    face, _, left, _ = loops.while_loop(lambda c: (c[2] > 0) & (c[3] < cap), slide, first)
    return face, left <= 0


class _Walk(PyTree):
    face: Face
    rate: Array  # d level / dτ
    time: Array  # τ
    budget: Array  # the squared distance still to go to the ellipsoid's surface
    moving: Array
    pivots: Array


def descend(
    start: Face, budget: Array, prices: Array, needed: Array, feasible: FeasibleSet
) -> tuple[Array, Array]:
    """Minimise ⟨prices, slack(θ)⟩ for a batch of prices, `[m, n]`, not negative.

    Args:
        start: The point of B nearest θ̂, from `nearest_face`.
        budget: The squared radius less that point's squared distance from θ̂.
        prices: The objectives, as `FeasibleSet.prices` gives them.
        needed: `[n]`; the other objectives are skipped.
        feasible: B.

    Returns:
        The slack at each minimum, `[m, n]`, and which of them were found within the cap on pivots.
    """
    size, count = prices.shape
    largest = jnp.max(prices, axis=0)
    prices = prices / jnp.where(largest > 0, largest, 1)[None]

    def advance(walk: _Walk) -> _Walk:
        face, time = walk.face, walk.time
        rate = _pinned(face, walk.rate, feasible)
        # On a face the objective falls at `speed`, and squared distance grows as speed·τ².
        speed = jnp.maximum(-jnp.sum(jnp.where(face.active, 0, prices * rate), axis=0), 0)
        room = walk.budget / jnp.where(speed > 0, speed, 1)
        to_surface = jnp.where(room > 0, room / (jnp.sqrt(time**2 + room) + time), 0)
        to_surface = jnp.where(speed > 0, to_surface, jnp.inf)
        gap, blocking = _next_breakpoint(face, rate)
        step = jnp.minimum(gap, to_surface)
        step = jnp.where(walk.moving & jnp.isfinite(step), step, 0)
        moving = walk.moving & (gap < to_surface)
        face = face.replace(level=face.level + step[None] * rate)
        face, rate = _pivot(face, rate, blocking & moving[None])
        moving &= jnp.any((prices > 0) & ~face.active, axis=0)
        budget = jnp.maximum(walk.budget - speed * step * (2 * time + step), 0)
        return _Walk(face, rate, time + step, budget, moving, walk.pivots + 1)

    def repeat(array: Array) -> Array:
        return jnp.broadcast_to(array[..., None], (*array.shape, count))

    face = jax.tree.map(repeat, start.replace(last=start.last & False))
    push = jnp.sum(face.tableau * jnp.where(face.active, 0, prices)[None], axis=1)
    rate = jnp.where(face.active, prices, 0) - push
    first = _Walk(face, rate, jnp.zeros_like(largest), repeat(budget), needed, jnp.int32(0))
    cap = PIVOTS_PER_INEQUALITY * size
    walk = loops.until_still(lambda w: jnp.any(w.moving) & (w.pivots < cap), advance, first, size)
    return walk.face.slack, ~walk.moving


def _pinned(face: Face, rate: Array, feasible: FeasibleSet) -> Array:
    """The rate of a slack that cannot change on this face is rounding error, and must not pivot."""
    fixed = jnp.sum(face.active, axis=0, keepdims=True) >= feasible.dimension
    if face.shadow is not None:
        fixed |= jnp.moveaxis(jnp.diagonal(face.shadow), -1, 0) < epsilon(rate.dtype) ** 0.6
    return jnp.where(fixed & ~face.active, 0, rate)


def _next_breakpoint(face: Face, rate: Array) -> tuple[Array, Array]:
    """Return how far τ can grow before a level reaches zero, and a mask of that one level."""
    falling = (rate < 0) & ~face.last
    gaps = jnp.where(falling, face.level / jnp.where(falling, -rate, 1), jnp.inf)
    gap = jnp.min(gaps, axis=0)
    rows = spread(jnp.arange(len(gaps)), gaps)
    first = jnp.min(jnp.where(gaps == gap[None], rows, len(gaps)), axis=0, keepdims=True)
    return jnp.maximum(gap, 0), rows == first


def _pivot(face: Face, rate: Array, chosen: Array) -> tuple[Face, Array]:
    """Swap slack and multiplier of the `chosen` inequality. With none chosen, change nothing."""
    tableau, new_rate = _exchange(face.tableau, rate, face.active, chosen)
    shadow = None if face.shadow is None else _exchange(face.shadow, rate, face.active, chosen)[0]
    level = jnp.where(chosen, 0, jnp.maximum(face.level, 0))
    return Face(face.active ^ chosen, level, tableau, chosen, shadow), new_rate


def _exchange(tableau: Array, rate: Array, active: Array, chosen: Array) -> tuple[Array, Array]:
    in_row, in_column = chosen[:, None], chosen[None]
    row = jnp.sum(jnp.where(in_row, tableau, 0), axis=0)
    # The tableau is symmetric within the active rows and within the others, and skew between.
    was_active = jnp.any(chosen & active, axis=0, keepdims=True)
    column = jnp.where(active == was_active, row, -row)
    pivot = jnp.sum(jnp.where(chosen, row, 0), axis=0, keepdims=True)
    inverse = 1 / jnp.where(pivot != 0, pivot, 1)
    new_row = jnp.where(chosen, inverse, -row * inverse)
    new_rate = -jnp.sum(jnp.where(chosen, rate, 0), axis=0, keepdims=True) * inverse
    # The pivoted entries are written out: as part of the rank-one update they lose three digits.
    others = jnp.where(in_column, 0, tableau) + column[:, None] * new_row[None]
    return jnp.where(in_row, new_row[None], others), jnp.where(
        chosen, new_rate, rate + column * new_rate
    )

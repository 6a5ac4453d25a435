"""The set C ∩ B that a plan is optimistic over, prepared once for many linear minima."""

from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.numerics.arrays import contract, rounding, spread, weighted_sum
from jaxteach.core.numerics.loops import when
from jaxteach.core.numerics.platform import on_gpu
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.problem.feasible.interface import FeasibleSet
from jaxteach.core.problem.feasible.path import Face, descend, nearest_face

Inner = Literal["exact", "projection"]

# On a CPU objectives walk in blocks, whose tableaux stay in cache and which end early.
BLOCK = 128


class Region(PyTree):
    """The θ of B that one plan may hope for. A `ConfidenceSet` returns a subclass of it.

    Attributes:
        nearest: The best estimate of θ in B, `[d]`. It stands in for a set that misses B.
        empty: Whether the set misses B.
        whole: Whether it contains B.

    Example:
        >>> class Point(jaxteach.Region):
        ...     def minimum(self, objectives):
        ...         return jnp.tensordot(self.nearest, objectives, 1)
        >>> float(Point(jnp.array([0.5, 0.5]), False, False).minimum(jnp.array([2.0, 4.0])))
        3.0
    """

    nearest: Array
    empty: Array
    whole: Array

    def minimum(self, objectives: Array) -> Array:
        """Return the least ⟨θ, g⟩ over the region, for each g in `objectives`, `[d, ...]`."""
        raise NotImplementedError


class Segment(Region):
    """The region when B has one dimension or none: all between two `ends`, `[2, d]`."""

    ends: Array

    def minimum(self, objectives: Array) -> Array:
        return jnp.minimum(
            weighted_sum(self.ends[0], objectives), weighted_sum(self.ends[1], objectives)
        )


class Intersection(Region):
    """The region in any dimension, minimised along the path of `feasible.path`."""

    feasible: FeasibleSet
    inside: Array  # [n]: the vertices of B that C contains
    face: Face  # where `nearest` lies
    budget: Array  # r² less the squared distance of `nearest`
    found: Array  # whether the search for `nearest` ended within its cap
    center: Array  # [m]: the slack at the centre of C's slice through B's plane
    room: Array  # that slice's squared radius
    axes: Array  # [m, dimension]: how slack changes along its axes, for a radius of 1

    def minimum(self, objectives: Array) -> Array:
        flat = objectives.reshape(len(objectives), -1)
        lowest = when(~self.whole, lambda: self._in_blocks(flat), self.feasible.minimum(flat))
        return lowest.reshape(objectives.shape[1:])

    def walk(self, objectives: Array) -> tuple[Array, Array]:
        """Return the `minimum` of `objectives`, `[d, n]`, and a θ that attains it, `[d, n]`."""
        prices = self.feasible.prices(objectives)
        corners = self.feasible.slack(jnp.asarray(self.feasible.vertices(), prices.dtype))
        optimal = self.inside[:, None] & (contract(corners, prices) <= 0)
        at_corner = jnp.any(optimal, axis=0) | self.whole
        needed = ~at_corner & self.found
        slack, ended = descend(self.face, self.budget, prices, needed, self.feasible)
        # Past the cap on pivots, the bound is still optimistic.
        excess = jnp.where(ended & self.found, jnp.sum(prices * slack, axis=0), self._least(prices))
        slack = jnp.where(at_corner[None], corners[jnp.argmax(optimal, axis=0)].T, slack)
        lowest = self.feasible.minimum(objectives) + jnp.where(at_corner, 0, excess)
        return lowest, jax.vmap(self.feasible.point, 1, 1)(slack)

    def lower_bound(self, objectives: Array) -> Array:
        """Return a bound on the `minimum` of `objectives`, `[d, n]`, that takes no walk."""
        return self.feasible.minimum(objectives) + self._least(self.feasible.prices(objectives))

    def _least(self, prices: Array) -> Array:
        """Bound ⟨prices, slack⟩ by B alone, by C alone, and by the ball about `nearest`.

        That ball holds C ∩ B, since every point of B makes an obtuse angle with θ̂ at `nearest`.
        """
        along = contract(self.axes, prices, (0, 0))
        reach = jnp.sqrt(weighted_sum(along, along))
        in_set = weighted_sum(self.center, prices) - jnp.sqrt(self.room) * reach
        in_ball = weighted_sum(self.face.slack, prices) - jnp.sqrt(self.budget) * reach
        # Where the set misses B, `nearest` stands in for it, and the ball is that point.
        least = jnp.where(self.empty, in_ball, jnp.maximum(in_set, in_ball))
        return jnp.maximum(jnp.where(self.found, least, in_set), 0)

    def _in_blocks(self, objectives: Array) -> Array:
        size, count = objectives.shape
        if count <= BLOCK or on_gpu():
            return self.walk(objectives)[0]
        blocks = jnp.pad(objectives, ((0, 0), (0, -count % BLOCK))).reshape(size, -1, BLOCK)
        lowest: Array = lax.map(lambda block: self.walk(block)[0], blocks.swapaxes(0, 1))
        return lowest.reshape(-1)[:count]


class Widened(Region):
    """All of B where `widened` holds, and else `region`, which is None if that is nowhere."""

    region: Region | None
    feasible: FeasibleSet
    widened: Array

    @classmethod
    def of(cls, region: Region, feasible: FeasibleSet, widened: Array) -> Region:
        """Fill in the flags."""
        flags = region.empty & ~widened, region.whole | widened
        return cls(region.nearest, *flags, region, feasible, widened)

    def minimum(self, objectives: Array) -> Array:
        least = self.feasible.minimum(objectives)
        if (region := self.region) is None:
            return least
        return when(~self.widened, lambda: region.minimum(objectives), least)


class Projected(Region):
    """The ellipsoid's own minimiser, projected onto B. Its value can exceed the true minimum."""

    feasible: FeasibleSet
    center: Array  # θ̂
    root: Array  # L, with L·Lᵀ = Σ⁻¹
    radius: Array

    def minimum(self, objectives: Array) -> Array:
        whitened = contract(self.root, objectives, (0, 0))
        length = jnp.linalg.norm(whitened, axis=0, keepdims=True)
        offset = self.radius * contract(self.root, whitened / jnp.where(length > 0, length, 1))
        theta = self.feasible.project(spread(self.center, objectives) - offset)
        theta = jnp.where(self.empty, spread(self.nearest, objectives), theta)
        return jnp.sum(theta * objectives, axis=0)


def intersect(feasible: FeasibleSet, ridge: Ridge, radius: Array, inner: Inner = "exact") -> Region:
    """Return {θ ∈ B : ‖θ − θ̂‖_Σ ≤ radius}, ready for the chosen `inner` minimum."""
    region = (_segment if feasible.dimension <= 1 else _intersection)(feasible, ridge, radius)
    if inner == "exact":
        return region
    center, root = ridge.axes(feasible, len(ridge.origin))
    return Projected(region.nearest, region.empty, region.whole, feasible, center, root, radius)


def contains_vertices(feasible: FeasibleSet, ridge: Ridge, radius: Array) -> Array:
    """Return which vertices of B lie within `radius` of θ̂."""
    vertices = jnp.asarray(feasible.vertices(), radius.dtype)
    return within(ridge.squared_distance(feasible, vertices), radius)


def within(squared_distance: Array, radius: Array) -> Array:
    """Return whether a point lies within `radius`, up to rounding."""
    return squared_distance <= radius**2 + rounding(radius**2)


def _segment(feasible: FeasibleSet, ridge: Ridge, radius: Array) -> Region:
    vertices = jnp.asarray(feasible.vertices(), radius.dtype)
    inside = contains_vertices(feasible, ridge, radius)
    if feasible.dimension == 0:
        return Segment(vertices[0], ~inside[0], inside[0], jnp.tile(vertices, (2, 1)))
    tangent = jnp.asarray(feasible.basis(), radius.dtype)[:, 0]
    corners = contract(vertices - ridge.origin[None], tangent)
    room = radius**2 - jnp.sum(ridge.target[1:] ** 2)
    middle = ridge.target[0] / ridge.factor[0, 0]
    reach = jnp.sqrt(jnp.maximum(room, 0)) / ridge.factor[0, 0]
    nearest = jnp.clip(middle, jnp.min(corners), jnp.max(corners))
    empty = (room < 0) | (jnp.abs(nearest - middle) > reach)
    ends = jnp.where(empty, nearest, jnp.clip(corners, middle - reach, middle + reach))
    points = ridge.origin[None] + ends[:, None] * tangent[None]
    points = jnp.where(inside[:, None], vertices, points)
    return Segment(ridge.origin + nearest * tangent, empty & ~inside.any(), inside.all(), points)


def _intersection(feasible: FeasibleSet, ridge: Ridge, radius: Array) -> Region:
    dimension = feasible.dimension
    center, root = ridge.axes(feasible, dimension)
    normals = contract(jnp.asarray(feasible.inequalities()[0], radius.dtype), root)
    base, center = feasible.slack(
        jnp.stack([jnp.asarray(feasible.base_point(), root.dtype), center])
    )
    face, found = nearest_face(base, center, contract(normals, normals, (1, 1)), feasible)
    nearest = feasible.point(face.slack)
    room = radius**2 - jnp.sum(ridge.target[dimension:] ** 2)
    # With no active inequality the centre is its own projection, at distance exactly 0.
    distance = ridge.squared_distance(feasible, nearest[None])[0]
    budget = jnp.where(face.active.any(), radius**2 - distance, room)
    inside = contains_vertices(feasible, ridge, radius)
    empty = jnp.where(found, budget < 0, room < 0) & ~inside.any()
    return Intersection(
        nearest=nearest,
        empty=empty,
        whole=inside.all(),
        feasible=feasible,
        inside=inside,
        face=face,
        budget=jnp.maximum(budget, 0),
        found=found,
        center=center,
        room=jnp.maximum(room, 0),
        axes=normals,
    )

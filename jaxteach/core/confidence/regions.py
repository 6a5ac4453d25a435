"""The set C ∩ B that a plan is optimistic over, prepared once for many linear minima."""

from typing import Literal

import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.numerics.arrays import contract, rounding, spread, weighted_sum
from jaxteach.core.numerics.loops import when
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.problem.feasible.interface import FeasibleSet
from jaxteach.core.problem.feasible.path import Face, descend, nearest_face

Inner = Literal["exact", "projection"]

# Objectives walk in blocks, whose tableaux stay in cache and which stop as soon as they are done.
_BLOCK = 256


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
    semiaxes: Array  # [m, dimension]: how slack changes along that slice's axes

    def minimum(self, objectives: Array) -> Array:
        flat = objectives.reshape(len(objectives), -1)
        lowest = self.feasible.minimum(flat)
        excess = when(~self.whole, lambda: self._excess(flat), jnp.zeros_like(lowest))
        return (lowest + excess).reshape(objectives.shape[1:])

    def _excess(self, objectives: Array) -> Array:
        size, count = objectives.shape
        if count <= _BLOCK:
            return self._excess_of_block(objectives)
        blocks = jnp.pad(objectives, ((0, 0), (0, -count % _BLOCK))).reshape(size, -1, _BLOCK)
        excess: Array = lax.map(self._excess_of_block, blocks.swapaxes(0, 1))
        return excess.reshape(-1)[:count]

    def _excess_of_block(self, objectives: Array) -> Array:
        prices = self.feasible.prices(objectives)
        corners = self.feasible.slack(jnp.asarray(self.feasible.vertices(), prices.dtype))
        at_corner = jnp.any(self.inside[:, None] & (contract(corners, prices) <= 0), axis=0)
        needed = ~at_corner & self.found
        walked, ended = descend(self.face, self.budget, prices, needed, self.feasible)
        # Past the cap on pivots, the ellipsoid's own minimum is still optimistic.
        reach = jnp.linalg.norm(contract(self.semiaxes, prices, (0, 0)), axis=0)
        bound = jnp.maximum(weighted_sum(self.center, prices) - reach, 0)
        return jnp.where(at_corner, 0, jnp.where(ended & self.found, walked, bound))


class Widened(Region):
    """All of B where `widened` holds, and else `region`."""

    region: Region
    feasible: FeasibleSet
    widened: Array

    @classmethod
    def of(cls, region: Region, feasible: FeasibleSet, widened: Array) -> Region:
        """Fill in the flags."""
        flags = region.empty & ~widened, region.whole | widened
        return cls(region.nearest, *flags, region, feasible, widened)

    def minimum(self, objectives: Array) -> Array:
        least = self.feasible.minimum(objectives)
        return when(~self.widened, lambda: self.region.minimum(objectives), least)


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
    return ridge.squared_distance(feasible, vertices) <= radius**2 + rounding(radius**2)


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
    semiaxes = jnp.sqrt(jnp.maximum(room, 0)) * normals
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
        semiaxes=semiaxes,
    )

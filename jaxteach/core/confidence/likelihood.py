"""An ellipsoid round the θ that explain the transitions nearly as well as a running forecast did.

Let 1 + u(θ) be a transition's chance under θ over that under the forecast. By Ville's inequality,
the true θ has Σ log(1 + u) ≥ log δ at all times, with probability 1 − δ. Since u is affine in θ,
the bound log(1 + u) ≤ u − cu² turns that into weighted ridge regression:

    λ‖θ − θ0‖² + Σ (cu² − u) ≤ log(1/δ) + λδ0².

Each step needs θ̂ and Σ⁻¹, so those are kept, in Potter's square-root form. All vectors are in the
coordinates of B's plane, about θ0.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import block_diag

from jaxteach.core.confidence.protocol import ConfidenceSet, Values
from jaxteach.core.confidence.regions import Inner, Region, intersect
from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.numerics import linalg
from jaxteach.core.numerics.arrays import contract, epsilon, rounding
from jaxteach.core.numerics.pytree import PyTree, select, static
from jaxteach.core.problem.feasible.interface import FeasibleSet
from jaxteach.core.problem.problem import Problem, Transition

# The forecast leans towards the prior as if that had been seen this many times.
_PRIOR_COUNT = 4
# That prior is this share of the way from θ0 to the middle of B, so that it rules nothing out.
_INWARDS = 0.1
# Below this bound on u, `curvature` would lose its digits, and gain little.
_LEAST_BOUND = 0.05
# Of the Σ that is planned on, in ulps of its trace.
_LEAST_EIGENVALUE = 100


class Fit(PyTree):
    """The set {center + root·z : ‖z‖² ≤ room}, after `count` transitions that depend on θ."""

    theta0: Array
    center: Array
    root: Array
    room: Array
    log_determinant: Array
    count: Array


class LikelihoodEllipsoid(ConfidenceSet):
    """The set of `OptimisticTeacher(confidence="likelihood")`, with its options filled in."""

    lam: Array
    delta: Array | float = 0.1
    radius_scale: Array | float = 1.0
    inner: Inner = static(default="exact")

    def init(self, problem: Problem, theta0: Array, delta0: Array) -> Fit:
        size, zero = problem.feasible.dimension, jnp.zeros((), theta0.dtype)
        root = jnp.eye(size, dtype=theta0.dtype) / jnp.sqrt(self.lam)
        room = self.lam * delta0**2 - jnp.log(self.delta)
        return Fit(theta0, jnp.zeros(size, theta0.dtype), root, room, zero, zero)

    def update(
        self, problem: Problem, statistics: Fit, transition: Transition, values: Values
    ) -> Fit:
        fit, feasible = statistics, problem.feasible
        step = transition.state, transition.action, transition.next_state
        forecast = _forecast(feasible, fit)
        chance = problem.chance(*step, forecast)
        # u(θ) = ⟨ratios, θ − forecast⟩. What no θ allows tells nothing.
        ratios = problem.discount * problem.features.towards(*step)
        ratios /= jnp.where(chance > 0, chance, jnp.inf)
        slope, at_forecast = _times(_tangent(feasible, fit).T, ratios), jnp.sum(ratios * forecast)
        at_center = jnp.sum(ratios * (fit.theta0 - forecast)) + jnp.sum(slope * fit.center)
        whitened = _times(fit.root.T, slope)
        spread = jnp.sum(whitened**2)

        # The bound need only hold for the θ that the set has kept so far.
        in_feasible = -feasible.minimum(-ratios) - at_forecast
        in_set = at_center + jnp.sqrt(spread * jnp.maximum(fit.room, 0))
        weight = curvature(jnp.maximum(jnp.minimum(in_feasible, in_set), _LEAST_BOUND))
        growth, gain = 1 + weight * spread, _times(fit.root, whitened)
        updated = fit.replace(
            center=fit.center + gain * (0.5 - weight * at_center) / growth,
            root=fit.root - gain[:, None] * whitened[None] * weight / (growth + jnp.sqrt(growth)),
            room=fit.room + (at_center - weight * at_center**2 + spread / 4) / growth,
            log_determinant=fit.log_determinant + jnp.log1p(weight * spread),
            count=fit.count + jnp.where(in_feasible > rounding(at_forecast), 1, 0),
        )
        # Once rounding would swamp one more transition, the set stands as it is, and stays valid.
        return select(rounding(fit.count) < 1, updated, fit)

    def region(self, problem: Problem, statistics: Fit, steps: Array) -> Region:
        return intersect(problem.feasible, *self._ellipsoid(problem, statistics), self.inner)

    def information(self, statistics: Fit) -> Array:
        return statistics.log_determinant

    def inspect(self, problem: Problem, statistics: Fit, steps: Array) -> dict[str, Array]:
        ridge, radius = self._ellipsoid(problem, statistics)
        return {
            "estimate": ridge.estimate(problem.feasible),
            "precision": ridge.precision(problem.feasible),
            "radius": radius,
        }

    def _ellipsoid(self, problem: Problem, fit: Fit) -> tuple[Ridge, Array]:
        """Return an ellipsoid that holds the set's part of B, and is not too thin to plan on."""
        identity, room = jnp.eye(len(fit.center), dtype=fit.room.dtype), jnp.maximum(fit.room, 0)
        inverse = linalg.solve(fit.root, identity)
        # Add a multiple of ‖θ − θ̂‖² to one side, and its greatest value to the other.
        multiple = _LEAST_EIGENVALUE * epsilon(room.dtype) * jnp.sum(inverse**2)
        vertices = jnp.asarray(problem.feasible.vertices(), room.dtype)
        offsets = vertices - _estimate(problem.feasible, fit)[None]
        farthest = jnp.minimum(jnp.max(jnp.sum(offsets**2, axis=1)), room * jnp.sum(fit.root**2))
        factor = linalg.triangle(jnp.vstack([inverse, jnp.sqrt(multiple) * identity]))
        factor *= jnp.sign(jnp.diag(factor))[:, None]
        across = jnp.eye(len(fit.theta0) - len(factor), dtype=room.dtype) * jnp.sqrt(self.lam)
        target = jnp.pad(contract(factor, fit.center), (0, len(across)))
        ridge = Ridge(fit.theta0, block_diag(factor, across), target)
        return ridge, self.radius_scale * jnp.sqrt(room + multiple * farthest)


def penalty(delta0: Array) -> Array:
    """Return the default λ, for which the prior takes a fifth of a nat."""
    return jnp.clip(0.2 / delta0**2, 1e-12, 1e12)


def curvature(most: Array) -> Array:
    """Return the greatest c with log(1 + u) ≤ u − cu² for all u up to `most`."""
    return (most - jnp.log1p(most)) / most**2


def _forecast(feasible: FeasibleSet, fit: Fit) -> Array:
    """Return θ̂, drawn towards the prior until it is well inside B."""
    middle = jnp.asarray(feasible.base_point(), fit.theta0.dtype)
    prior = fit.theta0 + _INWARDS * (middle - fit.theta0)
    way = _estimate(feasible, fit) - prior
    normals, offsets = (jnp.asarray(part, way.dtype) for part in feasible.inequalities())
    overshoot = jnp.max(-_times(normals, way) / (_times(normals, prior) + offsets), initial=1)
    return prior + way / overshoot * fit.count / (fit.count + _PRIOR_COUNT)


def _estimate(feasible: FeasibleSet, fit: Fit) -> Array:
    return fit.theta0 + _times(_tangent(feasible, fit), fit.center)


def _tangent(feasible: FeasibleSet, fit: Fit) -> Array:
    return jnp.asarray(feasible.basis(), fit.theta0.dtype)[:, : feasible.dimension]


def _times(matrix: Any, vector: Array) -> Array:
    """Products this small are faster fused than as a batch of matrix multiplications."""
    return jnp.sum(matrix * vector[None], axis=1)

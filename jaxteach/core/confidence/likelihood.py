"""An ellipsoid round the θ that explain the transitions nearly as well as a running forecast did.

Let 1 + u(θ) be a transition's chance under θ over that under the forecast. By Ville's inequality,
the true θ has Σ log(1 + u) ≥ log δ at all times, with probability 1 − δ. Since u is affine in θ,
the bound log(1 + u) ≤ u − cu² turns that into weighted ridge regression:

    λ‖θ − θ0‖² + Σ (cu² − u) ≤ log(1/δ) + λδ0².

Each step needs θ̂ and Σ⁻¹, so those are kept, in Potter's square-root form, in the coordinates of
B's plane and about θ0.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import block_diag

from jaxteach.core.confidence.forecast import forecast_from
from jaxteach.core.confidence.protocol import ConfidenceSet, Values
from jaxteach.core.confidence.regions import Inner, Region, intersect
from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.numerics import linalg
from jaxteach.core.numerics.arrays import contract, epsilon, rounding, small_product
from jaxteach.core.numerics.pytree import PyTree, select, static
from jaxteach.core.numerics.twofold import Twofold
from jaxteach.core.problem.feasible.interface import FeasibleSet
from jaxteach.core.problem.problem import Problem, Transition

# Below this bound on u, `curvature` would lose its digits, and gain little.
_LEAST_BOUND = 0.05
# Of the Σ that is planned on, in ulps of its trace.
_LEAST_EIGENVALUE = 100


class Statistics(PyTree):
    """The set {center + root·z : ‖z‖² ≤ room}, after `count` transitions that depend on θ.

    Late updates are smaller than an ulp of those three, so they have twice the digits.
    """

    theta0: Array
    center: Twofold
    root: Twofold
    room: Twofold
    log_determinant: Array
    count: Array

    def ellipsoid(self, feasible: FeasibleSet) -> tuple[Array, Array]:
        """Return θ̂, `[d]`, and the axes, `[d, dimension]`, in θ's own coordinates."""
        tangent = feasible.tangent(self.theta0.dtype)
        center, root = self.center.rounded, self.root.rounded
        return self.theta0 + small_product(tangent, center), small_product(tangent, root)


class LikelihoodEllipsoid(ConfidenceSet):
    """The set of `OptimisticTeacher(confidence="likelihood")`, with its options filled in.

    By default λ = 0.2/δ0², so that the prior takes a fifth of a nat.
    """

    lam: Array | float | None = None
    delta: Array | float = 0.1
    radius_scale: Array | float = 1.0
    inner: Inner = static(default="exact")

    def init(self, problem: Problem, theta0: Array, delta0: Array) -> Statistics:
        dtype, size = theta0.dtype, problem.feasible.dimension
        tiny = float(np.finfo(dtype).tiny)
        delta0 = jnp.minimum(delta0, jnp.sqrt(_farthest(problem.feasible, theta0)))
        lam = jnp.minimum(0.2 / delta0**2, tiny**-0.5) if self.lam is None else self.lam
        room = lam * delta0**2 - jnp.log(jnp.maximum(self.delta, tiny))
        parts = jnp.zeros(size, dtype), jnp.eye(size, dtype=dtype) / jnp.sqrt(lam), room
        center, root, kept = (Twofold(part, jnp.zeros_like(part)) for part in parts)
        return Statistics(theta0, center, root, kept, jnp.zeros((), dtype), jnp.zeros((), dtype))

    def update(
        self, problem: Problem, statistics: Statistics, transition: Transition, values: Values
    ) -> Statistics:
        fit, feasible, root = statistics, problem.feasible, statistics.root.rounded
        step = transition.state, transition.action, transition.next_state
        estimate, axes = fit.ellipsoid(feasible)
        forecast = forecast_from(feasible, fit.theta0, estimate, axes, fit.count)
        chance = problem.chance(*step, forecast)
        # u(θ) = ⟨ratios, θ − forecast⟩. What no θ allows tells nothing.
        ratios = problem.discount * problem.features.towards(*step)
        ratios /= jnp.where(chance > 0, chance, jnp.inf)
        at_center, whitened = jnp.sum(ratios * (estimate - forecast)), small_product(axes.T, ratios)
        spread, at_forecast = jnp.sum(whitened**2), jnp.sum(ratios * forecast)

        # The bound need only hold for the θ that the set has kept so far.
        in_feasible = -feasible.minimum(-ratios) - at_forecast
        in_set = at_center + jnp.sqrt(spread * jnp.maximum(fit.room.rounded, 0))
        weight = curvature(jnp.maximum(jnp.minimum(in_feasible, in_set), _LEAST_BOUND))
        growth, gain = 1 + weight * spread, small_product(root, whitened)
        shrinkage = gain[:, None] * whitened[None] * weight / (growth + jnp.sqrt(growth))
        updated = fit.replace(
            center=fit.center.add(gain * (0.5 - weight * at_center) / growth),
            root=fit.root.add(-shrinkage),
            room=fit.room.add((at_center - weight * at_center**2 + spread / 4) / growth),
            log_determinant=fit.log_determinant + jnp.log1p(weight * spread),
            count=fit.count + jnp.where(in_feasible > rounding(at_forecast), 1, 0),
        )
        # Before the rounding of all its terms adds up to a nat, the set stops as it is.
        return select(rounding(fit.count) < 1, updated, fit)

    def region(self, problem: Problem, statistics: Statistics, steps: Array) -> Region:
        return intersect(problem.feasible, *self._widened(problem, statistics), self.inner)

    def information(self, statistics: Statistics) -> Array:
        return statistics.log_determinant

    def inspect(self, problem: Problem, statistics: Statistics, steps: Array) -> dict[str, Array]:
        ridge, radius = self._widened(problem, statistics)
        return {
            "estimate": ridge.estimate(problem.feasible),
            "precision": ridge.precision(problem.feasible),
            "radius": radius,
        }

    def _widened(self, problem: Problem, fit: Statistics) -> tuple[Ridge, Array]:
        """Return an ellipsoid that holds the set's part of B, and is not too thin to plan on."""
        root, room = fit.root.rounded, jnp.maximum(fit.room.rounded, 0)
        identity = jnp.eye(len(root), dtype=root.dtype)
        inverse = linalg.solve_upper(linalg.triangle(root.T), identity, transposed=True)
        trace, inverse_trace = jnp.sum(inverse**2), jnp.sum(root**2)
        # The shortest axis is known only to an ulp of the longest.
        room += rounding(room) * jnp.sqrt(trace * inverse_trace)
        # Add a multiple of ‖θ − θ̂‖² to one side, and its greatest value to the other.
        multiple = _LEAST_EIGENVALUE * epsilon(root.dtype) * trace
        farthest = _farthest(problem.feasible, fit.ellipsoid(problem.feasible)[0])
        room += multiple * jnp.minimum(farthest, room * inverse_trace)
        factor = linalg.triangle(jnp.vstack([inverse, jnp.sqrt(multiple) * identity]))
        factor *= jnp.sign(jnp.diag(factor))[:, None]
        across = jnp.eye(len(fit.theta0) - len(root), dtype=root.dtype)  # any size would do
        target = jnp.pad(contract(factor, fit.center.rounded), (0, len(across)))
        ridge = Ridge(fit.theta0, block_diag(factor, across), target)
        return ridge, self.radius_scale * jnp.sqrt(room)


def curvature(most: Array) -> Array:
    """Return the greatest c with log(1 + u) ≤ u − cu² for all u up to `most`."""
    return (most - jnp.log1p(most)) / most**2


def _farthest(feasible: FeasibleSet, point: Array) -> Array:
    """Return the greatest squared distance from `point` to B."""
    offsets = jnp.asarray(feasible.vertices(), point.dtype) - point[None]
    return jnp.max(jnp.sum(offsets**2, axis=1))

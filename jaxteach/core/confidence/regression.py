"""Σ and μ, for use outside a teacher."""

import math
from functools import partial
from numbers import Real
from typing import Self

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.confidence.regions import Region, intersect
from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import as_floats, contract, epsilon
from jaxteach.core.numerics.pytree import PyTree, cast
from jaxteach.core.numerics.twofold import Twofold
from jaxteach.core.problem.feasible.interface import FeasibleSet
from jaxteach.core.problem.feasible.simplex import Simplex
from jaxteach.core.problem.problem import Problem

_MOST_DRIFT = 1e-4  # of θ̂, by the rounding of one update


class RidgeRegression(PyTree):
    """Σ = λI + Σwφφᵀ and μ = λθ0 + Σwφy, in a form that holds up in float32.

    It is a pytree, and works under `jit`, `vmap` and `scan`.

    Example:
        >>> regression = jaxteach.RidgeRegression.start([0.5, 0.5], lam=1.0)
        >>> regression = regression.update([1.0, 0.0], 1.0)
        >>> print(regression.estimate.round(2), jnp.diag(regression.precision).round(2))
        [0.75 0.5 ] [2. 1.]
    """

    feasible: FeasibleSet
    ridge: Ridge
    rest: Array  # what rounding has dropped from the ridge's factor and target, [d, d + 1]

    @classmethod
    def start(cls, theta0: ArrayLike, lam: ArrayLike, *, problem: Problem | None = None) -> Self:
        """Return Σ = λI and μ = λθ0, for `theta0`, `[d]`, in the B of `problem` or the simplex."""
        theta0, lam = as_floats(theta0, lam)
        feasible = Simplex(theta0.size) if problem is None else problem.feasible
        chex.assert_shape([theta0, lam], [feasible.vertices().shape[1:], ()])
        feasible = cast(jax.tree.map(jnp.asarray, feasible), theta0.dtype)
        rest = jnp.zeros((theta0.size, theta0.size + 1), theta0.dtype)
        return cls(feasible, Ridge.start(theta0, lam), rest)

    def update(self, feature: ArrayLike, outcome: ArrayLike, weight: ArrayLike = 1) -> Self:
        """Add wφφᵀ to Σ and wφy to μ, in O(d²).

        Args:
            feature: φ, `[d]`.
            outcome: y, a scalar.
            weight: w ≥ 0, such as the inverse of y's variance. At 0 nothing changes.
        """
        if isinstance(weight, Real) and not 0 <= weight < math.inf:
            raise ValueError(f"weight must be finite and at least 0, not {weight}")
        origin = self.ridge.origin
        feature, outcome, weight = (
            jnp.asarray(given, origin.dtype) for given in (feature, outcome, weight)
        )
        chex.assert_shape([feature, outcome, weight], [origin.shape, (), ()])
        # Where a weight masks a sample, that may be anything, even NaN.
        feature, outcome = (
            jnp.where(weight == 0, 0, part) * jnp.sqrt(jnp.where(weight == 0, 1, weight))
            for part in (feature, outcome)
        )
        # Rounding can pass for a difference between equal features, which noise in y then fits.
        size = jnp.max(jnp.abs(feature))
        drift = epsilon(origin.dtype) * size * jnp.maximum(size, jnp.abs(outcome))
        matters = drift > _MOST_DRIFT * jnp.min(jnp.diag(self.ridge.factor)) ** 2
        plain = self.ridge.update(self.feasible, feature, outcome), self.rest
        ridge, rest = loops.when(matters, partial(self._precisely, feature, outcome), plain)
        return self.replace(ridge=ridge, rest=rest)

    def region(self, radius: ArrayLike) -> Region:
        """Return the θ of B within `radius` of θ̂ in the Σ norm, as a `ConfidenceSet` must."""
        return intersect(self.feasible, self.ridge, jnp.asarray(radius, self.ridge.origin.dtype))

    @property
    def estimate(self) -> Array:
        """θ̂ = Σ⁻¹μ, `[d]`, which need not lie in B."""
        return self.ridge.estimate(self.feasible)

    @property
    def precision(self) -> Array:
        """Σ, `[d, d]`."""
        return self.ridge.precision(self.feasible)

    @property
    def moment(self) -> Array:
        """μ, `[d]`."""
        return contract(self.precision, self.estimate)

    @property
    def log_determinant(self) -> Array:
        """The logarithm of det Σ."""
        return self.ridge.log_determinant()

    def _precisely(self, feature: Array, outcome: Array) -> tuple[Ridge, Array]:
        """Update with twice the dtype's digits, which takes several times as long."""
        origin = self.ridge.origin
        # The sample is φ in B's basis, and then y − ⟨φ, θ0⟩.
        table = jnp.column_stack([jnp.asarray(self.feasible.basis(), origin.dtype), -origin])
        zeros = jnp.zeros_like(table[0])

        def add(sample: Twofold, term: tuple[Array, Array]) -> tuple[Twofold, None]:
            return sample.plus(term[0], Twofold(term[1], zeros)), None

        sample, _ = loops.scan(add, Twofold(zeros.at[-1].set(outcome), zeros), (feature, table))
        rows = Twofold(jnp.column_stack([self.ridge.factor, self.ridge.target]), self.rest)
        _, rows = loops.scan(_rotate, sample, (jnp.arange(len(origin)), rows))
        ridge = self.ridge.replace(factor=rows.rounded[:, :-1], target=rows.rounded[:, -1])
        return ridge, rows.rest


def _rotate(sample: Twofold, indexed: tuple[Array, Twofold]) -> tuple[Twofold, Twofold]:
    """As `ridge.rotation`. A rounded angle is harmless, if each column gets the very same one."""
    index, row = indexed
    diagonal, below = row.rounded[index], sample.rounded[index]
    length = jnp.hypot(diagonal, below)
    sine = below / length
    versine = sine * below / (length + diagonal)
    rotated = row.plus(sine, sample).plus(-versine, row)
    left = sample.plus(-versine, sample).plus(-sine, row)
    left = left.plus(-left.rounded[index] / length, rotated)
    later = jnp.arange(len(row.rest), dtype=index.dtype) > index
    return Twofold(*(jnp.where(later, part, 0) for part in left)), rotated

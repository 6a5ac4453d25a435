"""Σ and μ, for use outside a teacher."""

from typing import Self

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.numerics.arrays import as_floats, contract
from jaxteach.core.numerics.pytree import PyTree, cast
from jaxteach.core.problem.feasible.interface import FeasibleSet
from jaxteach.core.problem.feasible.simplex import Simplex
from jaxteach.core.problem.problem import Problem


class RidgeRegression(PyTree):
    """Σ = λI + Σφφᵀ and μ = λθ0 + Σφy, in a form that holds up in float32.

    It is a pytree, and works under `jit`, `vmap` and `scan`.

    Example:
        >>> regression = jaxteach.RidgeRegression.start([0.5, 0.5], lam=1.0)
        >>> regression = regression.update([1.0, 0.0], 1.0)
        >>> print(regression.estimate.round(2), jnp.diag(regression.precision).round(2))
        [0.75 0.5 ] [2. 1.]
    """

    feasible: FeasibleSet
    ridge: Ridge

    @classmethod
    def start(cls, theta0: ArrayLike, lam: ArrayLike, *, problem: Problem | None = None) -> Self:
        """Return Σ = λI and μ = λθ0, for `theta0`, `[d]`, in the B of `problem` or the simplex."""
        theta0, lam = as_floats(theta0, lam)
        feasible = Simplex(theta0.size) if problem is None else problem.feasible
        chex.assert_shape([theta0, lam], [feasible.vertices().shape[1:], ()])
        return cls(
            cast(jax.tree.map(jnp.asarray, feasible), theta0.dtype), Ridge.start(theta0, lam)
        )

    def update(self, feature: ArrayLike, outcome: ArrayLike) -> Self:
        """Add φφᵀ to Σ and φy to μ, in O(d²), for `feature` φ, `[d]`, and a scalar `outcome` y."""
        origin = self.ridge.origin
        feature, outcome = jnp.asarray(feature, origin.dtype), jnp.asarray(outcome, origin.dtype)
        chex.assert_shape([feature, outcome], [origin.shape, ()])
        return self.replace(ridge=self.ridge.update(self.feasible, feature, outcome))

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

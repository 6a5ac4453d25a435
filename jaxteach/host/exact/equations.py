"""The linear equations for a policy's cost, in float64, with a bound on their solution's error."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from jaxteach.host.checks.values import Floats, Mask
from jaxteach.host.exact.kernel import EPSILON

_KRYLOV_STEPS = 300
_FACTORISE_BELOW = 500


class Equations:
    """V = cost + discount·P·V where `live`, and 0 elsewhere. A step is a whole stay in a state."""

    def __init__(self, chain: Any, discount: float, live: Mask) -> None:
        diagonal = sparse.diags_array if sparse.issparse(chain) else np.diag
        moves = discount * (chain - diagonal(chain.diagonal()))
        # The chance of leaving is summed from its parts, since 1 − P(stay) cancels when small.
        self._live, self._leaving = live, (1 - discount + moves.sum(axis=1))[live]
        with np.errstate(all="ignore"):
            onward = moves[live][:, live] / self._leaving[:, None]
        self._system = diagonal(np.ones(len(self._leaving))) - (
            onward.tocsr() if sparse.issparse(onward) else onward
        )

    @np.errstate(all="ignore")
    def solve(self, cost: Floats, guess: Floats) -> Floats:
        """Return V; NaN if the system is singular."""
        values, live = np.zeros(len(cost)), self._live
        try:
            values[live] = _solve(self._system, cost[live] / self._leaving, guess[live])
        except (np.linalg.LinAlgError, RuntimeError):
            values[live] = np.nan
        # Costs are not negative, so a value well below 0 betrays a numerically singular system.
        sound = np.isfinite(values).all() and values.min() >= -1e-6 * values.max()
        return np.maximum(values, 0) if sound else np.full(len(cost), np.nan)

    @np.errstate(all="ignore")
    def error(self, cost: Floats, values: Floats, overlooked: Floats | float = 0) -> Floats:
        """Bound the error of `values`, by what the residual and any `overlooked` gain add up to."""
        missed, found = np.zeros(len(cost)), values[self._live]
        residual = np.abs(cost[self._live] / self._leaving - self._system @ found)
        missed[self._live] = (residual + 2 * EPSILON * found) * self._leaving
        return self.solve(missed + overlooked, np.zeros(len(cost)))


def _solve(system: Any, cost: Floats, values: Floats) -> Any:
    """BiCGSTAB first: it is quick where a chain mixes, which is where a factorisation fills in."""
    if not sparse.issparse(system) or not len(cost):
        return np.linalg.solve(system, cost) if len(cost) else cost
    for _ in range(6 if len(cost) >= _FACTORISE_BELOW else 0):
        residual, sizes = cost - system @ values, np.abs(values)
        if np.abs(residual).max() <= 64 * EPSILON * sizes.max():
            # The rounding of large values must not drown the small ones' residuals.
            floor = 1e-9 * np.min(cost, where=cost > 0, initial=np.inf)
            residual[np.abs(residual) <= 1e-11 * (sizes + floor)] = 0
        if (size := np.abs(residual).max()) == 0:
            return values
        step, stalled = linalg.bicgstab(system, residual / size, rtol=1e-8, maxiter=_KRYLOV_STEPS)
        if stalled > 0 or not np.isfinite(step).all():
            break
        values = values + size * step
    factors = linalg.splu(system.tocsc())
    values = factors.solve(cost)
    return values + factors.solve(cost - system @ values)

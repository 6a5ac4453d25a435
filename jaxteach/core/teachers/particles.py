"""A prior over B as weighted points, from θ0 and δ0. It is drawn once, with NumPy."""

from typing import Any

import numpy as np

from jaxteach.core.problem.feasible.interface import FeasibleSet

# Particles move this far towards the mean, so that none rules out what another component allows.
_INWARDS = 0.01
# At most this much of the mean is spread over all corners, so that δ0 counts even at a corner.
_DOUBT = 0.1
# In case θ0 and δ0 are wrong, one particle in eight comes from all of B. They share this weight.
_HEDGE = 0.01


def draw_particles(
    feasible: FeasibleSet, theta0: Any, delta0: float | None, count: int
) -> tuple[Any, Any]:
    """Return `[count, d]` points of B and their weights, with mean near θ0 and most within δ0.

    They mix B's corners by Dirichlet(κw) weights, where w gives θ0, and κ is the corners' mean
    squared distance from θ0 over δ0². On the simplex, w = θ0 and κ = (1 − ‖θ0‖²)/δ0².
    """
    corners = np.asarray(feasible.vertices(), float)
    theta0 = np.asarray(feasible.base_point() if theta0 is None else theta0, float)
    offsets = corners - theta0
    reach = np.linalg.norm(offsets, axis=1).max()
    delta0 = reach if delta0 is None else min(delta0, reach)
    if delta0 <= 1e-9 * reach:
        return theta0[None], np.ones(1)
    doubt = _DOUBT * (delta0 / reach) ** 2
    shares = (1 - doubt) * _most_even_shares(offsets / reach) + doubt / len(corners)
    concentration = shares @ np.sum(offsets**2, axis=1) / delta0**2
    random, hedges = np.random.default_rng(0), count // 8 if delta0 < 0.9 * reach else 0
    near = (1 - _INWARDS) * random.dirichlet(concentration * shares, count - hedges)
    far = (1 - _INWARDS) * random.dirichlet(np.full(len(corners), 1 / len(corners)), hedges)
    weights = np.repeat([(1 - _HEDGE) / len(near), _HEDGE / max(hedges, 1)], [len(near), hedges])
    return (np.vstack([near, far]) + _INWARDS * shares) @ corners, weights / weights.sum()


def _most_even_shares(offsets: Any) -> Any:
    """Return the weights of greatest entropy under which `offsets` average 0, by damped Newton."""
    logits = np.zeros(len(offsets))
    for _ in range(200):
        shares = np.exp(logits - logits.max())
        shares /= shares.sum()
        centered = offsets - shares @ offsets
        curvature = centered.T @ (shares[:, None] * centered) + 1e-9 * np.eye(offsets.shape[1])
        step = offsets @ np.linalg.solve(curvature, shares @ offsets)
        logits -= step / max(np.ptp(step), 1)
    return shares

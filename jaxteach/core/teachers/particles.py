"""A prior over B as weighted points, from θ0 and δ0. It is drawn with NumPy unless traced."""

from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer

from jaxteach.core.numerics import linalg, loops
from jaxteach.core.numerics.arrays import ULPS, epsilon
from jaxteach.core.problem.feasible.interface import FeasibleSet

# Particles move this far towards the mean, so that none rules out what another component allows.
_INWARDS = 0.01
# At most this much of the mean is spread over all corners, so that δ0 counts even at a corner.
_DOUBT = 0.1
# In case θ0 and δ0 are wrong, one particle in eight comes from all of B. They share this weight.
_HEDGE = 0.01
_STEPS = 199


@jax.default_matmul_precision("highest")  # type: ignore[untyped-decorator]
def draw_particles(feasible: FeasibleSet, theta0: Any, delta0: Any, count: int) -> tuple[Any, Any]:
    """Return `[count, d]` points of B and their weights, with mean near θ0 and most within δ0.

    They mix B's corners by Dirichlet(κw) weights, where w gives θ0, and κ is the corners' mean
    squared distance from θ0 over δ0². On the simplex, w = θ0 and κ = (1 − ‖θ0‖²)/δ0².
    """
    traced = any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves((feasible, theta0, delta0)))
    xp: Any = jnp if traced else np
    corners = xp.asarray(feasible.vertices(), float)
    theta0 = xp.asarray(feasible.base_point() if theta0 is None else theta0, float)
    offsets = corners - theta0[None]
    reach = xp.linalg.norm(offsets, axis=1).max()
    delta0 = reach if delta0 is None else xp.minimum(xp.asarray(delta0, float), reach)
    known = delta0 <= 1e-9 * reach
    if feasible.dimension == 0 or (not traced and known):
        return theta0[None], xp.ones(1)
    delta0 = xp.where(known, reach, delta0)
    doubt = _DOUBT * (delta0 / reach) ** 2
    shares = (1 - doubt) * most_even_shares(xp, offsets / reach) + doubt / len(corners)
    concentration = shares @ xp.sum(offsets**2, axis=1) / delta0**2
    near, far = concentration * shares, xp.full(len(corners), 1 / len(corners))
    hedges = xp.where(delta0 < 0.9 * reach, count // 8, 0.0)
    is_near = xp.arange(count, dtype=float) < count - hedges
    if traced:
        rows = jnp.where(is_near[:, None], near[None], far[None])
        mixes = jax.random.dirichlet(loops.varying(jax.random.key(0)), loops.varying(rows))
    else:
        draw = np.random.default_rng(0).dirichlet
        mixes = xp.vstack([draw(near, count - int(hedges)), draw(far, int(hedges))])
    points = ((1 - _INWARDS) * mixes + _INWARDS * shares[None]) @ corners
    weights = xp.where(is_near, (1 - _HEDGE) / (count - hedges), _HEDGE / xp.maximum(hedges, 1))
    return xp.where(known, theta0[None], points), weights / weights.sum()


def most_even_shares(xp: Any, offsets: Any) -> Any:
    """Return the weights of greatest entropy under which `offsets` average 0, by damped Newton."""
    ridge = max(1e-9, ULPS * epsilon(offsets.dtype)) * xp.eye(offsets.shape[1])
    solve: Any = np.linalg.solve if xp is np else linalg.solve

    def softmax(logits: Any) -> Any:
        shares = xp.exp(logits - logits.max())
        return shares / shares.sum()

    def improve(logits: Any, _: int = 0) -> Any:
        shares = softmax(logits)
        centered = offsets - (shares @ offsets)[None]
        step = offsets @ solve(centered.T @ (shares[:, None] * centered) + ridge, shares @ offsets)
        return logits - step / xp.maximum(xp.ptp(step), 1)

    first = xp.zeros(len(offsets))
    return softmax(
        reduce(improve, range(_STEPS), first) if xp is np else loops.repeat(_STEPS, improve, first)
    )

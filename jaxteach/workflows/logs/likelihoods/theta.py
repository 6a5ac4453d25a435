"""The likelihood of θ when the features are known, and its maximum over B."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from jax.typing import ArrayLike

from jaxteach.core.numerics.arrays import contract
from jaxteach.core.problem.problem import Problem, one_theta

_MOST_STEPS = 500
# In nats a row.
_GAP = 1e-7


def log_likelihood(
    problem: Problem,
    theta: ArrayLike,
    states: ArrayLike,
    actions: ArrayLike,
    next_states: ArrayLike,
) -> Array:
    """Return the log-probability of some transitions, epiphanies included.

    It works under `jit` and `vmap`, and is differentiable in θ and the features.

    Args:
        problem: Gives φ and γ.
        theta: `[d]`.
        states: `[n]` integers.
        actions: `[n]`.
        next_states: `[n]`.

    Example:
        >>> def score(theta):
        ...     return jaxteach.log_likelihood(problem, theta, [0, 1], [0, 0], [1, 1])
        >>> print(jax.grad(score)(jnp.array([0.5, 0.5])).round(3))
        [2. 2.]
    """
    problem = jax.tree.map(jnp.asarray, problem)
    rows = (jnp.asarray(part, jnp.int32) for part in (states, actions, next_states))
    chance = jax.vmap(problem.chance, (0, 0, 0, None))
    return jnp.sum(jnp.log(chance(*rows, one_theta(jnp.asarray(theta, problem.dtype)))))


def most_likely(shared: tuple[Array, Array, Array], counts: Array) -> tuple[Array, Array]:
    """Maximise Σ counts·log(features·θ + offsets) over B, by L-BFGS.

    `shared` is the features, `[C, d]`, the offsets, `[C]`, and B's vertices. Returns θ, and whether
    it is certified: the likelihood is concave, so the best vertex of its tangent bounds the gap.
    """
    features, offsets, vertices = shared
    shares = counts / jnp.maximum(jnp.sum(counts), 1)

    def loss(theta: Array) -> Array:
        chances = jnp.where(counts > 0, contract(features, theta) + offsets, 1)
        return -contract(shares, jnp.log(chances))

    def point(roots: Array) -> Array:
        # Unlike a softmax, squares reach B's faces, and do not flatten out on the way.
        return contract(roots**2 / jnp.sum(roots**2), vertices)

    def gap(roots: Array) -> Array:
        theta = point(roots)
        return jnp.max(contract(theta[None] - vertices, jax.grad(loss)(theta)))

    def objective(roots: Array) -> Array:
        return loss(point(roots))

    def descend(carry: tuple[Array, Any, Array]) -> tuple[Array, Any, Array]:
        roots, state, steps = carry
        value, slope = jax.value_and_grad(objective)(roots)
        updates, state = optimiser.update(
            slope, state, roots, value=value, grad=slope, value_fn=objective
        )
        return roots + updates, state, steps + 1

    search = optax.scale_by_backtracking_linesearch(
        40, decrease_factor=0.5, increase_factor=jnp.inf
    )
    optimiser, first = optax.lbfgs(linesearch=search), jnp.ones(len(vertices), features.dtype)
    roots, _, _ = lax.while_loop(
        lambda carry: (gap(carry[0]) > _GAP) & (carry[2] < _MOST_STEPS),
        descend,
        (first, optimiser.init(first), jnp.int32(0)),
    )
    return point(roots), gap(roots) <= 100 * _GAP

"""Backward induction, for a fixed number of decisions."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics import loops
from jaxteach.core.planning.bellman import Solution, backup, greedy
from jaxteach.core.problem.problem import Learner, Problem


def backward_induction(problem: Problem, learner: Learner, horizon: int) -> tuple[Solution, Array]:
    """Solve for one known learner over `horizon` decisions, with nothing to pay after the last.

    Returns the solution for the first decision, and the policy for every one, `[horizon, S]`.
    Works under `jit` and `vmap`.

    Example:
        >>> solution, policy = jaxteach.backward_induction(problem, learner, 2)
        >>> print(solution.values.round(2), policy.shape)
        [2.   1.26 0.  ] (2, 3)
    """
    if horizon < 1:
        raise ValueError(f"horizon must be at least 1, not {horizon}")
    result: tuple[Solution, Array] = _backward_induction(problem, learner, horizon)
    return result


@partial(jax.jit, static_argnums=2)
def _backward_induction(problem: Problem, learner: Learner, horizon: int) -> tuple[Solution, Array]:
    kernel = learner.kernel

    def earlier(q: Array, _: None) -> tuple[Array, Array]:
        q = backup(problem, kernel, jnp.min(q, axis=1), problem.allowed)
        return q, greedy(q, problem.allowed)

    q, schedule = loops.scan(earlier, jnp.zeros_like(problem.cost), length=horizon, reverse=True)
    values = jnp.min(q, axis=1)
    return Solution(
        values, q, schedule[0], jnp.isfinite(values).all(), jnp.int32(horizon)
    ), schedule

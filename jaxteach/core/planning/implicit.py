"""Derivatives of optimal values, taken at the solution and not through the search for it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxteach.core.planning.bellman import Solution, backup
from jaxteach.core.planning.evaluation import evaluate_policy
from jaxteach.core.problem.problem import Learner, Problem


def differentiable(solver: Callable[..., Solution]) -> Callable[..., Solution]:
    """Give a solver the derivative of its policy's cost, which is V*'s by the envelope theorem."""
    wrapped = jax.custom_jvp(solver)

    @wrapped.defjvp
    def _(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> Any:
        solution = wrapped(*primals)

        def restate(problem: Problem, learner: Learner) -> Solution:
            values = evaluate_policy(problem, learner, solution.policy).values
            finite = jnp.where(jnp.isfinite(values), values, 0)
            q = backup(problem, learner.kernel, finite, jnp.isfinite(solution.q))
            return solution.replace(values=values, q=q)

        return solution, jax.jvp(restate, primals[:2], tangents[:2])[1]

    return wrapped

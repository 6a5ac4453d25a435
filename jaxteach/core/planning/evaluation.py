"""The exact cost of a fixed policy."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.planning.accuracy import keeping_discount, least_cost, survives_discount
from jaxteach.core.planning.equations import Equations
from jaxteach.core.planning.reachability import must_arrive
from jaxteach.core.problem.problem import Learner, Problem


class Evaluation(PyTree):
    """The cost of a policy, as `evaluate_policy` returns it.

    Attributes:
        values: `[S]`; `inf` where the policy may never reach the goal.
        converged: Whether `values` are within `policy_iteration`'s tolerance. Else do not use them.

    Example:
        >>> cost = jaxteach.evaluate_policy(problem, learner, jnp.full((3, 2), 0.5))
        >>> print(f"{cost.values[0]:.1f}", cost.converged)
        4.0 True
    """

    values: Array
    converged: Array


def evaluate_policy(problem: Problem, learner: Learner, policy: Array) -> Evaluation:
    """Return the expected cost of a stationary policy, with no horizon.

    Works under `jit` and `vmap`, and is differentiable in the policy as `policy_iteration` is in
    the rest. It returns an `Evaluation`.

    Args:
        problem: The costs, goal and discount.
        learner: One learner.
        policy: An instruction for each state, `[S]` integers, or their probabilities, `[S, A]`.
            One that is not allowed costs `inf`.

    Example:
        >>> print(jaxteach.evaluate_policy(problem, learner, jnp.full((3, 2), 0.5)).values.round(2))
        [4. 2. 0.]
    """
    policy = jnp.asarray(policy)
    integers = jnp.issubdtype(policy.dtype, jnp.integer)
    if policy.shape != problem.cost.shape and not (integers and policy.shape == problem.goal.shape):
        raise ValueError(
            f"policy must be {problem.num_states} integers or probabilities of shape "
            f"{problem.cost.shape}, not {policy.dtype} of shape {policy.shape}"
        )
    evaluation: Evaluation = _evaluate_policy(keeping_discount(problem), learner, policy)
    return evaluation


@jax.jit
def _evaluate_policy(problem: Problem, learner: Learner, policy: Array) -> Evaluation:
    if policy.ndim == 1:
        weights = jax.nn.one_hot(policy, problem.num_actions, dtype=problem.dtype)
    else:
        weights = policy = policy.astype(problem.dtype)
    chain = learner.kernel.follow(policy)
    legal = jnp.any(weights > 0, axis=1) & jnp.all(problem.allowed | (weights == 0), axis=1)
    finite = must_arrive(problem, chain, avoiding=~legal & ~problem.goal)
    cost = jnp.sum(weights * problem.cost, axis=1)
    equations = Equations.of(chain, cost, problem.discount, finite & ~problem.goal)
    fixed, least = lax.stop_gradient((equations, least_cost(problem)))
    costs = fixed.solve(jnp.zeros_like(fixed.cost), least, careful=jnp.bool_(True))
    # Derivatives are then one more solve, however many this one took.
    tangent_solve = partial(fixed.tangent_solve, costs.eliminated)
    found = jnp.maximum(costs.values, 0)
    values = lax.custom_root(equations.residual, found, lambda _, found: found, tangent_solve)
    converged = costs.sound & survives_discount(problem, found)
    return Evaluation(jnp.where(finite, jnp.where(problem.goal, 0, values), jnp.inf), converged)

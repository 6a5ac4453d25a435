"""The exact cost of a fixed policy."""

from functools import partial
from typing import Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics import linalg, loops
from jaxteach.core.numerics.arrays import gather
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.planning.krylov import Linear, iterate, settled
from jaxteach.core.planning.reachability import must_arrive
from jaxteach.core.problem.features import Features, SparseFeatures
from jaxteach.core.problem.problem import Learner, Problem


class Evaluation(PyTree):
    """The cost of a policy.

    Attributes:
        values: `[S]`; `inf` where the policy may never reach the goal.
        converged: False if the linear solver stopped short. Do not use `values` then.
    """

    values: Array
    converged: Array

    @classmethod
    def of(cls, values: Array, live: Array, solved: Array) -> Self:
        """Wrap a linear solver's answer. A value well below 0 betrays a singular system."""
        sound = jnp.all(jnp.isfinite(values) & (values >= -1e-3 * jnp.max(jnp.abs(values))))
        return cls(jnp.where(live & ~(values < 0), values, 0), solved & sound)


def evaluate_policy(problem: Problem, learner: Learner, policy: Array) -> Evaluation:
    """Return the expected cost of a stationary policy, with no horizon.

    Works under `jit` and `vmap`, and is differentiable in the policy as `policy_iteration` is in
    the rest. The result has `values`, `[S]`, and `converged`.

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
    evaluation: Evaluation = _evaluate_policy(problem, learner, policy)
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
    result = accumulate(chain, cost, problem.discount, finite & ~problem.goal, jnp.zeros_like(cost))
    return result.replace(values=jnp.where(finite, result.values, jnp.inf))


def accumulate(
    chain: Features, cost: Array, discount: Array, live: Array, guess: Array
) -> Evaluation:
    """Solve V = cost + discount·P·V on the `live` states, with V = 0 on the others.

    The chain must leave the live states sooner or later, or the discount be below 1.
    """
    sparse = isinstance(chain, SparseFeatures)
    successors = getattr(chain, "successors", jnp.arange(len(cost), dtype=jnp.int32)[None, None])[
        :, 0
    ]
    moves, cost = _without_self_loops(chain, successors, cost, discount, live)

    def system(values: Array) -> Array:
        return values - jnp.sum(moves * gather(values, successors), axis=1)

    def solve(apply: Linear, right: Array, transposed: bool = False) -> Array:
        if sparse:
            return iterate(apply, right, jnp.where(live, guess, 0))
        matrix = jnp.eye(len(right), dtype=right.dtype) - (moves.T if transposed else moves)
        return linalg.solve(matrix, right)

    # Derivatives are then one more solve, however many iterations this one took.
    values = lax.custom_linear_solve(
        system, loops.varying(cost), solve, partial(solve, transposed=True)
    )
    # Fused otherwise than in the solver's own test, this residual may round a little differently.
    solved = settled(cost - system(values), 2 * values) if sparse else jnp.bool_(True)
    return Evaluation.of(values, live, solved)


def _without_self_loops(
    chain: Features, successors: Array, cost: Array, discount: Array, live: Array
) -> tuple[Array, Array]:
    """Return the weights, `[S, K]`, and the cost of a whole stay in each live state.

    The chance of leaving is summed from its parts, since 1 − P(stay) cancels when it is small.
    """
    elsewhere = successors != jnp.arange(len(cost), dtype=successors.dtype)[:, None]
    moves = discount * jnp.where(elsewhere & live[:, None], chain.components[0, :, 0], 0)
    leaving = jnp.where(live, 1 - discount + jnp.sum(moves, axis=1), 1)
    return moves / leaving[:, None], jnp.where(live, cost, 0) / leaving

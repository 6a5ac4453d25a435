"""Policy iteration: the exact solver."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import epsilon
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.planning.bellman import (
    Solution,
    backup,
    best_actions,
    greedy,
    price_free_actions,
)
from jaxteach.core.planning.evaluation import accumulate
from jaxteach.core.planning.implicit import differentiable
from jaxteach.core.planning.reachability import make_proper, sure_states
from jaxteach.core.problem.problem import Learner, Problem


class _Search(PyTree):
    policy: Array
    values: Array
    q: Array
    exact: Array  # whether `values` belong to the real problem, not the easier one
    warming: Array  # whether the next evaluation is on the easier one
    sound: Array
    done: Array
    iterations: Array


def policy_iteration(
    problem: Problem, learner: Learner, *, max_iterations: int | None = None
) -> Solution:
    """Solve for one known learner, with no horizon, to the precision of the problem's dtype.

    With γ = 1 only policies that reach the goal count, so a free loop is never the answer.
    Works under `jit` and `vmap`. `values` and `q` are differentiable in θ, the features, the costs
    and γ, at the price of two linear solves; only directions that keep rows summing to 1 count.

    Args:
        problem: The costs, goal and discount.
        learner: One learner.
        max_iterations: A cap on policy evaluations; by default 100 + 2S.

    Example:
        >>> def value(cost):
        ...     return jaxteach.policy_iteration(problem.replace(cost=cost), learner).values[0]
        >>> print(jax.grad(value)(problem.cost)[0].round(2))  # the visits to each pair
        [1.35 0.  ]
    """
    cap = 100 + 2 * problem.num_states if max_iterations is None else max_iterations
    solution: Solution = _policy_iteration(problem, learner, cap)
    return solution


@jax.jit
@differentiable
def _policy_iteration(problem: Problem, learner: Learner, cap: Array) -> Solution:
    kernel = learner.kernel
    sure, safe, proper = sure_states(problem, kernel)
    live = sure & ~problem.goal
    states = jnp.arange(problem.num_states)

    # A policy can be proper and still take 1e100 steps, which no solver can evaluate. So with
    # γ = 1 the search warms up on an easier problem: slightly discounted, and with no free loop.
    nearly_one = 1 - epsilon(problem.dtype) ** 0.6
    easier_cost = price_free_actions(problem).cost

    def improve(search: _Search) -> _Search:
        stage = problem.replace(
            cost=jnp.where(search.warming, easier_cost, problem.cost),
            discount=jnp.where(search.warming, nearly_one, problem.discount),
        )
        chain, cost = kernel.follow(search.policy), stage.cost[states, search.policy]
        result = accumulate(chain, cost, stage.discount, live, search.values)
        q = backup(stage, kernel, result.values, safe)
        policy = jnp.where(
            best_actions(q, problem.allowed)[states, search.policy],
            search.policy,
            greedy(q, problem.allowed),
        )
        policy = make_proper(problem, kernel, policy, search.policy)
        # Values only fall in exact arithmetic. When they rise as much, switches are only noise.
        fall = search.values - result.values
        comparable = (search.iterations > 0) & (search.exact != search.warming)
        noise = comparable & (jnp.max(fall) <= jnp.max(-fall))
        settled = noise | jnp.all(policy == search.policy)
        return _Search(
            policy=jnp.where(settled, search.policy, policy),
            values=result.values,
            q=q,
            exact=~search.warming,
            warming=search.warming & ~settled,
            sound=result.converged,
            done=~search.warming & (settled | ~result.converged),
            iterations=search.iterations + 1,
        )

    undiscounted = problem.discount >= 1
    cheapest = greedy(jnp.where(problem.allowed, problem.cost, jnp.inf), problem.allowed)
    no = jnp.bool_(False)
    first = _Search(
        policy=jnp.where(undiscounted & sure, proper, cheapest),
        values=jnp.zeros(problem.num_states, problem.dtype),
        q=jnp.zeros_like(problem.cost),
        exact=no,
        warming=undiscounted,
        sound=no,
        done=no,
        iterations=jnp.int32(0),
    )
    last = loops.while_loop(lambda s: ~s.done & (s.iterations < cap), improve, first)
    values = jnp.where(sure, last.values, jnp.inf)
    return Solution(values, last.q, last.policy, last.done & last.sound, last.iterations)

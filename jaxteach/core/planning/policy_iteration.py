"""Policy iteration: the exact solver."""

from enum import IntEnum

import jax
import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import epsilon, rounding
from jaxteach.core.numerics.pytree import PyTree, select
from jaxteach.core.planning.accuracy import (
    allowed_error,
    keeping_discount,
    least_cost,
    may_gain,
    survives_discount,
)
from jaxteach.core.planning.bellman import (
    DetailedSolution,
    Solution,
    backup,
    best_actions,
    greedy,
    price_free_actions,
)
from jaxteach.core.planning.equations import Costs, Equations, rises, successors_of
from jaxteach.core.planning.implicit import differentiable
from jaxteach.core.planning.reachability import make_proper, sure_states
from jaxteach.core.problem.features import Features
from jaxteach.core.problem.problem import Learner, Problem


class _Stage(IntEnum):
    # A policy can be proper and still take 1e100 steps, which no solver can evaluate. So with γ = 1
    # the search warms up on an easier problem: slightly discounted, and with no free loop.
    WARMING = 0
    PLAIN = 1
    CAREFUL = 2  # where rounding may have hidden a better instruction, or an error
    DONE = 3


class _Search(PyTree):
    stage: Array
    policy: Array  # the next to evaluate
    comparable: Array  # whether `costs` are from this stage
    costs: Costs
    best: DetailedSolution


def policy_iteration(
    problem: Problem, learner: Learner, *, max_iterations: int | None = None
) -> Solution:
    """Solve for one known learner, with no horizon.

    If `converged`, each value is right to 1e-3 of itself in float32, and to 1e-6 in float64; most
    are right to rounding. With γ = 1 only policies that reach the goal count, so a free loop is
    never the answer.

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
    solution: Solution = _policy_iteration(keeping_discount(problem), learner, max_iterations)
    return solution


@jax.jit
@differentiable
def _policy_iteration(problem: Problem, learner: Learner, cap: Array | None) -> Solution:
    found: Solution = detailed_solution(problem, learner, cap).plain()
    return found.replace(converged=found.converged & survives_discount(problem, found.values))


@jax.jit
def detailed_solution(
    problem: Problem, learner: Learner, cap: Array | int | None = None
) -> DetailedSolution:
    """As `policy_iteration`, with no derivative. If it fails, the last sound plan stands."""
    problem, learner = jax.lax.stop_gradient((problem, learner))
    cap = 100 + 2 * problem.num_states if cap is None else cap
    kernel, least = learner.kernel, least_cost(problem)
    sure, safe, proper = sure_states(problem, kernel)
    live = sure & ~problem.goal
    choices = safe & live[:, None]
    states, actions = (jnp.arange(count, dtype=jnp.int32) for count in problem.cost.shape)
    nearly_one = 1 - epsilon(problem.dtype) ** 0.6
    easier_cost = price_free_actions(problem).cost

    def improve(search: _Search) -> _Search:
        warming, careful = search.stage == _Stage.WARMING, search.stage == _Stage.CAREFUL
        stage = problem.replace(
            cost=jnp.where(warming, easier_cost, problem.cost),
            discount=jnp.where(warming, nearly_one, problem.discount),
        )
        last, policy = search.costs, search.policy
        chosen = policy[:, None] == actions[None]
        chain, cost = kernel.follow(policy), stage.cost[states, policy]
        costs = Equations.of(chain, cost, stage.discount, live).solve(last.values, least, careful)
        values = jnp.maximum(costs.values, 0)
        q = backup(stage, kernel, values, safe)
        fine = careful & ~costs.eliminated
        gaps = loops.when(fine, lambda: _gaps(problem, kernel, costs, chosen, choices, q), q)
        better = jnp.where(
            best_actions(gaps, problem.allowed)[states, policy],
            policy,
            greedy(gaps, problem.allowed),
        )
        better = make_proper(problem, kernel, better, policy)

        # Values only fall in exact arithmetic. When they rise as much, switches are only noise.
        fall = (last.values - costs.values) + (last.rest - costs.rest)
        fall = jnp.where(careful, fall / allowed_error(values, least), fall)
        noise = search.comparable & (jnp.max(fall) <= jnp.max(-fall))
        settled = noise | jnp.all(better == policy) | (~warming & ~costs.sound)

        gain = (q - values[:, None], values[:, None], problem.cost)
        doubt = may_gain(*gain) | (chosen & may_gain(-gain[0], *gain[1:]))
        proved = (search.stage == _Stage.PLAIN) & ~jnp.any(doubt & choices)
        clear = jnp.all(chosen | ~choices | (gain[0] > allowed_error(values, least)[:, None]))
        vouched = careful & (fine | clear) & ~(noise & (jnp.max(-fall) > 1))
        converged = settled & costs.sound & (proved | vouched)

        iterations = search.best.iterations + 1
        found = Solution(jnp.where(sure, values, jnp.inf), q, policy, converged, iterations)
        best = DetailedSolution.of(found)
        best = best.replace(regrets=jnp.where(fine & choices, jnp.maximum(gaps, 0), best.regrets))
        return _Search(
            stage=jnp.where(converged, _Stage.DONE, search.stage + jnp.int32(settled)),
            policy=jnp.where(settled, policy, better),
            comparable=~settled,
            costs=select(costs.sound, costs, last),
            best=select(costs.sound, best, search.best).replace(iterations=iterations),
        )

    undiscounted = problem.discount >= 1
    cheapest = greedy(jnp.where(problem.allowed, problem.cost, jnp.inf), problem.allowed)
    policy, no = jnp.where(undiscounted & sure, proper, cheapest), jnp.bool_(False)
    zeros = jnp.zeros(problem.num_states, problem.dtype)
    unsolved = Solution(
        zeros, jnp.where(problem.allowed, problem.cost, jnp.inf), policy, no, jnp.int32(0)
    )
    stage = jnp.where(undiscounted, _Stage.WARMING, _Stage.PLAIN).astype(jnp.int32)
    first = _Search(stage, policy, no, Costs.none(zeros), DetailedSolution.of(unsolved))

    def unfinished(search: _Search) -> Array:
        return (search.stage < _Stage.DONE) & (search.best.iterations < cap)

    return loops.while_loop(unfinished, improve, first).best


def _gaps(
    problem: Problem, kernel: Features, costs: Costs, chosen: Array, choices: Array, q: Array
) -> Array:
    """Return Q − V from the differences between states, so that a large V rounds nothing away."""
    moves = problem.discount * kernel.components[0]
    steps = rises(successors_of(kernel), costs.values, costs.rest)
    saved = ((1 - problem.discount) * (costs.values + costs.rest))[:, None]
    gaps = problem.cost + jnp.sum(moves * steps, axis=-1) - saved
    noise = rounding(problem.cost + jnp.sum(moves * jnp.abs(steps), axis=-1) + jnp.abs(saved))
    return jnp.where(choices, jnp.where(chosen | (jnp.abs(gaps) <= noise), 0, gaps), q)

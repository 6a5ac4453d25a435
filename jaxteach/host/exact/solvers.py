"""Policy iteration, evaluation and backward induction on the host, by the rules of `planning`."""

from typing import Any

import numpy as np

from jaxteach.core.numerics.arrays import ULPS
from jaxteach.core.planning.bellman import Solution
from jaxteach.core.problem.problem import Problem
from jaxteach.errors import ConvergenceError
from jaxteach.host.checks.values import Floats
from jaxteach.host.exact.kernel import EPSILON, Mask, depth, follow, sure_pairs, total_cost

_TOO_LARGE = "the exact solver did not converge: expected costs are too large for float64"


def optimise(problem: Problem, matrix: Any) -> Solution:
    """Solve with no horizon. With γ = 1 only policies that reach the goal count."""
    cost, goal, allowed = map(np.asarray, (problem.cost, problem.goal, problem.allowed))
    discount = float(problem.discount)
    ends = goal | (discount < 1)
    safe, policy = sure_pairs(matrix, ends, allowed)
    sure, states, pick = safe.any(axis=1), np.arange(len(goal)), np.eye(cost.shape[1])
    stages = [(cost, discount)]
    if discount == 1:
        # A proper policy can take 1e100 steps, which no solver can evaluate. So the search warms up
        # on an easier problem: slightly discounted, and with no free loop.
        stages.insert(0, (np.where(cost > 0, cost, cost.max() or 1), 1 - EPSILON**0.6))
    values: Floats = np.zeros(len(goal))
    iterations = 0
    for prices, rate in stages:
        for count in range(100 + 2 * len(goal)):
            last, iterations = values, iterations + 1
            chain = matrix[states * cost.shape[1] + policy]
            values = total_cost(chain, prices[states, policy], rate, sure & ~goal, last)
            if np.isnan(values).any():
                raise ConvergenceError(_TOO_LARGE)
            q = _backup(matrix, prices, rate, goal, values, safe)
            best = _best(q, allowed)
            better = np.where(best[states, policy], policy, best.argmax(axis=1))
            if np.any(better != policy):
                better = np.where(
                    np.isinf(depth(follow(matrix, pick[better]), ends)), policy, better
                )
            # Values only fall in exact arithmetic. When they rise as much, switches are only noise.
            if np.all(better == policy) or (
                count and np.max(last - values) <= np.max(values - last)
            ):
                break
            policy = better
        else:
            raise ConvergenceError(
                f"the exact solver did not converge in {iterations:,} iterations"
            )
    return _solution(np.where(sure, values, np.inf), q, policy, iterations)


def policy_cost(problem: Problem, matrix: Any, weights: Floats) -> Floats:
    """Return the cost of the policy with these probabilities, `[S, A]`."""
    goal, chain = np.asarray(problem.goal), follow(matrix, weights)
    illegal = np.any((weights > 0) & ~np.asarray(problem.allowed), axis=1) & ~goal
    lost = illegal | np.isinf(depth(chain, goal | bool(problem.discount < 1)))
    finite = np.isinf(depth(chain, lost))
    cost = np.sum(weights * np.asarray(problem.cost), axis=1)
    values = total_cost(chain, cost, float(problem.discount), finite & ~goal, np.zeros(len(goal)))
    if np.isnan(values).any():
        raise ConvergenceError(_TOO_LARGE)
    return np.where(finite, values, np.inf)


def first_decision(problem: Problem, matrix: Any, horizon: int) -> Solution:
    """Solve over `horizon` decisions, and return the first."""
    cost, goal, allowed = map(np.asarray, (problem.cost, problem.goal, problem.allowed))
    values = np.zeros(len(goal))
    for _ in range(horizon):
        q = _backup(matrix, cost, float(problem.discount), goal, values, allowed)
        values, last = q.min(axis=1), values
        if np.array_equal(values, last):
            break
    return _solution(values, q, _best(q, allowed).argmax(axis=1), horizon)


def _backup(
    matrix: Any, cost: Floats, discount: float, goal: Mask, values: Floats, usable: Mask
) -> Floats:
    q = cost + discount * (matrix @ values).reshape(cost.shape)
    return np.where(usable, np.where(goal[:, None], 0, q), np.inf)


def _best(q: Floats, allowed: Mask) -> Mask:
    return np.asarray(allowed & (q <= q.min(axis=1, keepdims=True) * (1 + ULPS * EPSILON)))


def _solution(values: Any, q: Any, policy: Any, iterations: Any) -> Solution:
    converged: Any = np.True_
    return Solution(values, q, policy.astype(np.int32), converged, iterations + np.int32(0))

"""`solve` and `evaluate`: exact answers for known learners, in float64."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxteach.core.numerics.pytree import T, cast, stack
from jaxteach.core.planning.bellman import Solution
from jaxteach.core.problem.problem import Learner, Problem
from jaxteach.host.checks.values import Floats
from jaxteach.host.exact.solvers import first_decision, optimise, policy_cost
from jaxteach.host.scenarios.learner import make_learner
from jaxteach.host.scenarios.policy import probabilities


def solve(problem: Problem, learner: Learner | ArrayLike | None = None) -> Solution:
    """Return the optimal costs and policy for a known learner, as float64 NumPy arrays.

    Each value is right to 1e-6 of itself, and most are right to rounding. With a horizon they are
    those of the first decision. Inside JAX code, use `policy_iteration`.

    Args:
        problem: The problem.
        learner: θ, `[d]`, or a `Learner`; none is needed if d = 1. Rows of θ give a leading axis.

    Raises:
        ConvergenceError: The solver cannot vouch for that.

    Example:
        >>> solution = jaxteach.solve(problem, [0.8, 0.2])
        >>> solution.values.round(3), solution.policy, bool(solution.teachable)
        (array([2.703, 1.351, 0.   ]), array([0, 0, 0], dtype=int32), True)
    """
    if (horizon := problem.horizon) is None:
        return for_each(optimise, problem, learner)
    return for_each(partial(first_decision, horizon=horizon), problem, learner)


def evaluate(
    problem: Problem, policy: ArrayLike, learner: Learner | ArrayLike | None = None
) -> Floats:
    """Return a stationary policy's expected cost from each state, `[S]`, with no horizon.

    It is `inf` where the policy may never reach the goal. Inside JAX code, use `evaluate_policy`.

    Args:
        problem: The problem.
        policy: An instruction for each state, `[S]`, or their probabilities, `[S, A]`.
        learner: As for `solve`.

    Example:
        >>> jaxteach.evaluate(problem, [1, 1, 0], [0.8, 0.2]).round(3)
        array([7.692, 3.846, 0.   ])
    """
    weights = probabilities(problem, policy)
    return for_each(partial(policy_cost, weights=weights), problem, learner)


def for_each(solver: Callable[[Problem, Learner], T], problem: Problem, learner: Any) -> T:
    """Apply `solver` in float64 to one learner, or to each row of θ and stack the results."""
    problem = cast(jax.tree.map(np.asarray, problem), float)
    if not isinstance(learner, Learner):
        learner = make_learner(problem, learner)
    learner = cast(jax.tree.map(np.asarray, learner), float)
    thetas = np.asarray(learner.theta, float)
    distinct, places = np.unique(np.atleast_2d(thetas), axis=0, return_inverse=True)
    solved = [solver(problem, learner.replace(theta=theta)) for theta in distinct]
    results = [solved[place] for place in map(int, places)]
    return results[0] if thetas.ndim == 1 else stack(results)

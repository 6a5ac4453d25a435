"""The Bellman backup for a known learner, and what the exact solvers return."""

from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics.arrays import rounding
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.planning.accuracy import least_cost, tolerance
from jaxteach.core.problem.features import Features
from jaxteach.core.problem.problem import Problem


class Solution(PyTree):
    """Optimal costs for a known learner.

    Attributes:
        values: V*, `[S]`; `inf` where no policy is sure to reach the goal.
        q: Q*, `[S, A]`; `inf` for an instruction that is not allowed or risks such a state.
        policy: An optimal instruction for each state, `[S]`.
        converged: Whether `values` are within the solver's tolerance. Else do not use the rest.
        iterations: Policy evaluations or backups, as the solver counts.

    Example:
        >>> solution = jaxteach.solve(problem, learner)
        >>> solution.q.shape, round(float(solution.max_cost), 2)
        ((3, 2), 2.7)
    """

    values: Array
    q: Array
    policy: Array
    converged: Array
    iterations: Array

    @property
    def teachable(self) -> Array:
        """Whether a proper policy exists: one that reaches the goal from every state."""
        return (self.values < jnp.inf).all(axis=-1)

    @property
    def max_cost(self) -> Array:
        """C*, the optimal cost from the worst start."""
        return self.values.max(axis=-1)


class DetailedSolution(Solution):
    """A solution with its `regrets`, Q* − V*, `[S, A]`, which rounding can take from Q itself.

    They are 0 in a dead end.
    """

    regrets: Array

    @classmethod
    def of(cls, solution: Solution) -> Self:
        """Take the regrets from Q, before it is cast to a narrower type."""
        if isinstance(solution, cls):
            return solution
        xp: Any = solution.q.__array_namespace__()
        best = xp.take_along_axis(solution.q, solution.policy[..., None], axis=-1)
        finite = xp.isfinite(best)
        gaps = xp.maximum(solution.q - xp.where(finite, best, 0), 0)
        return cls(**vars(solution), regrets=xp.where(finite, gaps, 0))

    def plain(self) -> Solution:
        """Return the solution as users get it."""
        return Solution(self.values, self.q, self.policy, self.converged, self.iterations)

    def gaps(self, problem: Problem) -> Array:
        """Return the regrets for a teacher to act on, in which near ties are 0.

        They are Q's own differences, but for those that rounding has changed beyond the tolerance.
        """
        least = jnp.min(self.q, axis=-1, keepdims=True)
        rounded = jnp.where(self.q <= least + rounding(least), 0, self.q - least)
        allowed = tolerance(problem.dtype) * jnp.maximum(self.regrets, least_cost(problem))
        return jnp.where(jnp.abs(rounded - self.regrets) > allowed, self.regrets, rounded)


def backup(problem: Problem, kernel: Features, values: Array, usable: Array) -> Array:
    """Return Q = c + γ·P·V, `[S, A]`, for finite `values`, and `inf` outside `usable`."""
    q = problem.cost + problem.discount * kernel.expect(values)[0]
    return jnp.where(usable, jnp.where(problem.goal[:, None], 0, q), jnp.inf)


def best_actions(q: Array, allowed: Array, axis: int = -1) -> Array:
    """Mark the allowed instructions, along `axis`, whose Q is least to within rounding."""
    least = jnp.min(q, axis=axis, keepdims=True)
    return allowed & (q <= least + rounding(least))


def greedy(q: Array, allowed: Array) -> Array:
    """Return the first of the best instructions in each state."""
    return jnp.argmax(best_actions(q, allowed), axis=-1).astype(jnp.int32)


def price_free_actions(problem: Problem) -> Problem:
    """Charge the mean cost for each free instruction, so that no loop is free."""
    paid = problem.playable & (problem.cost > 0)
    mean = jnp.where(paid.any(), jnp.mean(problem.cost, where=paid), 1)
    return problem.replace(cost=jnp.where(problem.playable & ~paid, mean, problem.cost))

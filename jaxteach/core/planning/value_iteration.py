"""Value iteration that stops on a bound for its error, not on a small step."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import epsilon, gather, rounding
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.planning.accuracy import keeping_discount, survives_discount
from jaxteach.core.planning.bellman import Solution, backup, greedy
from jaxteach.core.planning.implicit import differentiable
from jaxteach.core.planning.policy_iteration import detailed_solution
from jaxteach.core.planning.reachability import approach, make_proper, sure_states
from jaxteach.core.planning.scaling import CostRange
from jaxteach.core.problem.features import Features, SparseFeatures, sum_over_slots
from jaxteach.core.problem.problem import Learner, Problem

_POLICY_SWEEPS = 8


class _Sweep(PyTree):
    iterate: Array  # what the next backup starts from
    q: Array  # the best estimate of Q* so far
    error: Array  # a bound on that estimate's error, in exact arithmetic
    noise: Array  # what rounding may add to it
    iterations: Array
    shift: Array  # to add to `q` outside the goal; kept apart, it blurs no choice of instruction


def value_iteration(
    problem: Problem, learner: Learner, *, tolerance: float = 1e-3, max_iterations: int = 100_000
) -> Solution:
    """Solve for one known learner, with no horizon, to within `tolerance` of V*.

    It beats `policy_iteration` where the learner mixes quickly. `converged` is False at the cap,
    and when the dtype is too coarse to vouch for `tolerance`. With γ = 1 and free instructions no
    bound exists, so it hands over to `policy_iteration`. Works under `jit` and `vmap`, and is
    differentiable as `policy_iteration` is.

    Args:
        problem: The costs, goal and discount.
        learner: One learner.
        tolerance: The largest error allowed in any state's value.
        max_iterations: A cap on backups.

    Example:
        >>> def value(theta):
        ...     return jaxteach.value_iteration(problem, learner.replace(theta=theta)).values[0]
        >>> print(jax.vmap(value)(jnp.array([[1.0, 0.0], [0.5, 0.5]])).round(1))
        [2.2 4. ]
    """
    solution: Solution = _value_iteration(
        keeping_discount(problem), learner, tolerance, max_iterations
    )
    return solution


@jax.jit
@differentiable
def _value_iteration(problem: Problem, learner: Learner, tolerance: Array, cap: Array) -> Solution:
    tolerance = jnp.asarray(tolerance, problem.dtype)
    kernel, discounted = learner.kernel, problem.discount < 1
    # Under `vmap` both branches run, so the one that does not apply gets no iterations.
    solution: Solution = lax.cond(
        discounted,
        lambda: loops.varying(
            _discounted(problem, kernel, tolerance, jnp.where(discounted, cap, 0))
        ),
        lambda: loops.varying(
            _undiscounted(problem, learner, tolerance, jnp.where(discounted, 0, cap))
        ),
    )
    kept = survives_discount(problem, solution.values)
    return solution.replace(converged=solution.converged & kept)


def _discounted(problem: Problem, kernel: Features, tolerance: Array, cap: Array) -> Solution:
    """MacQueen's bounds: V* − TV lies between γ/(1 − γ) times the least and greatest residual."""
    ahead = problem.discount / (1 - problem.discount)

    states, live = jnp.arange(problem.num_states), ~problem.goal

    def follow(kernel: SparseFeatures, q: Array, values: Array) -> Array:
        """Sweep under the greedy policy, as modified policy iteration does, at 1/A of the cost."""
        policy = jnp.argmin(q, axis=1)
        cost, weights, successors = (
            gather(table, states, policy)
            for table in (problem.cost, kernel.components[0], kernel.successors)
        )

        def once(values: Array) -> Array:
            onward = sum_over_slots(weights.T, successors.T, values)
            return jnp.where(live, cost + problem.discount * onward, 0)

        return loops.repeat(_POLICY_SWEEPS, once, values)

    def sweep(last: _Sweep) -> _Sweep:
        iterate = last.iterate
        if isinstance(kernel, SparseFeatures) and problem.num_actions > 1:
            iterate = follow(kernel, last.q, iterate)
        # The bounds hold for any iterate, and a small one rounds less.
        iterate = iterate - jnp.min(iterate)
        q = backup(problem, kernel, iterate, problem.allowed)
        values = jnp.min(q, axis=1)
        low, high = jnp.min(values - iterate), jnp.max(values - iterate)
        error, noise = ahead * (high - low) / 2, (1 + ahead) * _ulp(values)
        return _Sweep(values, q, error, noise, last.iterations + 1, ahead * (low + high) / 2)

    first = _first(problem).replace(q=jnp.where(problem.allowed, problem.cost, jnp.inf))
    last = _run(sweep, first, tolerance, cap)
    converged = last.error + last.noise <= tolerance
    q = jnp.maximum(last.q + jnp.where(live, last.shift, 0)[:, None], 0)
    return Solution(
        jnp.min(q, axis=1), q, greedy(last.q, problem.allowed), converged, last.iterations
    )


def _undiscounted(problem: Problem, learner: Learner, tolerance: Array, cap: Array) -> Solution:
    """Rise from 0, and bound the error by scaling. That needs every cost to be positive."""
    kernel = learner.kernel
    sure, safe, _ = sure_states(problem, kernel)
    usable = safe & problem.playable
    costs, free = CostRange.of(problem.cost, usable), jnp.any(usable & (problem.cost <= 0))

    def rise(last: _Sweep) -> _Sweep:
        q = backup(problem, kernel, last.iterate, safe)
        values = jnp.where(sure, jnp.min(q, axis=1), 0)
        below = costs.scale_below(last.iterate, values - last.iterate)
        above = costs.scale_above(values - last.iterate)
        error = jnp.where(jnp.isfinite(above), (above - below) * jnp.max(values), jnp.inf)
        steps = jnp.max(values) / jnp.min(jnp.where(costs.live, costs.least, jnp.inf))
        return last.replace(
            iterate=costs.scaled_backup(values, below)[0],
            q=jnp.where(safe, problem.cost + below * (q - problem.cost), jnp.inf),
            error=error,
            noise=steps * _ulp(values),
            iterations=last.iterations + 1,
        )

    def exactly() -> Solution:
        exact: Solution = detailed_solution(problem, learner, cap).plain()
        noise = jnp.max(rounding(exact.values), where=sure, initial=0)
        return exact.replace(converged=exact.converged & (noise <= tolerance))

    last = _run(rise, _first(problem), tolerance, jnp.where(free, 0, cap))
    values = jnp.min(last.q, axis=1)
    near_best = safe & (last.q <= (values + tolerance)[:, None])
    reached, proper = approach(kernel, problem.goal | (cap == 0), near_best)
    policy = greedy(last.q, problem.allowed)
    policy = jnp.where(sure, make_proper(problem, kernel, policy, proper), policy)
    converged = (last.error + last.noise <= tolerance) & jnp.all(reached == sure)
    risen = Solution(values, last.q, policy, converged, last.iterations)
    return loops.when(free & (cap > 0), exactly, risen)


def _first(problem: Problem) -> _Sweep:
    zero = jnp.zeros((), problem.dtype)
    values = jnp.zeros(problem.num_states, problem.dtype)
    return _Sweep(values, jnp.zeros_like(problem.cost), zero + jnp.inf, zero, jnp.int32(0), zero)


def _run(sweep: Callable[[_Sweep], _Sweep], first: _Sweep, tolerance: Array, cap: Array) -> _Sweep:
    def unfinished(last: _Sweep) -> Array:
        # Once rounding alone exceeds the tolerance, stop where the bound reaches rounding's level.
        wanted = jnp.where(last.noise < tolerance, tolerance - last.noise, 4 * last.noise)
        return (last.error > wanted) & (last.iterations < cap)

    return loops.while_loop(unfinished, sweep, first)


def _ulp(values: Array) -> Array:
    return epsilon(values.dtype) * jnp.max(jnp.abs(values))

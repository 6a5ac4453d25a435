"""Extended value iteration: planning that is optimistic over a set of learners."""

from functools import partial
from typing import Literal, get_args

import chex
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.confidence.regions import Inner, Projected, Region, intersect
from jaxteach.core.confidence.regression import RidgeRegression
from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import rounding
from jaxteach.core.numerics.pytree import PyTree, cast
from jaxteach.core.planning.anderson import Anderson
from jaxteach.core.planning.frozen import frozen_cost
from jaxteach.core.planning.operator import OptimisticBackup
from jaxteach.core.planning.pruning import pruned_backup, prunes
from jaxteach.core.problem.problem import Problem

PlannerName = Literal["fast", "paper"]

MAX_BACKUPS = 200_000


class OptimisticPlan(PyTree):
    """What `extended_value_iteration` returns.

    Attributes:
        q: `[S, A]`; `inf` where an instruction is not allowed.
        values: The least Q in each state, `[S]`.
        converged: Whether the Bellman residual fell below the tolerance within the cap.
        backups: How many it took.
        empty: Whether the set missed B, so that the nearest point of B stood in for it.

    Example:
        >>> regression = jaxteach.RidgeRegression.start([0.5, 0.5], lam=1.0)
        >>> plan = jaxteach.extended_value_iteration(problem, regression, radius=1.0)
        >>> print(plan.values.round(1), plan.converged)
        [2.2 1.1 0. ] True
    """

    q: Array
    values: Array
    converged: Array
    backups: Array
    empty: Array


def extended_value_iteration(
    problem: Problem,
    regression: RidgeRegression,
    radius: ArrayLike,
    *,
    discount: ArrayLike | None = None,
    tolerance: ArrayLike = 1e-3,
    planner: PlannerName = "fast",
    inner: Inner = "exact",
    max_backups: int = MAX_BACKUPS,
) -> OptimisticPlan:
    """Algorithm 2: plan for the best θ of B within `radius` of θ̂, chosen afresh for each pair.

    Works under `jit` and `vmap`. Batch the regression and the radius, and share the problem.

    Args:
        problem: The features, costs and goal.
        regression: Gives θ̂ and the norm Σ.
        radius: A scalar, as from `bounds.confidence_radius`.
        discount: ν; by default the problem's γ.
        tolerance: ξ, on the Bellman residual.
        planner: `"fast"`, or `"paper"` for plain iteration from V = 0.
        inner: `"exact"`, or `"projection"`, which is not always optimistic.
        max_backups: The cap.

    Returns:
        An `OptimisticPlan`.

    Example:
        >>> regression = jaxteach.RidgeRegression.start([0.5, 0.5], lam=1.0)
        >>> def value(radius):
        ...     return jaxteach.extended_value_iteration(problem, regression, radius).values[0]
        >>> print(jax.vmap(value)(jnp.array([0.0, 1.0])).round(1))
        [4.  2.2]
    """
    for name, value, kinds in (("planner", planner, PlannerName), ("inner", inner, Inner)):
        if value not in get_args(kinds):
            raise ValueError(f"{name} must be one of {get_args(kinds)}, not {value!r}")
    if type(regression.feasible) is not type(problem.feasible):
        raise ValueError("the regression has another B; start it with problem=problem")
    problem = jax.tree.map(jnp.asarray, problem)
    radius, discount, tolerance = (
        jnp.asarray(number, problem.dtype)
        for number in (radius, problem.discount if discount is None else discount, tolerance)
    )
    chex.assert_shape([regression.ridge.origin, radius], [(problem.num_components,), ()])
    region = intersect(problem.feasible, cast(regression.ridge, problem.dtype), radius, inner)
    return optimistic_plan(
        OptimisticBackup.of(problem),
        region,
        discount=discount,
        tolerance=tolerance,
        planner=planner,
        max_backups=max_backups,
        every_pair=True,
    )


def optimistic_plan(
    backup: OptimisticBackup,
    region: Region,
    *,
    discount: Array,
    tolerance: Array,
    planner: PlannerName = "fast",
    guess: Array | None = None,
    max_backups: int = MAX_BACKUPS,
    every_pair: bool = False,
) -> OptimisticPlan:
    """Plan for the best θ in `region`, chosen afresh for each state and instruction.

    Both planners return one backup of a V whose Bellman residual is below `tolerance` and which
    does not exceed the optimistic fixed point. `paper` is Algorithm 2, from V = 0.

    Args:
        backup: The problem, laid out for planning.
        region: The set C ∩ B.
        discount: ν.
        tolerance: ξ. It is raised to a few ulps of V where it is smaller.
        planner: `"paper"`, or `"fast"`, which needs about a tenth of the backups on dense problems.
        guess: Any values, `[S]`, finite and 0 at the goal, for `fast` to start from.
        max_backups: The cap.
        every_pair: Whether all of Q must be exact. Otherwise an instruction that is not among its
            state's best may have only a lower bound.
    """
    # Acceleration is certified by the backup being monotone, which a projected minimum is not.
    plain = planner == "paper" or isinstance(region, Projected)
    iterate = _plain if plain else _accelerated
    start = jnp.zeros_like(backup.cost[0]) if plain or guess is None else guess
    last = iterate(backup, region, discount, tolerance, start, max_backups)
    if every_pair and not plain and prunes(region, backup):
        last = last.replace(next_value=backup.best_case_next_value(region, last.values))
    q = backup.q(last.next_value, last.scale * discount)
    return OptimisticPlan(q.T, jnp.min(q, axis=0), last.done, last.backups, region.empty)


class _Iterate(PyTree):
    values: Array  # what the next backup starts from
    next_value: Array  # the last backup, before cost and discount
    scale: Array  # the factor on the last backup's V that makes it optimistic
    done: Array
    backups: Array


def _first(backup: OptimisticBackup, values: Array) -> _Iterate:
    one = jnp.ones((), values.dtype)
    return _Iterate(values, jnp.zeros_like(backup.cost), one, jnp.bool_(False), jnp.int32(0))


def _small(residual: Array, tolerance: Array, values: Array) -> Array:
    return (residual < tolerance) | (residual <= jnp.max(rounding(values)))


def _plain(
    backup: OptimisticBackup,
    region: Region,
    discount: Array,
    tolerance: Array,
    start: Array,
    cap: int,
) -> _Iterate:
    def sweep(last: _Iterate) -> _Iterate:
        next_value = backup.best_case_next_value(region, last.values)
        values = jnp.min(backup.q(next_value, discount), axis=0)
        done = _small(jnp.max(jnp.abs(values - last.values)), tolerance, values)
        return _Iterate(values, next_value, last.scale, done, last.backups + 1)

    # A contraction needs half as many backups as this, so a plan that takes longer is cycling.
    enough = 8 + 2 * jnp.log(2 + jnp.max(backup.cost) / tolerance) / (1 - discount)
    limit = jnp.fmin(enough, cap).astype(jnp.int32)
    return loops.while_loop(
        lambda it: ~it.done & (it.backups < limit), sweep, _first(backup, start)
    )


class _Safeguard(PyTree):
    floor: Array  # the highest values known to lie below the fixed point
    memory: Anderson
    residual: Array  # the size of the last residual


def _accelerated(
    backup: OptimisticBackup,
    region: Region,
    discount: Array,
    tolerance: Array,
    start: Array,
    cap: int,
) -> _Iterate:
    """Guess freely, and certify each iterate by scaling it (see `planning.scaling`).

    The guess is an extrapolation or, where it saves exact minima, the cost of the last policy.
    Whenever it fails to shrink the residual, iteration restarts from the certified floor. That
    takes a plain step, so the floor rises to the fixed point whatever else happens.
    """
    costs = backup.cost_range

    def going(last: _Iterate) -> Array:
        return ~last.done & (last.backups < cap)

    def sweep(carry: tuple[_Iterate, _Safeguard]) -> tuple[_Iterate, _Safeguard]:
        last, guard = carry

        def scale_of(image: Array) -> Array:
            return costs.scale_below(last.values, image - last.values)

        if prunes(region, backup):
            next_value, thetas = pruned_backup(backup, region, last.values, discount, scale_of)
        else:
            next_value, thetas = backup.best_case_next_value(region, last.values), None
        q = backup.q(next_value, discount)
        image = jnp.min(q, axis=0)
        residual, scale = image - last.values, scale_of(image)
        low, high = costs.scaled_backup(image, scale)
        done = _small(jnp.max(high - scale * last.values), tolerance, scale * last.values)
        backups = jnp.where(going(last), last.backups + 1, last.backups)
        latest = _Iterate(last.values, next_value, scale, done, backups)

        floor, size = jnp.maximum(guard.floor, low), jnp.max(jnp.abs(residual))
        guess, memory = guard.memory.extrapolate(image, residual)
        failed = (guard.memory.depth > 1) & (size >= guard.residual)
        trusted = (guard.memory.depth > 0) & ~failed
        if thetas is not None:
            trusted = going(latest) & ~failed
            evaluated = partial(frozen_cost, backup, thetas, discount, last.values, q)
            guess = loops.when(trusted, evaluated, floor)
        memory = memory.replace(depth=jnp.where(failed, 0, memory.depth))
        values = jnp.where(trusted, jnp.maximum(guess, floor), floor)
        # A lane that has finished repeats its last backup.
        values = jnp.where(going(latest), values, last.values)
        return latest.replace(values=values), _Safeguard(floor, memory, size)

    guard = _Safeguard(jnp.zeros_like(start), Anderson.empty(start), jnp.zeros((), start.dtype))
    first = _first(backup, start), guard
    return loops.until_still(lambda carry: going(carry[0]), sweep, first)[0]

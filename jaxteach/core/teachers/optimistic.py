"""Algorithm 1 of Wang et al.: teach a black-box learner by optimism over a confidence set."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxteach.core.confidence.regions import Inner, contains_vertices, intersect
from jaxteach.core.numerics.pytree import PyTree, static
from jaxteach.core.planning.extended import PlannerName
from jaxteach.core.planning.operator import OptimisticBackup
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.optimistic_plans import Policy, Schedule
from jaxteach.core.teachers.prior import ExactPlan
from jaxteach.core.teachers.protocol import PlanInfo, Teacher, Transition, choose, prior_center
from jaxteach.core.teachers.regressor import Regressor, radius_and_penalty

_BOUND_SAMPLES = 8
_MOST_CORNERS = 32
_OWN = -1


class _Shared(PyTree):
    schedule: Schedule
    table: Policy  # the plans that lanes share
    table_info: PlanInfo
    learning: Array  # False when θ is known
    ready: Array


class _State(PyTree):
    regressor: Regressor
    entry: Array  # the row of the shared table in force, or _OWN
    own: Policy


class OptimisticTeacher(Teacher):
    """Algorithm 1: regress on the transitions, and plan for the best θ that they leave plausible.

    It replans when det Σ has doubled or t ≥ 2t_k + λ.

    Attributes:
        theta0: θ0, `[d]`; by default the middle of B.
        delta0: δ0, a bound on ‖θ − θ0‖; by default one that covers B. At 0, with no
            `value_bound`, θ is known: the teacher plans once, exactly, on θ0.
        lam: λ ≥ 1, the ridge penalty; by default max(1, 1/δ0²).
        delta: δ, the probability with which Lemma 1's set may miss θ.
        value_bound: C ≥ C*. By default it is estimated as the largest finite optimal value over
            θ0, B's vertices and a fixed sample of B.
        radius_scale: Multiplies the first term of the radius. Below 1 the guarantee is void.
        planner: `"fast"`, or `"paper"` for Algorithm 2 as printed.
        inner: `"exact"`, or `"projection"`, which is not always optimistic.
        share_plans: Whether episodes whose set contains B share their plans.

    Example:
        >>> teacher = jaxteach.OptimisticTeacher(theta0=[0.5, 0.5], delta0=0.5, lam=4)
        >>> int(jaxteach.summarize(jaxteach.sweep(scenario, teacher)).reached[0])
        100
    """

    kind = "optimistic"

    theta0: ArrayLike | Sequence[float] | None = None
    delta0: ArrayLike | None = None
    lam: ArrayLike | None = None
    delta: ArrayLike = 0.1
    value_bound: ArrayLike | None = None
    radius_scale: ArrayLike = 1.0
    planner: PlannerName = static(default="fast")
    inner: Inner = static(default="exact")
    share_plans: bool = static(default=True)

    def prepare(self, key: Array, problem: Problem) -> _Shared:
        theta0 = prior_center(problem, self.theta0)
        delta0, lam = radius_and_penalty(problem, theta0, self.delta0, self.lam)
        largest, on_theta0 = self.value_bound, None
        if largest is None:
            plans = lax.map(
                lambda theta: ExactPlan.of(problem, theta), bound_candidates(problem, theta0)
            )
            usable = jnp.isfinite(plans.values) & plans.converged[:, None]
            largest = jnp.max(jnp.where(usable, plans.values, 0))
            on_theta0 = jax.tree.map(lambda stack: stack[0], plans)
        schedule = Schedule(
            problem=problem,
            backup=OptimisticBackup.of(problem),
            theta0=theta0,
            delta0=delta0,
            lam=lam,
            delta=jnp.asarray(self.delta, problem.dtype),
            value_bound=jnp.asarray(largest, problem.dtype),
            radius_scale=jnp.asarray(self.radius_scale, problem.dtype),
            planner=self.planner,
            inner=self.inner,
        )
        # A projected minimum depends on the whole ellipsoid, even when that contains B.
        table, info = schedule.shared_plans(beyond_first=self.share_plans and self.inner == "exact")
        if on_theta0 is None:
            return _Shared(schedule, table, info, learning=jnp.bool_(True), ready=jnp.bool_(True))
        exact = Policy(on_theta0.finite_values, on_theta0.best)
        table, info = jax.tree.map(
            lambda stack, once: stack.at[0].set(jnp.where(delta0 > 0, stack[0], once)),
            (table, info),
            (exact, PlanInfo(cut=problem.feasible.dimension > 0)),
        )
        return _Shared(schedule, table, info, learning=delta0 > 0, ready=on_theta0.converged)

    def ready(self, shared: _Shared) -> Array:
        return shared.ready

    def init(self, key: Array, shared: _Shared, previous: _State | None) -> _State:
        own = jax.tree.map(lambda stack: stack[0], shared.table)
        regressor = Regressor.start(shared.schedule.theta0, shared.schedule.lam)
        return previous or _State(regressor, jnp.int32(0), own)

    def recall(self, shared: _Shared, state: _State) -> tuple[_State, PlanInfo, Array]:
        schedule, steps = shared.schedule, state.regressor.steps
        inside = contains_vertices(
            schedule.problem.feasible, state.regressor.ridge, schedule.radius(steps)
        )
        found = (
            (steps == 0) | ~shared.learning | (inside.all() & (steps < len(shared.table.values)))
        )
        entry = jnp.where(found & shared.learning, steps, 0)
        info = jax.tree.map(lambda stack: stack[entry], shared.table_info)
        return _State(state.regressor.replanned(), entry, state.own), info, found

    def plan(self, key: Array, shared: _Shared, state: _State) -> tuple[_State, PlanInfo]:
        schedule, steps = shared.schedule, state.regressor.steps
        guess = _values(shared, state, slice(None))
        own, info = schedule.plan(state.regressor.ridge, schedule.radius(steps), steps, guess)
        return _State(state.regressor.replanned(), jnp.int32(_OWN), own), info

    def act(
        self, key: Array, shared: _Shared, state: _State, position: Array
    ) -> tuple[Array, _State]:
        from_table = shared.table.best[state.entry, position]
        return choose(
            key, jnp.where(state.entry == _OWN, state.own.best[position], from_table)
        ), state

    def observe(
        self, key: Array, shared: _Shared, state: _State, transition: Transition
    ) -> tuple[_State, Array]:
        regressor = state.regressor.observe(
            shared.schedule.problem, transition, partial(_values, shared, state)
        )
        return state.replace(regressor=regressor), regressor.replan_due(
            shared.schedule.lam
        ) & shared.learning

    def estimate(self, shared: _Shared, state: _State, position: Array) -> tuple[Array, Array]:
        schedule, regressor = shared.schedule, state.regressor
        region = intersect(
            schedule.problem.feasible, regressor.ridge, schedule.radius(regressor.steps)
        )
        return region.nearest, _values(shared, state, position)

    def inspect(self, shared: _Shared, state: _State) -> dict[str, Array]:
        feasible, ridge = shared.schedule.problem.feasible, state.regressor.ridge
        return {
            "estimate": ridge.estimate(feasible),
            "precision": ridge.precision(feasible),
            "radius": shared.schedule.radius(state.regressor.steps),
        }


def bound_candidates(problem: Problem, theta0: Any) -> Any:
    """Return the θ that C is estimated on: θ0, then B's middle, corners and a sample."""
    vertices = problem.feasible.vertices()
    if problem.feasible.dimension == 0:
        return theta0[None]
    xp = np if isinstance(theta0, np.ndarray) else jnp
    corners = np.eye(len(vertices))[:: -(-len(vertices) // _MOST_CORNERS)]
    sample = np.random.default_rng(0).dirichlet(np.ones(len(corners)), _BOUND_SAMPLES) @ corners
    weights = np.vstack([np.full(len(vertices), 1 / len(vertices)), corners, sample])
    weights, vertices = (xp.asarray(array, theta0.dtype) for array in (weights, vertices))
    return xp.vstack([theta0, xp.sum(weights[:, :, None] * vertices[None], axis=1)])


def _values(shared: _Shared, state: _State, states: Array | slice) -> Array:
    """Read the V in force, without copying a shared plan into the lane."""
    from_table = shared.table.values[state.entry, states]
    return jnp.where(state.entry == _OWN, state.own.values[states], from_table)

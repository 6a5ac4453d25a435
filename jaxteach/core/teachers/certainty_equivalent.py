"""The teacher that takes its estimate for the truth."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.confidence.regions import intersect
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.prior import ExactPlan
from jaxteach.core.teachers.protocol import PlanInfo, Teacher, Transition, choose, prior_center
from jaxteach.core.teachers.regressor import Regressor, radius_and_penalty


class _Shared(PyTree):
    problem: Problem
    lam: Array
    learning: Array
    first: ExactPlan


class _State(PyTree):
    regressor: Regressor
    plan: ExactPlan


class CertaintyEquivalentTeacher(Teacher):
    """Regresses and replans as Algorithm 1 does, but plans exactly on its estimate of θ.

    The estimate is the point of B nearest θ̂ in the Σ norm.

    Attributes:
        theta0: θ0, `[d]`; by default the middle of B.
        delta0: δ0; by default one that covers B. At 0 the teacher never replans.
        lam: λ ≥ 1; by default max(1, 1/δ0²).

    Example:
        >>> results = jaxteach.sweep(scenario, jaxteach.CertaintyEquivalentTeacher())
        >>> bool(results.plans.max() > 1)
        True
    """

    kind = "certainty-equivalent"

    theta0: ArrayLike | Sequence[float] | None = None
    delta0: ArrayLike | None = None
    lam: ArrayLike | None = None

    def prepare(self, key: Array, problem: Problem) -> _Shared:
        theta0 = prior_center(problem, self.theta0)
        delta0, lam = radius_and_penalty(problem, theta0, self.delta0, self.lam)
        return _Shared(problem, lam, delta0 > 0, ExactPlan.of(problem, theta0))

    def ready(self, shared: _Shared) -> Array:
        return shared.first.converged

    def init(self, key: Array, shared: _Shared, previous: _State | None) -> _State:
        return previous or _State(Regressor.start(shared.first.theta, shared.lam), shared.first)

    def recall(self, shared: _Shared, state: _State) -> tuple[_State, PlanInfo, Array]:
        return state, PlanInfo(), (state.regressor.steps == 0) | ~shared.learning

    def plan(self, key: Array, shared: _Shared, state: _State) -> tuple[_State, PlanInfo]:
        plan = ExactPlan.of(shared.problem, self._theta(shared, state))
        return _State(state.regressor.replanned(), plan), PlanInfo(converged=plan.converged)

    def act(
        self, key: Array, shared: _Shared, state: _State, position: Array
    ) -> tuple[Array, _State]:
        return choose(key, state.plan.best[position]), state

    def observe(
        self, key: Array, shared: _Shared, state: _State, transition: Transition
    ) -> tuple[_State, Array]:
        regressor = state.regressor.observe(
            shared.problem, transition, lambda states: state.plan.finite_values[states]
        )
        return state.replace(regressor=regressor), regressor.replan_due(
            shared.lam
        ) & shared.learning

    def estimate(self, shared: _Shared, state: _State, position: Array) -> tuple[Array, Array]:
        return state.plan.theta, state.plan.values[position]

    def inspect(self, shared: _Shared, state: _State) -> dict[str, Array]:
        return {"estimate": state.plan.theta}

    def _theta(self, shared: _Shared, state: _State) -> Array:
        return intersect(
            shared.problem.feasible, state.regressor.ridge, jnp.zeros_like(shared.lam)
        ).nearest

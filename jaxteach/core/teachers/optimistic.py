"""Teach a black-box learner by optimism over a confidence set: Algorithm 1 of Wang et al."""

from collections.abc import Callable
from dataclasses import field
from functools import partial
from typing import Annotated, Any, Self, get_args

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxteach.core.confidence.ellipsoid import RidgeEllipsoid
from jaxteach.core.confidence.likelihood import LikelihoodEllipsoid
from jaxteach.core.confidence.protocol import ConfidenceSet, Values
from jaxteach.core.confidence.regions import Inner
from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import computed_once, gather
from jaxteach.core.numerics.platform import on_gpu
from jaxteach.core.numerics.pytree import PyTree, select, static, take
from jaxteach.core.numerics.sampling import choose_packed, pack
from jaxteach.core.planning.extended import PlannerName
from jaxteach.core.planning.operator import OptimisticBackup
from jaxteach.core.problem.problem import Problem, Transition
from jaxteach.core.teachers import settings
from jaxteach.core.teachers.evidence import Evidence
from jaxteach.core.teachers.optimistic_plans import Policy, Schedule
from jaxteach.core.teachers.paces import FarSightedPace, PaperPace
from jaxteach.core.teachers.prior import ExactPlan
from jaxteach.core.teachers.protocol import PlanInfo, Teacher
from jaxteach.core.teachers.services import Solver
from jaxteach.core.teachers.settings import ADDED, Check
from jaxteach.errors import InputError

_BOUND_SAMPLES = 8
_MOST_CORNERS = 32
_OWN = -1

SETS = "ridge", "likelihood"


@jax.tree_util.register_static
class _Name(str):
    """Names a built-in set. JAX takes it for structure, in a field that may also hold arrays."""


def _least_penalty(teacher: "OptimisticTeacher") -> float:
    """Algorithm 1 takes 1/λ for a discount."""
    return 1e-12 if teacher.confidence == "likelihood" else 1


class _Shared(PyTree):
    schedule: Schedule
    table: Policy  # the plans that lanes share
    table_info: Array  # their records, packed
    expectations: Array | None  # their φ_V
    learning: Array  # False when θ is known
    ready: Array


class _State(PyTree):
    evidence: Evidence
    entry: Array  # the row of the shared table in force, or _OWN
    own: Policy
    # Where a plan outlasts its lesson: its record, and whether a new lesson has yet to take it up.
    info: PlanInfo | None = None
    carried: Array | None = None


class OptimisticTeacher(Teacher[_Shared, _State]):
    """Algorithm 1: regress on the transitions, and plan for the best θ that they leave plausible.

    It replans when det Σ has doubled or t ≥ 2t_k + λ. The published set hardly ever shrinks, and
    `confidence="likelihood"` gives one that does.

    Attributes:
        theta0: θ0, `[d]`; by default the middle of B.
        delta0: δ0, a bound on ‖θ − θ0‖; by default one that covers B. At 0, with no
            `value_bound`, θ is known: the teacher plans once, exactly, on θ0.
        lam: λ ≥ 1, the ridge penalty; by default max(1, 1/δ0²). The likelihood set takes any
            λ > 0, by default 0.2/δ0².
        delta: δ, the probability with which the set may miss θ.
        value_bound: C ≥ C*. By default it is estimated as the largest finite optimal value over
            θ0, B's vertices and a fixed sample of B.
        radius_scale: Multiplies the first term of Lemma 1's radius, or the likelihood set's
            whole radius. Below 1 the guarantee is void.
        planner: `"fast"`, or `"paper"` for Algorithm 2 as printed.
        inner: `"exact"`, or `"projection"`, which is not always optimistic.
        share_plans: Whether episodes whose set contains B share their plans.
        confidence: `"ridge"`, Lemma 1's set and the default; `"likelihood"`; or a `ConfidenceSet`
            of your own, which `lam`, `delta`, `radius_scale` and `inner` do not reach.

    Example:
        >>> teacher = jaxteach.OptimisticTeacher(theta0=[0.5, 0.5], delta0=0.5, lam=4)
        >>> int(jaxteach.summarize(jaxteach.sweep(scenario, teacher)).reached[0])
        100
    """

    kind = "optimistic"
    teaches = Problem

    theta0: settings.Theta0 = None
    delta0: settings.Delta0 = None
    lam: Annotated[ArrayLike | None, Check("number", least=_least_penalty, most=1e12)] = None
    delta: Annotated[ArrayLike, Check("number", above=0, below=1)] = 0.1
    value_bound: Annotated[ArrayLike | None, Check("number", above=0, most=1e15)] = None
    radius_scale: Annotated[ArrayLike, Check("number", least=0)] = 1.0
    planner: Annotated[PlannerName, Check("choice", options=get_args(PlannerName))] = static(
        default="fast"
    )
    inner: Annotated[Inner, Check("choice", options=get_args(Inner))] = static(default="exact")
    share_plans: Annotated[bool, Check("flag")] = static(default=True)
    confidence: Annotated[
        str | ConfidenceSet | None, Check("instance", kind=ConfidenceSet, names=SETS), ADDED
    ] = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if isinstance(self.confidence, str):
            object.__setattr__(self, "confidence", _Name(self.confidence))

    def with_solutions(self, solver: Solver) -> Self:
        teacher, feasible = super().with_solutions(solver), solver.problem.feasible
        if not solver.on_host:
            return teacher  # `prepare` does the same, and θ0 may be traced
        if self.delta0 == 0 or (self.delta0 is None and feasible.dimension == 0):
            return teacher.replace(value_bound=None)  # θ is known
        theta0 = feasible.base_point() if self.theta0 is None else self.theta0
        return teacher.replace(value_bound=self.value_bound or solver.largest_cost(theta0))

    def prepare(self, key: Array, problem: Problem) -> _Shared:
        problem = jax.tree.map(jnp.asarray, problem)
        theta0 = settings.prior_center(problem, self.theta0)
        delta0, lam = settings.radius_and_penalty(problem, theta0, self.delta0, self.lam)
        largest, on_theta0 = self.value_bound, None
        if largest is None:
            plans = lax.map(
                lambda theta: ExactPlan.of(problem, theta), bound_candidates(problem, theta0)
            )
            usable = jnp.isfinite(plans.values) & plans.converged[:, None]
            largest = jnp.max(jnp.where(usable, plans.values, 0))
            on_theta0 = take(plans, 0)
        delta, bound, scale = (
            jnp.asarray(number, problem.dtype)
            for number in (self.delta, largest, self.radius_scale)
        )
        confidence = self.confidence or "ridge"
        if confidence == "ridge":
            confidence = RidgeEllipsoid(lam, delta0, delta, bound, scale, self.inner)
        elif confidence == "likelihood":
            given = None if self.lam is None else lam
            confidence = LikelihoodEllipsoid(given, delta, scale, self.inner)
        elif not isinstance(confidence, ConfidenceSet):
            raise InputError(f"confidence must be in {SETS} or a ConfidenceSet, not {confidence!r}")
        published = isinstance(confidence, RidgeEllipsoid)
        pace = PaperPace(lam) if published else FarSightedPace(bound)
        first = Evidence.start(confidence, confidence.init(problem, theta0, delta0))
        backup = OptimisticBackup.of(problem, tight=not published)
        schedule = Schedule(problem, backup, confidence, first, pace, bound, self.planner)
        # A projected minimum depends on the whole ellipsoid, even when that contains B.
        sharing = self.share_plans and self.inner == "exact"
        sharing &= type(confidence).covers_feasible is not ConfidenceSet.covers_feasible
        table, info = schedule.shared_plans(beyond_first=sharing)
        learning = ready = jnp.bool_(True)
        if on_theta0 is not None:
            learning, ready = delta0 > 0, on_theta0.converged
            exact = Policy(on_theta0.finite_values, pack(on_theta0.best))
            table, info = jax.tree.map(
                lambda stack, once: stack.at[0].set(jnp.where(learning, stack[0], once)),
                (table, info),
                (exact, PlanInfo(cut=problem.feasible.dimension > 0)),
            )
        flags = pack(jnp.stack(jax.tree.leaves(info), axis=-1))[:, 0]
        return _Shared(schedule, table, flags, schedule.expectations(table), learning, ready)

    def ready(self, shared: _Shared) -> Array:
        return shared.ready

    def init(self, key: Array, shared: _Shared, previous: _State | None) -> _State:
        schedule, own = shared.schedule, take(shared.table, 0)
        state = previous or _State(schedule.first, jnp.int32(0), own)
        if isinstance(schedule.pace, PaperPace):
            return state
        if previous is None:
            return state.replace(info=_unpacked(shared.table_info[0]), carried=jnp.bool_(False))
        return state.replace(carried=~schedule.calls_for_plan(state.evidence))

    def recall(self, shared: _Shared, state: _State) -> tuple[_State, PlanInfo, Array]:
        return _recalled(shared, state)

    def plan(self, key: Array, shared: _Shared, state: _State) -> tuple[_State, PlanInfo]:
        def own_plan() -> tuple[Policy, PlanInfo]:
            region = shared.schedule.region(state.evidence)
            guess = _ValuesInForce(shared, state)(slice(None))
            return shared.schedule.plan(region, state.evidence.steps, guess)

        # A wrapper or a subclass may skip `recall`, and must get the same plans.
        recalled, info, found = _recalled(shared, state)
        own, info = loops.when(~found, own_plan, (state.own, info))
        state = recalled.replace(entry=jnp.where(found, recalled.entry, _OWN), own=own)
        return state if state.info is None else state.replace(info=info), info

    def act(
        self, key: Array, shared: _Shared, state: _State, position: Array
    ) -> tuple[Array, _State]:
        from_table = gather(shared.table.best, state.entry, position)
        best = _unless_shared(state, lambda: state.own.best[position], from_table)
        return choose_packed(key, best, shared.schedule.problem.num_actions), state

    def observe(
        self, key: Array, shared: _Shared, state: _State, transition: Transition
    ) -> tuple[_State, Array]:
        schedule, values = shared.schedule, _ValuesInForce(shared, state)
        statistics = schedule.confidence.update(
            schedule.problem, state.evidence.statistics, transition, values
        )
        evidence = state.evidence.updated(statistics)
        return state.replace(evidence=evidence), schedule.calls_for_plan(evidence) & shared.learning

    def estimate(self, shared: _Shared, state: _State, position: Array) -> tuple[Array, Array]:
        return shared.schedule.region(state.evidence).nearest, _ValuesInForce(shared, state)(
            position
        )

    def inspect(self, shared: _Shared, state: _State) -> dict[str, Array]:
        schedule, evidence = shared.schedule, state.evidence
        return schedule.confidence.inspect(schedule.problem, evidence.statistics, evidence.steps)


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


def _recalled(shared: _Shared, state: _State) -> tuple[_State, PlanInfo, Array]:
    """Look for the plan that is due among the shared ones, unless the last lesson's stands."""
    recalled, info, found = _shared_plan(shared, state)
    if state.carried is None or state.info is None:
        return recalled, info, found
    recalled, info = select(state.carried, (state, state.info), (recalled, info))
    return recalled.replace(info=info, carried=jnp.bool_(False)), info, found | state.carried


def _shared_plan(shared: _Shared, state: _State) -> tuple[_State, PlanInfo, Array]:
    confidence, evidence, steps = shared.schedule.confidence, state.evidence, state.evidence.steps
    covers = confidence.covers_feasible(shared.schedule.problem, evidence.statistics, steps)
    tabled = computed_once((steps < len(shared.table.values)) & covers)
    found = (steps == 0) | ~shared.learning | tabled
    entry = jnp.where(found & shared.learning, steps, 0)
    info = _unpacked(gather(shared.table_info, entry))
    return state.replace(evidence=evidence.replanned(confidence), entry=entry), info, found


def _unpacked(flags: Array) -> PlanInfo:
    return PlanInfo(*(flags >> bit & 1 > 0 for bit in range(4)))


class _ValuesInForce(Values):
    """Reads V without copying a shared plan into the lane."""

    def __init__(self, shared: _Shared, state: _State) -> None:
        self.shared, self.state = shared, state
        self.own = Values(lambda states: state.own.values[states])

    def __call__(self, states: Any) -> Array:
        table, entry = self.shared.table.values, self.state.entry
        from_table = (
            gather(table, entry)[states]
            if isinstance(states, slice)
            else gather(table, entry, states)
        )
        return _unless_shared(self.state, partial(self.own, states), from_table)

    def expected(self, problem: Problem, transition: Transition) -> Array:
        if (table := self.shared.expectations) is None:
            return super().expected(problem, transition)
        place = transition.state, transition.action, self.state.entry
        looked_up = gather(table, jnp.arange(len(table), dtype=jnp.int32), *place)
        computed = partial(self.own.expected, problem, transition)
        return _unless_shared(self.state, computed, looked_up)


def _unless_shared(state: _State, own: Callable[[], Array], from_table: Array) -> Array:
    """On a CPU, pay for reading a lane's own plan only while some lane has one."""
    if on_gpu():
        return jnp.where(state.entry == _OWN, own(), from_table)
    return loops.when(state.entry == _OWN, own, from_table)

"""The engine as one pure function, for use inside the caller's own JAX code."""

from functools import partial
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.engine.contract import require_able
from jaxteach.core.engine.driver import Driver
from jaxteach.core.engine.outcome import Outcome, Status, Trajectory
from jaxteach.core.engine.pool import Pool, Queue
from jaxteach.core.engine.rehearsal import rehearse
from jaxteach.core.engine.simulator import Simulator
from jaxteach.core.engine.sizing import pool_shape
from jaxteach.core.engine.streams import MAX_STEPS, EpisodeId
from jaxteach.core.learners.protocol import LearnerProcess
from jaxteach.core.learners.table import TableLearner
from jaxteach.core.numerics import loops
from jaxteach.core.numerics.integers import as_given, saturated
from jaxteach.core.numerics.pytree import cast, static
from jaxteach.core.planning.bellman import Solution
from jaxteach.core.problem.problem import Learner, Problem, one_theta
from jaxteach.core.problem.task import Task
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.core.teachers.services import Context, Solver
from jaxteach.errors import InputError

_MOST_EPISODES = 2**30


class Simulation(Outcome):
    """What `simulate` returns. Each array is `[N]`. `summarize`, `regret` and the plots take it.

    Attributes:
        cost: The cost paid.
        adjusted_cost: An estimate of its mean that leaves out the learner's luck.
        optimal_cost: V* at the start.
        steps: The instructions given.
        plans: The plans made.
        cut_plans: Those whose set was smaller than B.
        empty_sets: Those whose set missed B.
        status: `Status` flags.
        reached: Whether the learner reached the goal.
        starts: The state that the episode began in.
        trajectory: If asked for: `state`, `action`, `next_state`, `plans` and the dict `teacher`,
            each `[N, max_steps]`. Past an episode's end, integers are −1 and the rest 0.

    Example:
        >>> teacher, starts = jaxteach.ThompsonTeacher(num_particles=16), jnp.zeros(100, int)
        >>> episodes = jaxteach.simulate(jax.random.key(0), problem, learner, teacher, starts)
        >>> print(f"{episodes.optimal_cost[0]:.1f}", jaxteach.summarize(episodes).reached[0])
        2.7 100
    """

    starts: Array
    optimal_cost: Array
    trajectory: Trajectory | None
    repeats: int = static()


def simulate(
    key: Array,
    problem: Problem | Task,
    learner: Learner | LearnerProcess,
    teacher: Teacher,
    starts: ArrayLike,
    *,
    max_steps: ArrayLike = 10_000,
    repeats: int = 1,
    trajectories: bool = False,
) -> Simulation:
    """Run an independent episode from each of `starts`, `[N]`, with one learner.

    Works under `jit`, `vmap`, `scan` and `shard_map`. Many starts in one call share a pool of
    lanes, which beats `vmap` over calls. Unlike `sweep`, it checks no value and raises no
    warning, so read the status; a start that is not a state has `Status.NOT_ALLOWED`.

    Instructions are discrete, so the gradient of a cost in a teacher's weights is zero. Take a
    score-function gradient from the trajectories.

    Args:
        key: Any JAX key.
        problem: What the teacher knows.
        learner: The truth. With a `TaskScenario`'s, the `optimal_cost` is NaN.
        teacher: Any.
        starts: `[N]` states; zeros for a learner whose state is hidden.
        max_steps: The cap on an episode, which counts for at most 2²⁸ − 1.
        repeats: Teach this many times in a row from each start, keeping what the teacher has
            learnt. Above 1, every result has that axis after N.
        trajectories: Whether to record every step. `max_steps` is then a shape: it cannot be
            traced, and should be small.

    Returns:
        A `Simulation`.

    Example:
        >>> teacher, starts = jaxteach.ThompsonTeacher(num_particles=16), jnp.zeros(100, int)
        >>> outcome = jaxteach.simulate(jax.random.key(0), problem, learner, teacher, starts)
        >>> outcome.cost.shape, bool(outcome.reached.all())
        ((100,), True)
    """
    given = as_given(starts)
    if given.ndim != 1 or not given.size or not jnp.issubdtype(given.dtype, jnp.integer):
        raise ValueError(f"starts must be [N] integers, not {given.dtype} of shape {given.shape}")
    _require_shape("repeats", repeats, _MOST_EPISODES // len(given))
    if trajectories:
        _require_shape("with trajectories, max_steps", max_steps, MAX_STEPS)
    require_able(teacher, problem, hidden=not isinstance(learner, Learner))
    if isinstance(learner, Learner):
        learner = learner.replace(theta=one_theta(jnp.asarray(learner.theta))[None])
        solver, hidden = Solver(problem, learner), None
    elif learner.count == 1:
        solver, problem = Solver(problem), cast(problem, jax.dtypes.canonicalize_dtype(float))
        hidden = cast(learner, problem.dtype).traced(problem.instructions.blank())
    else:
        raise InputError(f"one learner is needed here, and there are {learner.count}")
    teacher = teacher.with_defaults(Context(solver.problem)).with_solutions(solver)
    driver, truth = rehearse(teacher, problem, None, hidden), hidden or solver.truth()
    limits = saturated(given), saturated(max_steps)
    shapes = {"repeats": int(repeats), "logged": int(max_steps) if trajectories else 0}  # type: ignore[arg-type]
    simulation: Simulation = _simulate(key, problem, truth, driver, *limits, **shapes)
    return simulation


def _require_shape(name: str, size: Any, most: int) -> None:
    if not isinstance(size, Integral) or not 1 <= int(size) <= most:
        raise ValueError(
            f"{name} must be a whole number from 1 to {most:,} that is not traced, not {size}"
        )


@partial(jax.jit, static_argnames=("repeats", "logged"))
def _simulate(
    key: Array,
    problem: Any,
    truth: tuple[Learner, Solution] | LearnerProcess,
    driver: Driver,
    starts: Array,
    max_steps: Array,
    repeats: int,
    logged: int,
) -> Simulation:
    # The streams rely on this generator's keys, whichever the caller uses.
    bits = jax.random.bits(key, (2, 2), jnp.uint32)
    for_teacher, for_episodes = jax.random.wrap_key_data(bits, impl="threefry2x32")
    driver, ready = cast(driver, problem.dtype).prepared(for_teacher, for_episodes, problem)
    if isinstance(truth, LearnerProcess):
        learners, optimum = truth, jnp.full(1, jnp.nan)
    else:
        learner, solution = cast(truth[0], problem.dtype), truth[1]
        learners = TableLearner.of(problem, learner, problem.dtype, solution)
        optimum, ready = solution.values[0], ready & solution.converged[0]
    simulator = Simulator(driver, learners, jnp.minimum(max_steps, MAX_STEPS))

    runs, count = len(starts), len(starts) * repeats
    shape = pool_shape(simulator, problem, runs, repeats)
    widths = {name: min(getattr(shape, name), runs) for name in ("lanes", "seats", "batch")}
    shape = shape._replace(**widths, capacity=count, logged_rounds=int(logged > 0))
    slots, starts = jnp.arange(count, dtype=jnp.int32), jnp.repeat(starts, repeats)
    real = (starts >= 0) & (starts < len(optimum))
    ids = EpisodeId(jnp.zeros_like(starts), jnp.where(real, starts, 0), *divmod(slots, repeats))
    queue = Queue(ids, jnp.int32(count))
    pool: Pool = jax.tree.map(jnp.zeros_like, Pool.abstract(simulator, shape))
    if logged:
        pool, trajectory = _recorded(pool, simulator, queue, logged)
    else:
        pool, trajectory = pool.advance(simulator, queue, jnp.int32(2**31 - 1), plans=True), None
    outcome = pool.outcomes
    outcome = outcome.replace(status=jnp.where(real, outcome.status, int(Status.NOT_ALLOWED)))
    outcome = outcome.flag(Status.NOT_CONVERGED, ~ready)
    optimal = optimum[ids.start].astype(outcome.cost.dtype)
    simulation = Simulation(
        **vars(outcome), starts=starts, optimal_cost=optimal, trajectory=trajectory, repeats=repeats
    )
    axes = (runs, repeats) if repeats > 1 else (runs,)
    shaped: Simulation = jax.tree.map(lambda leaf: leaf.reshape(*axes, *leaf.shape[1:]), simulation)
    return shaped


def _recorded(pool: Pool, simulator: Simulator, queue: Queue, steps: int) -> tuple[Pool, Any]:
    """Work through `queue` a round at a time, and move each round's log into the trajectories."""
    assert pool.log is not None

    def blank(logged: Array) -> Array:
        padding = -1 if jnp.issubdtype(logged.dtype, jnp.signedinteger) else 0
        return jnp.full((pool.shape.capacity, steps, *logged.shape[3:]), padding, logged.dtype)

    def one_round(carry: tuple[Pool, Any]) -> tuple[Pool, Any]:
        pool = carry[0].advance(simulator, queue, jnp.int32(1), plans=True)
        log: Any = pool.log
        place = log.slot, jnp.where(log.step > 0, log.step - 1, steps)
        return pool, jax.tree.map(
            lambda whole, new: whole.at[place].set(new, mode="drop"), carry[1], log.record
        )

    first = pool, jax.tree.map(blank, pool.log.record)
    return loops.while_loop(lambda carry: carry[0].busy(queue), one_round, first)

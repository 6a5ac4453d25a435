"""The engine as one pure function, for use inside the caller's own JAX code."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.engine.driver import Driver
from jaxteach.core.engine.outcome import Outcome, Status
from jaxteach.core.engine.pool import Pool, Queue
from jaxteach.core.engine.rehearsal import rehearse
from jaxteach.core.engine.simulator import Simulator
from jaxteach.core.engine.sizing import pool_shape
from jaxteach.core.engine.streams import MAX_STEPS, EpisodeId
from jaxteach.core.learners.table import TableLearner
from jaxteach.core.numerics.integers import as_given, saturated
from jaxteach.core.numerics.pytree import cast
from jaxteach.core.planning.bellman import Solution
from jaxteach.core.problem.problem import Learner, Problem, one_theta
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.core.teachers.services import Context, Solver


def simulate(
    key: Array,
    problem: Problem,
    learner: Learner,
    teacher: Teacher,
    starts: ArrayLike,
    *,
    max_steps: ArrayLike = 10_000,
) -> Outcome:
    """Run an independent episode from each of `starts`, `[N]`, with one learner.

    Works under `jit`, `vmap`, `scan` and `shard_map`. Many starts in one call share a pool of
    lanes, which beats `vmap` over calls. Unlike `sweep`, it checks no value and raises no
    warning, so read the status; a start that is not a state has `Status.NOT_ALLOWED`.
    `max_steps` counts for at most 2²⁸ − 1.

    Returns:
        `cost`, `adjusted_cost`, `steps`, `plans`, `cut_plans`, `empty_sets`, `status` and
        `reached`, each `[N]`.

    Example:
        >>> teacher, starts = jaxteach.ThompsonTeacher(num_particles=16), jnp.zeros(100, int)
        >>> outcome = jaxteach.simulate(jax.random.key(0), problem, learner, teacher, starts)
        >>> outcome.cost.shape, bool(outcome.reached.all())
        ((100,), True)
    """
    given = as_given(starts)
    if given.ndim != 1 or not given.size or not jnp.issubdtype(given.dtype, jnp.integer):
        raise ValueError(f"starts must be [N] integers, not {given.dtype} of shape {given.shape}")
    learner = learner.replace(theta=one_theta(jnp.asarray(learner.theta))[None])
    solver, teacher = Solver(problem, learner), teacher.with_defaults(Context(problem))
    driver = rehearse(teacher.with_solutions(solver), problem)
    limits = saturated(given), saturated(max_steps)
    outcome: Outcome = _simulate(key, problem, *solver.truth(), driver, *limits)
    return outcome


@jax.jit
def _simulate(
    key: Array,
    problem: Problem,
    learner: Learner,
    solution: Solution,
    driver: Driver,
    starts: Array,
    max_steps: Array,
) -> Outcome:
    # The streams rely on this generator's keys, whichever the caller uses.
    bits = jax.random.bits(key, (2, 2), jnp.uint32)
    for_teacher, for_episodes = jax.random.wrap_key_data(bits, impl="threefry2x32")
    learner, driver = cast((learner, driver), problem.dtype)
    driver, ready = driver.prepared(for_teacher, for_episodes, problem)
    learners = TableLearner.of(problem, learner, problem.dtype, solution)
    simulator = Simulator(driver, learners, jnp.minimum(max_steps, MAX_STEPS))

    count = len(starts)
    shape = pool_shape(simulator, problem, count)
    widths = {name: min(getattr(shape, name), count) for name in ("lanes", "seats", "batch")}
    shape = shape._replace(**widths, capacity=count)
    real, zeros = (starts >= 0) & (starts < problem.num_states), jnp.zeros_like(starts)
    episode_ids = EpisodeId(
        zeros, jnp.where(real, starts, 0), jnp.arange(count, dtype=jnp.int32), zeros
    )
    queue, endless = Queue(episode_ids, jnp.int32(count)), jnp.int32(2**31 - 1)
    pool: Pool = jax.tree.map(jnp.zeros_like, Pool.abstract(simulator, shape))
    outcome = pool.advance(simulator, queue, endless, plans=True).outcomes
    outcome = outcome.replace(status=jnp.where(real, outcome.status, int(Status.NOT_ALLOWED)))
    return outcome.flag(Status.NOT_CONVERGED, ~(ready & solution.converged[0]))

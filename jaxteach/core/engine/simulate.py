"""The engine as one pure function, for use inside the caller's own JAX code."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.engine.driver import Driver
from jaxteach.core.engine.outcome import Outcome, Status
from jaxteach.core.engine.pool import Pool, PoolShape, Queue
from jaxteach.core.engine.rehearsal import rehearse
from jaxteach.core.engine.simulator import Simulator
from jaxteach.core.engine.sizing import pool_shape
from jaxteach.core.engine.streams import MAX_STEPS, EpisodeId
from jaxteach.core.engine.world import World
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

    Returns:
        `cost`, `adjusted_cost`, `steps`, `plans`, `cut_plans`, `empty_sets`, `status` and
        `reached`, each `[N]`.

    Example:
        >>> teacher, starts = jaxteach.ThompsonTeacher(num_particles=16), jnp.zeros(100, int)
        >>> outcome = jaxteach.simulate(jax.random.key(0), problem, learner, teacher, starts)
        >>> outcome.cost.shape, bool(outcome.reached.all())
        ((100,), True)
    """
    starts = jnp.asarray(starts)
    if starts.ndim != 1 or not starts.size or not jnp.issubdtype(starts.dtype, jnp.integer):
        raise ValueError(f"starts must be [N] integers, not {starts.dtype} of shape {starts.shape}")
    learner = learner.replace(theta=one_theta(jnp.asarray(learner.theta))[None])
    solver, teacher = Solver(problem, learner), teacher.with_defaults(Context(problem))
    driver = rehearse(teacher.with_solutions(solver), problem)
    limits = starts.astype(jnp.int32), jnp.asarray(max_steps, jnp.int32), jax.default_backend()
    outcome: Outcome = _simulate(key, problem, *solver.truth(), driver, *limits)
    return outcome


@partial(jax.jit, static_argnames="platform")
def _simulate(
    key: Array,
    problem: Problem,
    learner: Learner,
    solution: Solution,
    driver: Driver,
    starts: Array,
    max_steps: Array,
    platform: str,
) -> Outcome:
    # The streams rely on this generator's keys, whichever the caller uses.
    bits = jax.random.bits(key, (2, 2), jnp.uint32)
    for_teacher, for_episodes = jax.random.wrap_key_data(bits, impl="threefry2x32")
    learner, driver = cast((learner, driver), problem.dtype)
    driver, ready = driver.prepared(for_teacher, for_episodes, problem)
    world = World.of(problem, learner, solution=solution)
    simulator = Simulator(driver, world, jnp.minimum(max_steps, MAX_STEPS))

    count, widest = len(starts), pool_shape(simulator, platform, 1, 0)
    shape = PoolShape(min(widest.lanes, count), min(widest.batch, count), count)
    real, zeros = (starts >= 0) & (starts < problem.num_states), jnp.zeros_like(starts)
    episode_ids = EpisodeId(
        zeros, jnp.where(real, starts, 0), jnp.arange(count, dtype=jnp.int32), zeros
    )
    queue, endless = Queue(episode_ids, jnp.int32(count)), jnp.int32(2**31 - 1)
    outcome = Pool.idle(simulator, shape).advance(simulator, queue, endless).outcomes
    outcome = outcome.replace(status=jnp.where(real, outcome.status, int(Status.NOT_ALLOWED)))
    return outcome.flag(Status.NOT_CONVERGED, ~(ready & solution.converged[0]))

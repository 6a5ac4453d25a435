"""The teacher's side of an episode, compiled step by step, with the simulator's random streams."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.engine.streams import EpisodeId, Stream, episode_key, instance_keys, step_key
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.protocol import Teacher, Transition


class Decision(PyTree):
    """The moment before a transition: the teacher has planned, and chosen `action`.

    `theta` and `cost_to_go` are None for a teacher that gives no estimate.
    """

    key: Array
    steps: Array
    position: Array
    state: Any
    action: Array
    converged: Array
    theta: Array | None
    cost_to_go: Array | None


@jax.jit
def prepare(teacher: Teacher, problem: Problem) -> tuple[Any, Any]:
    """Return what the teacher shares, and whether that is ready."""
    shared = teacher.prepare(instance_keys(0, 0)[0], problem)
    return shared, teacher.ready(shared)


@jax.jit
def begin(teacher: Teacher, shared: Any, episode_id: EpisodeId, previous: Any) -> tuple[Array, Any]:
    """Return an episode's key, and the teacher's first state."""
    key = episode_key(instance_keys(0, 0)[1], episode_id)
    return key, teacher.init(step_key(key, Stream.INIT, jnp.int32(0)), shared, previous)


@jax.jit
def observe(
    teacher: Teacher, shared: Any, decision: Decision, transition: Transition
) -> tuple[Any, Array]:
    """Return the teacher's state after a transition, and whether a plan is due."""
    state, due = teacher.observe(
        step_key(decision.key, Stream.OBSERVE, decision.steps), shared, decision.state, transition
    )
    return state, jnp.asarray(due) & ~transition.done


@jax.jit
def decide(
    teacher: Teacher, shared: Any, key: Array, steps: Array, position: Array, state: Any, due: Array
) -> Decision:
    """Plan if that is due, and choose an instruction."""

    def recalled() -> tuple[Any, Array]:
        found_state, info, found = teacher.recall(shared, state)
        result: tuple[Any, Array] = lax.cond(
            found, lambda: (found_state, jnp.asarray(info.converged)), planned
        )
        return result

    def planned() -> tuple[Any, Array]:
        new_state, info = teacher.plan(step_key(key, Stream.PLAN, steps), shared, state)
        return new_state, jnp.asarray(info.converged)

    converged = jnp.bool_(True)
    if type(teacher).plan is not Teacher.plan:
        state, converged = lax.cond(due, recalled, lambda: (state, jnp.bool_(True)))
    action, state = teacher.act(step_key(key, Stream.ACT, steps), shared, state, position)
    estimates = type(teacher).estimate is not Teacher.estimate
    theta, cost = teacher.estimate(shared, state, position) if estimates else (None, None)
    return Decision(
        key, steps, position, state, jnp.asarray(action, jnp.int32), converged, theta, cost
    )

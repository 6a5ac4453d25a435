"""One episode of one teacher with one learner."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxteach.core.engine.outcome import ENDED, Outcome, Status, Trajectory
from jaxteach.core.engine.streams import EpisodeId, Stream, episode_key, step_key, step_keys
from jaxteach.core.engine.world import World
from jaxteach.core.numerics.pytree import PyTree, select
from jaxteach.core.teachers.protocol import PlanInfo, Teacher, WhiteBoxTeacher


class Episode(PyTree):
    """An episode in progress."""

    key: Array
    learner: Array
    position: Array
    teacher_state: Any
    plan_due: Array
    outcome: Outcome
    lost: Array  # [2]: what rounding has dropped from the cost and the adjusted cost

    @property
    def running(self) -> Array:
        """Whether it has not ended."""
        return ~self.outcome.has(ENDED)


class Simulator(PyTree):
    """All that episodes have in common, and the three things that can happen to one."""

    world: World
    teacher: Teacher
    shared: Any
    key: Array
    max_steps: Array

    @property
    def plans(self) -> bool:
        """Whether the teacher has a `plan` method."""
        return type(self.teacher).plan is not Teacher.plan

    def begin(self, episode_id: EpisodeId, previous: Any = None) -> Episode:
        """Start an episode, after one that left the teacher in the state `previous`."""
        key, zero = episode_key(self.key, episode_id), jnp.int32(0)
        state = self.teacher.init(step_key(key, Stream.INIT, zero), self.shared, previous)
        if isinstance(self.teacher, WhiteBoxTeacher):
            state = self.teacher.meet(self.shared, state, episode_id.learner)
        optimum = self.world.solution.values[episode_id.learner, episode_id.start]
        outcome = Outcome.start(adjusted_cost=optimum)
        outcome = outcome.flag(Status.REACHED, self.world.goal[episode_id.start])
        lost = jnp.zeros(2, optimum.dtype)
        return Episode(
            key, episode_id.learner, episode_id.start, state, jnp.bool_(self.plans), outcome, lost
        )

    def recall(self, episode: Episode) -> Episode:
        """Take the plan that is due from those that the teacher shares, if it is there."""
        state, info, found = self.teacher.recall(self.shared, episode.teacher_state)
        return select(
            found & episode.plan_due & episode.running, _planned(episode, state, info), episode
        )

    def plan(self, episode: Episode) -> Episode:
        """Make the plan that is due."""
        key = step_key(episode.key, Stream.PLAN, episode.outcome.steps)
        return _planned(episode, *self.teacher.plan(key, self.shared, episode.teacher_state))

    def step(self, episode: Episode) -> tuple[Episode, Trajectory]:
        """Give one instruction and see what the learner does. An ended or waiting episode stays."""
        world = self.world
        teacher = self.teacher
        outcome = episode.outcome
        position = episode.position
        for_learner, for_act, for_observe = step_keys(episode.key, outcome.steps)
        action, state = teacher.act(for_act, self.shared, episode.teacher_state, position)
        action = _as_action(action)
        transition = world.move(for_learner, episode.learner, position, action)
        state, replan = teacher.observe(for_observe, self.shared, state, transition)

        paid = jnp.stack(
            [world.cost[position, action], world.regret(episode.learner, position, action)]
        )
        totals, lost = _add(jnp.stack([outcome.cost, outcome.adjusted_cost]), episode.lost, paid)
        legal = (action >= 0) & (action < world.cost.shape[1]) & world.allowed[position, action]
        ended = (
            outcome.replace(cost=totals[0], adjusted_cost=totals[1], steps=outcome.steps + 1)
            .flag(Status.NOT_ALLOWED, ~legal)
            .flag(Status.REACHED, legal & transition.done)
            .flag(
                Status.TRUNCATED, legal & ~transition.done & (outcome.steps + 1 >= self.max_steps)
            )
        )
        moved = episode.replace(
            position=transition.next_state,
            teacher_state=state,
            plan_due=jnp.logical_and(replan, self.plans),
            outcome=ended,
            lost=lost,
        )
        seen = teacher.inspect(self.shared, state)
        record = Trajectory(position, action, transition.next_state, outcome.plans, seen)
        return select(episode.running & ~episode.plan_due, moved, episode), record


def _planned(episode: Episode, state: Any, info: PlanInfo) -> Episode:
    return episode.replace(
        teacher_state=state, plan_due=jnp.bool_(False), outcome=episode.outcome.count(info)
    )


def _as_action(action: Array) -> Array:
    action = jnp.asarray(action)
    if action.shape != () or not jnp.issubdtype(action.dtype, jnp.integer):
        raise TypeError(f"act must return one integer, not {action.dtype} of shape {action.shape}")
    return action.astype(jnp.int32)


def _add(totals: Array, lost: Array, terms: Array) -> tuple[Array, Array]:
    """Kahan's sum: a plain float32 one is off by 1% after a million steps."""
    terms = terms + lost
    sums = totals + terms
    return sums, jnp.where(jnp.isfinite(sums), terms - (sums - totals), 0)

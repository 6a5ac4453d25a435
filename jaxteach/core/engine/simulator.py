"""One episode of one teacher with one learner."""

import jax.numpy as jnp
from jax import Array

from jaxteach.core.engine.driver import Driver, Episode
from jaxteach.core.engine.outcome import Status, Trajectory
from jaxteach.core.engine.streams import EpisodeId, step_keys
from jaxteach.core.engine.world import World
from jaxteach.core.numerics.pytree import PyTree, select


class Simulator(PyTree):
    """All that episodes have in common: the teacher, the learners and the cap on steps."""

    driver: Driver
    world: World
    max_steps: Array

    def begin(self, episode_id: EpisodeId, previous: Episode | None = None) -> Episode:
        """Start an episode, after any `previous` one with this learner."""
        optimum = self.world.solution.values[episode_id.learner, episode_id.start]
        episode = self.driver.begin(episode_id, optimum, previous)
        at_goal = self.world.goal[episode_id.start]
        return episode.replace(outcome=episode.outcome.flag(Status.REACHED, at_goal))

    def step(self, episode: Episode) -> tuple[Episode, Trajectory]:
        """Give one instruction and see what the learner does. An ended or waiting episode stays."""
        world, learner, position = self.world, episode.learner, episode.position
        for_learner, for_act, for_observe = step_keys(episode.key, episode.outcome.steps)
        action, moved = self.driver.act(for_act, episode)
        transition = world.move(for_learner, learner, position, action)
        moved = self.driver.observe(for_observe, moved, transition)

        outcome = moved.outcome
        paid = jnp.stack([world.cost[position, action], world.regret(learner, position, action)])
        totals, lost = _add(jnp.stack([outcome.cost, outcome.adjusted_cost]), episode.lost, paid)
        legal = (action >= 0) & (action < world.cost.shape[1]) & world.allowed[position, action]
        outcome = (
            outcome.replace(cost=totals[0], adjusted_cost=totals[1])
            .flag(Status.NOT_ALLOWED, ~legal)
            .flag(Status.REACHED, legal & transition.done)
            .flag(Status.TRUNCATED, legal & ~transition.done & (outcome.steps >= self.max_steps))
        )
        seen = self.driver.inspect(moved)
        record = Trajectory(position, action, transition.next_state, outcome.plans, seen)
        moved = moved.replace(outcome=outcome, lost=lost)
        return select(episode.running & ~episode.plan_due, moved, episode), record


def _add(totals: Array, lost: Array, terms: Array) -> tuple[Array, Array]:
    """Kahan's sum: a plain float32 one is off by 1% after a million steps."""
    terms = terms + lost
    sums = totals + terms
    return sums, jnp.where(jnp.isfinite(sums), terms - (sums - totals), 0)

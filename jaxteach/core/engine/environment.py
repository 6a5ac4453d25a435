"""Learners as a reinforcement-learning environment of pure functions."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.learners.table import Place, TableLearner
from jaxteach.core.numerics.integers import as_given, as_index
from jaxteach.core.numerics.pytree import PyTree, select
from jaxteach.errors import InputError


class EnvironmentState(PyTree):
    """What an `Environment`'s `reset` and `step` return.

    Attributes:
        position: The learner's state.
        allowed: The instructions that it allows, `[A]` booleans.
        cost: That of the last step.
        legal: Whether the last instruction was allowed.
        terminated: Whether the learner is at the goal.
        truncated: Whether `max_steps` has been reached.
        steps: The instructions given.
        learner: Which of the scenario's learners it is. A black-box teacher must not read this.

    Example:
        >>> state = jaxteach.make_environment(scenario).reset(jax.random.key(0))
        >>> print(state.allowed, state.steps, state.terminated)
        [ True  True] 0 False
    """

    position: Array
    allowed: Array
    cost: Array
    legal: Array
    terminated: Array
    truncated: Array
    steps: Array
    learner: Array


class Environment(PyTree):
    """`reset` and `step`, for one episode. Build one with `make_environment`, and `vmap` it.

    Both return an `EnvironmentState`. An instruction that is not allowed leaves the learner where
    it is, costs as much as the dearest, and makes `legal` False. So does a number that is no
    instruction, such as 0.5 or NaN.

    Example:
        >>> environment = jaxteach.make_environment(scenario)
        >>> keys = jax.random.split(jax.random.key(0), (2, 8))
        >>> states = jax.vmap(environment.reset)(keys[0])
        >>> jax.vmap(environment.step)(keys[1], states, jnp.zeros(8, int)).allowed.shape
        (8, 2)
    """

    population: TableLearner
    starts: Array
    max_steps: Array

    def reset(self, key: Array) -> EnvironmentState:
        """Draw a learner and a start, each uniformly."""
        learners, starts = jax.tree.map(jnp.asarray, (self.population, self.starts))
        counts = jnp.array([len(learners.theta), len(starts)], jnp.int32)
        learner, start = jax.random.randint(key, (2,), 0, counts, jnp.int32)
        position, free = starts[start], jnp.zeros((), learners.cost.dtype)
        flags = jnp.bool_(True), learners.goal[position], jnp.bool_(False)
        return EnvironmentState(
            position, learners.allowed[position], free, *flags, jnp.int32(0), learner
        )

    def step(self, key: Array, state: EnvironmentState, action: ArrayLike) -> EnvironmentState:
        """Give an instruction. Once the episode has ended, the state stays and costs nothing."""
        if (given := as_given(action)).shape or jnp.iscomplexobj(given):
            raise InputError(
                f"action must be one integer, not {given.dtype} of shape {given.shape}; "
                "use jax.vmap for a batch"
            )
        learners, action = jax.tree.map(jnp.asarray, self.population), as_index(given)
        legal = (action >= 0) & (action < len(state.allowed)) & state.allowed[action]
        # The sampler reads a key's own bits, which are random only in one that has been hashed.
        key = jax.random.wrap_key_data(jax.random.bits(key, (2,), jnp.uint32), impl="threefry2x32")
        place = Place(state.learner, state.position)
        _, move = learners.step(key, place, jnp.where(legal, action, 0))
        position, done = jnp.where(legal, move.observation, state.position), legal & move.done
        moved = EnvironmentState(
            position=position,
            allowed=learners.allowed[jnp.minimum(position, len(learners.goal) - 1)],
            cost=jnp.where(legal, move.cost, jnp.max(learners.cost)),
            legal=legal,
            terminated=done,
            truncated=~done & (state.steps + 1 >= self.max_steps),
            steps=state.steps + 1,
            learner=state.learner,
        )
        ended = state.replace(cost=jnp.zeros_like(state.cost))
        return select(state.terminated | state.truncated, ended, moved)

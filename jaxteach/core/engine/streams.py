"""Random streams. A draw depends on what it is for, never on lane, chunk or device."""

from enum import IntEnum

import jax
import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.pytree import PyTree

_STREAMS = 8
MAX_STEPS = 2**31 // _STREAMS - 1


class Stream(IntEnum):
    """Who draws. The learner has a stream to itself, so all teachers meet the same noise."""

    LEARNER = 0
    INIT = 1
    PLAN = 2
    ACT = 3
    OBSERVE = 4


class EpisodeId(PyTree):
    """Names an episode: which learner, from which state, with which seed, and which of a run."""

    learner: Array
    start: Array
    seed: Array
    repeat: Array


def instance_keys(root_seed: Array | int, instance: Array | int) -> tuple[Array, Array]:
    """Return a problem instance's key for `Teacher.prepare`, and its key for episodes."""
    key = jax.random.fold_in(jax.random.key(root_seed, impl="threefry2x32"), instance)
    return jax.random.fold_in(key, 0), jax.random.fold_in(key, 1)


def episode_key(key: Array, episode_id: EpisodeId) -> Array:
    """Return the key that all of an episode's draws come from."""
    parts = jnp.stack([episode_id.learner, episode_id.start, episode_id.seed, episode_id.repeat])
    return loops.scan(lambda key, part: (jax.random.fold_in(key, part), None), key, parts)[0]


def step_key(key: Array, stream: Stream | Array, steps: Array) -> Array:
    """Return a stream's key after `steps` transitions of the episode with this `key`."""
    return jax.random.fold_in(key, steps * _STREAMS + jnp.asarray(stream, jnp.int32))


def step_keys(key: Array, steps: Array) -> Array:
    """Return the keys for the learner, `act` and `observe`, from one pass of the generator."""
    streams = jnp.array([Stream.LEARNER, Stream.ACT, Stream.OBSERVE], jnp.int32)
    return jax.vmap(step_key, (None, 0, None))(key, streams, steps)

"""Random streams. A draw depends on what it is for, never on lane, chunk or device."""

from enum import IntEnum

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.pytree import PyTree

_STREAMS = 8
MAX_STEPS = 2**31 // _STREAMS - 1
_ROTATIONS = (17, 29, 16, 24), (13, 15, 26, 6)
_PARITY = np.uint32(0x1BD11BDA)

Words = tuple[Array, Array]


class Stream(IntEnum):
    """Who draws. The learner has a stream to itself, so all teachers meet the same noise."""

    LEARNER = 0
    INIT = 1
    PLAN = 2
    ACT = 3
    OBSERVE = 4
    LEARNER_INIT = 5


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
    words = loops.scan(lambda words, part: (_fold_in(words, part), None), _words(key), parts)[0]
    return as_key(words)


def step_key(key: Array, stream: Stream, steps: Array) -> Array:
    """Return a stream's key after `steps` transitions of the episode with this `key`."""
    return as_key(step_words(key, stream, steps))


def step_words(key: Array, stream: Stream, steps: Array) -> Words:
    """Return the two words of `step_key`, for `steps` of any shape. Apart, they vectorise."""
    words: Words = _fold_in(_words(key), steps * _STREAMS + int(stream))
    return words


def as_key(words: Words) -> Array:
    """Return the key with these two words."""
    key: Array = jax.random.wrap_key_data(jnp.stack(words), impl="threefry2x32")
    return key


def _words(key: Array) -> Words:
    first, second = jax.random.key_data(key)
    return first, second


@jax.jit
def _fold_in(words: Words, number: Array) -> Words:
    """`jax.random.fold_in`, which is Threefry-2x32 of (0, number), bit for bit.

    On a CPU, JAX's own is a loop of small kernels. Written out, it fuses into two.
    """
    number = number.astype(jnp.uint32)
    schedule = [jnp.broadcast_to(word, number.shape) for word in words]
    schedule.append(schedule[0] ^ schedule[1] ^ _PARITY)
    left, right = schedule[0], number + schedule[1]
    for group in range(1, 6):
        for turn in _ROTATIONS[group % 2]:
            left = lax.add(left, right)
            up, down = np.uint32(turn), np.uint32(32 - turn)
            turned = lax.bitwise_or(lax.shift_left(right, up), lax.shift_right_logical(right, down))
            right = lax.bitwise_xor(left, turned)
        left, right = left + schedule[group % 3], right + schedule[(group + 1) % 3] + group
    return left, right

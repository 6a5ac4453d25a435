"""Bayesian knowledge tracing by EM, for many skills at once: predict, observe, then move."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics.pytree import PyTree

PARAMETERS = "prior", "learn", "forget", "guess", "slip"
# In nats a step, for each skill.
_TOLERANCE = 1e-5


class Sequences(PyTree):
    """Answers in W lanes of length T. A lane holds sequences of one skill, end to end.

    Attributes:
        right: `[T, W]` booleans.
        first: `[T, W]`: whether a sequence starts here.
        weight: `[T, W]`: how many learners gave this very sequence; 0 for padding.
        skill: `[W]`.
    """

    right: Array
    first: Array
    weight: Array
    skill: Array


class Traced(PyTree):
    """`parameters`, `[5, skills]`, with each skill's log-likelihood and whether it has settled."""

    parameters: Array
    log_likelihood: Array
    converged: Array


def trace(shared: tuple[Sequences, Array], parameters: Array) -> Traced:
    """Run EM from `parameters`. `shared` is the data and the cap on steps."""
    data, cap = shared

    def likelihood(chances: Array) -> tuple[Array, Array]:
        lanes = _forward(data, chances[..., data.skill])
        return jnp.sum(lanes), jax.ops.segment_sum(lanes, data.skill, parameters.shape[1])

    def step(carry: tuple[Traced, Array, Array]) -> tuple[Traced, Array, Array]:
        last, current, steps = carry
        chances = jnp.stack([current, 1 - current], axis=1)
        # An event's expected count is its chance times the slope in it: the backward pass.
        slopes, scores = jax.grad(likelihood, has_aux=True)(chances)
        counts = chances * slopes
        totals = jnp.sum(counts, axis=1)
        updated = jnp.where(totals > 0, counts[:, 0] / totals, current)
        settled = last.converged | (scores - last.log_likelihood <= _TOLERANCE)
        return (
            Traced(current, scores, settled),
            jnp.where(settled[None], current, updated),
            steps + 1,
        )

    lowest = jnp.full_like(parameters[0], -jnp.inf)
    first = Traced(parameters, lowest, lowest > 0), parameters, jnp.int32(0)
    return lax.while_loop(lambda c: ~jnp.all(c[0].converged) & (c[2] <= cap), step, first)[0]


def _forward(data: Sequences, chances: Array) -> Array:
    """Return each lane's log-likelihood. `chances`, `[5, 2, W]`, are of yes and no."""
    prior, learn, forget, guess, slip = chances

    def answer(
        belief: tuple[Array, Array], row: tuple[Array, ...]
    ) -> tuple[tuple[Array, Array], Array]:
        right, first, weight = row
        known, unknown = (jnp.where(first, *pair) for pair in zip(prior, belief, strict=True))
        known *= jnp.where(weight > 0, jnp.where(right, slip[1], slip[0]), 1)
        unknown *= jnp.where(weight > 0, jnp.where(right, guess[0], guess[1]), 1)
        total = known + unknown
        known, unknown = known / total, unknown / total
        after = known * forget[1] + unknown * learn[0], known * forget[0] + unknown * learn[1]
        return after, weight * jnp.log(total)

    rows = data.right, data.first, data.weight
    return jnp.sum(lax.scan(jax.checkpoint(answer), (prior[0], prior[1]), rows)[1], axis=0)

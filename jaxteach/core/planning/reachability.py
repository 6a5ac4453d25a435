"""Which states can be brought to the goal: questions about the graph of possible transitions."""

import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics import loops
from jaxteach.core.problem.features import Features
from jaxteach.core.problem.problem import Problem

_Round = tuple[tuple[Array, Array, Array], Array]


def approach(kernel: Features, targets: Array, usable: Array) -> tuple[Array, Array]:
    """Search backwards from `targets`, `[S]`, along the `usable` pairs, `[S, A]`.

    Returns the states that can reach a target, and for each the instruction likeliest to step
    closer.
    """

    def widen(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        reached, policy, _ = carry
        chance = jnp.where(usable, _chance(kernel, reached), 0)
        new = ~reached & (jnp.max(chance, axis=1) > 0)
        policy = jnp.where(new, jnp.argmax(chance, axis=1).astype(policy.dtype), policy)
        return reached | new, policy, new.any() & ~(reached | new).all()

    first = targets, jnp.argmax(usable, axis=1).astype(jnp.int32), ~targets.all()
    return loops.while_loop(lambda carry: carry[2], widen, first)[:2]


def _shed(kernel: Features, kept: Array, usable: Array) -> tuple[Array, Array]:
    """Drop the `usable` pairs that risk leaving the `kept` states, and states left with no pair.

    Returns the states, `[S]`, and the pairs, `[S, A]`, that remain when nothing more drops.
    """

    def drop(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        kept, safe, _ = carry
        safe = safe & kept[:, None] & (_chance(kernel, ~kept) <= 0)
        return safe.any(axis=1), safe, jnp.any(safe.any(axis=1) != kept)

    return loops.while_loop(lambda carry: carry[2], drop, (kept, usable, ~kept.all()))[:2]


def sure_states(problem: Problem, kernel: Features) -> tuple[Array, Array, Array]:
    """Find the states from which some policy reaches the goal with probability 1.

    Returns those states, `[S]`, the pairs that stay among them, `[S, A]`, and such a policy, `[S]`.
    """

    def search(carry: _Round) -> _Round:
        (sure, safe, _), _ = carry
        reached, policy = approach(kernel, _ends(problem), safe)
        return (*_shed(kernel, reached, safe), jnp.any(reached != sure)), policy

    # Each round drops a state, so the loop ends within S rounds.
    everything = jnp.ones_like(problem.goal), problem.allowed, jnp.bool_(True)
    first = everything, jnp.zeros(problem.num_states, jnp.int32)
    (sure, safe, _), policy = loops.while_loop(lambda carry: carry[0][2], search, first)
    return sure, safe, policy


def may_arrive(problem: Problem, chain: Features) -> Array:
    """Return the states from which a policy's chain can reach the goal."""
    return _leads_to(chain, _ends(problem))


def must_arrive(problem: Problem, chain: Features, avoiding: Array) -> Array:
    """Return the states from which a chain is sure to reach the goal, `avoiding` some states."""
    return ~_leads_to(chain, avoiding | ~may_arrive(problem, chain))


def make_proper(problem: Problem, kernel: Features, policy: Array, proper: Array) -> Array:
    """Follow `policy` wherever it can reach the goal, and the `proper` one elsewhere."""
    return jnp.where(may_arrive(problem, kernel.follow(policy)), policy, proper)


def _ends(problem: Problem) -> Array:
    # With γ < 1 every state is one jump from the goal.
    return problem.goal | (problem.discount < 1)


def _leads_to(chain: Features, targets: Array) -> Array:
    return approach(chain, targets, jnp.ones((len(targets), 1), bool))[0]


def _chance(kernel: Features, states: Array) -> Array:
    return lax.stop_gradient(kernel.expect(states.astype(kernel.components.dtype))[0])

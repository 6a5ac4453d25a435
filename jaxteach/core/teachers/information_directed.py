"""Information-directed sampling, after Russo and Van Roy."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics.arrays import ULPS, contract, epsilon, gather
from jaxteach.core.numerics.sampling import choose
from jaxteach.core.planning.bellman import best_actions
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.belief import BayesianTeacher, Particles


class _Shared(Particles):
    entropies: Array  # of the next state under each particle, [S, A, N]


class InformationDirectedTeacher(BayesianTeacher):
    """Gives the instruction with the least squared regret for each nat that it reveals about θ.

    Regret is the belief's mean of Q* − V*, and the information is that between θ and the next
    state. So it pays to learn only while that could change what it does.

    Attributes:
        theta0: The prior's mean, `[d]`; by default the middle of B.
        delta0: The prior's spread; by default one that covers B.
        num_particles: How many to draw from that prior.
        particles: `[N, d]`, to use in its place, such as fitted types.
        weights: Their prior weights, `[N]`; by default equal.

    Example:
        >>> teachers = [jaxteach.OptimalTeacher(), jaxteach.InformationDirectedTeacher()]
        >>> table = jaxteach.summarize(jaxteach.sweep(jaxteach.builtin("styles"), teachers))
        >>> print(f"{table.adjusted_cost[1] / table.adjusted_cost[0]:.1f} times the optimum")
        1.1 times the optimum
    """

    kind = "information-directed"

    def prepare(self, key: Array, problem: Problem) -> _Shared:
        particles = super().prepare(key, problem)
        problem, thetas = particles.problem, particles.thetas
        states = jnp.arange(problem.num_states, dtype=jnp.int32)
        entropies = lax.map(lambda state: _entropy(problem, state, thetas), states)
        return _Shared(**vars(particles), entropies=entropies)

    def act(
        self, key: Array, shared: _Shared, state: Array, position: Array
    ) -> tuple[Array, Array]:
        problem, weights = shared.problem, jax.nn.softmax(state)
        regret = contract(gather(shared.regrets, position), weights)
        # Transitions are linear in θ, so the belief predicts as its mean does.
        predicted = _entropy(problem, position, contract(shared.thetas, weights)[:, None])[:, 0]
        noise = contract(gather(shared.entropies, position), weights)
        ratio, allowed = information_ratio(regret, predicted, noise), problem.allowed[position]
        return choose(key, best_actions(jnp.where(allowed, ratio, jnp.inf), allowed)), state


def information_ratio(regret: Array, predicted: Array, noise: Array) -> Array:
    """Return the root of each instruction's squared regret for each nat that it reveals.

    The information is the entropy of the belief's prediction, `predicted`, less the mean of that
    under each particle, `noise`. All are `[A]`.
    """
    least = jnp.maximum(ULPS * epsilon(predicted.dtype) * jnp.max(predicted), 1e-12)
    return regret / jnp.sqrt(jnp.maximum(predicted - noise, least))


def _entropy(problem: Problem, state: Array, thetas: Array) -> Array:
    """Return the next state's entropy, `[A, N]`, up to a constant, for `thetas`, `[d, N]`."""
    weights = problem.features.components[:, state]
    actions, slots = jnp.indices(weights.shape[1:], jnp.int32)
    lands = problem.features.successor(state, actions, slots) == problem.jump_target
    chances = problem.discount * jnp.maximum(contract(weights, thetas, (0, 0)), 0)
    # A jump hides an arrival at the goal, where the row has one.
    jump, lands = 1 - problem.discount, lands[..., None]
    terms = surprise(chances + jnp.where(lands, jump, 0)) - jnp.where(lands, surprise(jump), 0)
    # Inside a plain sum, a CPU takes the logarithms one at a time.
    return contract(terms, jnp.ones(terms.shape[1], terms.dtype), (1, 0))


def surprise(chance: Array) -> Array:
    """Return −p·log p. JAX's `entr` branches, and does not vectorise."""
    return -chance * jnp.log(jnp.where(chance > 0, chance, 1))

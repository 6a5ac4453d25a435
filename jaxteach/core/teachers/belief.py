"""What the Bayesian teachers share: weights over particles, each solved once for all lanes."""

from collections.abc import Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.core import Tracer
from jax.typing import ArrayLike

from jaxteach.core.numerics.arrays import contract, rounding
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.planning.bellman import Solution
from jaxteach.core.planning.policy_iteration import policy_iteration
from jaxteach.core.problem.problem import Learner, Problem
from jaxteach.core.teachers.particles import draw_particles
from jaxteach.core.teachers.protocol import Teacher, Transition

# A transition counts against a particle by at most this factor, and no particle falls further
# behind than e^−50. So the belief recovers from what no model allows, and from a learner that
# changes.
_LEAST_LIKELIHOOD = 1e-6
_LEAST_LOG_WEIGHT = -50.0
# The regret of risking a dead end, as a multiple of the greatest finite cost.
_DEAD_END = 1e4


class Particles(PyTree):
    """N values of θ, on the last axis, where it vectorises best.

    Attributes:
        thetas: `[d, N]`.
        log_prior: `[N]`.
        values: V* of each, `[S, N]`.
        regrets: Q* − V*, `[S, A, N]`; finite, and 0 for the best instructions.
        converged: Whether every particle was solved.
    """

    problem: Problem
    thetas: Array
    log_prior: Array
    values: Array
    regrets: Array
    converged: Array


class BayesianTeacher(Teacher):
    """Keeps a posterior over particles. Its state is their log weights, the greatest of which is 0.

    Attributes:
        theta0: The prior's mean, `[d]`; by default the middle of B.
        delta0: The prior's spread; by default one that covers B.
        num_particles: How many to draw from that prior.
        particles: `[N, d]`, to use in its place.
        weights: Their prior weights, `[N]`; by default equal.
        solution: The particles' solutions. Sweeps and lessons fill it in.
    """

    theta0: ArrayLike | Sequence[float] | None = None
    delta0: ArrayLike | None = None
    num_particles: int = 256
    particles: ArrayLike | Sequence[Sequence[float]] | None = None
    weights: ArrayLike | Sequence[float] | None = None
    solution: Solution | None = None

    def with_particles(self, problem: Problem) -> Self:
        """Draw the particles from θ0 and δ0, unless they were given."""
        if self.particles is not None:
            return self
        prior: Any = self.theta0, self.delta0, self.num_particles
        if any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves((prior, problem.feasible))):
            raise ValueError(
                "particles cannot be drawn from a traced prior; give the teacher its own"
            )
        particles, weights = draw_particles(problem.feasible, *prior)
        return self.replace(particles=particles, weights=weights)

    def prepare(self, key: Array, problem: Problem) -> Particles:
        thetas = jnp.asarray(self.particles, problem.dtype)
        weights = jnp.ones(len(thetas)) if self.weights is None else jnp.asarray(self.weights)

        solution = self.solution or lax.map(
            lambda theta: policy_iteration(problem, Learner(problem.features, theta)), thetas
        )
        values, q, converged = map(jnp.asarray, (solution.values, solution.q, solution.converged))
        least = jnp.min(q, axis=-1, keepdims=True)
        dead_end = _DEAD_END * (
            jnp.max(q, where=jnp.isfinite(q), initial=0) + jnp.max(problem.cost)
        )
        regrets = jnp.where(q <= least + rounding(least), 0, jnp.minimum(q - least, dead_end))
        log_prior = jnp.log(weights / jnp.max(weights)).astype(problem.dtype)
        return Particles(
            problem, thetas.T, log_prior, values.T, regrets.transpose(1, 2, 0), converged.all()
        )

    def ready(self, shared: Particles) -> Array:
        return shared.converged

    def init(self, key: Array, shared: Particles, previous: Array | None) -> Array:
        return shared.log_prior if previous is None else previous

    def observe(
        self, key: Array, shared: Particles, state: Array, transition: Transition
    ) -> tuple[Array, bool]:
        chances = shared.problem.chance(
            transition.state, transition.action, transition.next_state, shared.thetas
        )
        relative = chances / jnp.where(jnp.max(chances) > 0, jnp.max(chances), 1)
        log_weights = state + jnp.log(jnp.maximum(relative, _LEAST_LIKELIHOOD))
        return jnp.maximum(log_weights - jnp.max(log_weights), _LEAST_LOG_WEIGHT), False

    def estimate(self, shared: Particles, state: Array, position: Array) -> tuple[Array, Array]:
        """The cost is the posterior mean of V*, which leaves out that of learning θ."""
        weights, values = jax.nn.softmax(state), shared.values[position]
        # A particle that has been all but ruled out must not make the cost infinite.
        counted = jnp.isfinite(values) | (weights > _LEAST_LIKELIHOOD)
        return contract(shared.thetas, weights), jnp.sum(jnp.where(counted, weights * values, 0))

    def inspect(self, shared: Particles, state: Array) -> dict[str, Array]:
        return {"estimate": contract(shared.thetas, jax.nn.softmax(state))}

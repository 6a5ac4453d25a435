"""What the Bayesian teachers share: weights over particles, each solved once for all lanes."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.arrays import at_least, contract
from jaxteach.core.numerics.pytree import PyTree, static
from jaxteach.core.planning.bellman import DetailedSolution, Solution
from jaxteach.core.problem.problem import Problem, Transition
from jaxteach.core.teachers.particles import draw_particles
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.core.teachers.services import Context, Solver
from jaxteach.core.teachers.settings import SOLVED, Check, Delta0, Theta0
from jaxteach.errors import InputError

# A transition counts against a particle by at most this factor, and no particle falls further
# behind than e^−50. So the belief recovers from what no model allows, and from a learner that
# changes.
_LEAST_LIKELIHOOD = 1e-6
_LEAST_LOG_WEIGHT = -50.0
# The regret of risking a dead end, as a multiple of the greatest finite cost.
_DEAD_END = 1e4
# No cost counts for more than this many of the dearest steps, which no episode outlasts. Else a
# hopeless particle would choose the instructions even at the least weight.
_MOST_STEPS = 1e9


class Particles(PyTree):
    """What `BayesianTeacher` shares. The particles are last, where they vectorise best."""

    problem: Problem
    thetas: Array
    log_prior: Array
    values: Array
    regrets: Array
    converged: Array


class BayesianTeacher(Teacher[Any, Array]):
    """The base of teachers that keep a belief over particles. A subclass writes `act`.

    Its state is the particles' log weights, `[N]`, the greatest of which is 0. `shared` has the
    `problem`; the particles, `thetas`, `[d, N]`; their optimal `values`, `[S, N]`; and their
    `regrets`, Q* − V*, `[S, A, N]`, which are finite, and 0 for the best instructions.

    Attributes:
        theta0: The prior's mean, `[d]`; by default the middle of B.
        delta0: The prior's spread; by default one that covers B.
        num_particles: How many to draw from that prior.
        particles: `[N, d]`, to use in its place.
        weights: Their prior weights, `[N]`; by default equal.

    Example:
        >>> class Greedy(jaxteach.BayesianTeacher):
        ...     def act(self, key, shared, state, position):
        ...         return jnp.argmin(shared.regrets[position] @ jax.nn.softmax(state)), state
        >>> int(jaxteach.summarize(jaxteach.sweep(scenario, Greedy())).reached[0])
        100
    """

    teaches = Problem

    theta0: Theta0 = None
    delta0: Delta0 = None
    num_particles: Annotated[int, Check("whole", least=1, most=10**6)] = static(default=256)
    particles: Annotated[ArrayLike | Sequence[Sequence[float]] | None, Check("points", 2)] = None
    weights: Annotated[ArrayLike | Sequence[float] | None, Check("weights", 1)] = None
    solution: Annotated[Solution | None, SOLVED] = None

    def with_defaults(self, context: Context) -> Self:
        teacher = super().with_defaults(context)
        if context.pure_types and self.delta0 is self.particles is self.weights is None:
            shares = context.theta0 if self.theta0 is None else context.point_of(self.theta0)
            return teacher.replace(particles=np.eye(context.problem.num_components), weights=shares)
        return teacher

    def with_particles(self, problem: Problem) -> Self:
        teacher = super().with_particles(problem)
        particles: Any = self.particles
        weights: Any = self.weights
        if weights is not None and (particles is None or len(weights) != len(particles)):
            raise InputError("weights needs one number for each of the particles given")
        if particles is None:
            prior = self.theta0, self.delta0, self.num_particles
            particles, weights = draw_particles(problem.feasible, *prior)
        return teacher.replace(particles=particles, weights=weights)

    def with_solutions(self, solver: Solver) -> Self:
        teacher = super().with_solutions(solver).with_particles(solver.problem)
        return teacher.replace(solution=solver.solve(teacher.particles))

    def with_posterior(self, state: Array) -> Self:
        if getattr(state, "shape", None) != np.shape(self.particles)[:1]:  # type: ignore[arg-type]
            raise InputError("the belief is inside a state of your own, so write `with_posterior`")
        return self.replace(weights=np.exp(np.asarray(state, float)))

    def prepare(self, key: Array, problem: Problem) -> Particles:
        problem, teacher = jax.tree.map(jnp.asarray, problem), self.with_particles(problem)
        thetas = jnp.asarray(teacher.particles, problem.dtype)
        weights = jnp.ones(len(thetas)) if teacher.weights is None else jnp.asarray(teacher.weights)
        solved = jax.tree.map(jnp.asarray, self.solution or Solver(problem).solve(thetas))
        solution, dearest = DetailedSolution.of(solved), jnp.max(problem.cost)
        q, converged = solution.q, solution.converged
        greatest = jnp.minimum(jnp.max(q, where=jnp.isfinite(q), initial=0), _MOST_STEPS * dearest)
        regrets = jnp.minimum(solution.gaps(problem), _DEAD_END * (greatest + dearest))
        # A particle too slow to solve still has a rough plan, and is as good as a dead end.
        values = jnp.where(converged[:, None] | problem.goal[None], solution.values, jnp.inf)
        log_prior = jnp.log(weights / jnp.max(weights)).astype(problem.dtype)
        return Particles(
            problem, thetas.T, log_prior, values.T, regrets.transpose(1, 2, 0), converged.any()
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
        return reweighed(state, chances), False

    def estimate(self, shared: Particles, state: Array, position: Array) -> tuple[Array, Array]:
        """The cost is the posterior mean of V*, which leaves out that of learning θ."""
        weights, values = jax.nn.softmax(state), shared.values[position]
        # A particle that has been all but ruled out must not make the cost infinite.
        counted = jnp.isfinite(values) | (weights > _LEAST_LIKELIHOOD)
        return contract(shared.thetas, weights), jnp.sum(jnp.where(counted, weights * values, 0))

    def inspect(self, shared: Particles, state: Array) -> dict[str, Array]:
        return {"estimate": contract(shared.thetas, jax.nn.softmax(state))}


def reweighed(log_weights: Array, chances: Array) -> Array:
    """Return a belief after an observation that each particle gave these `chances`."""
    relative = chances / jnp.where(jnp.max(chances) > 0, jnp.max(chances), 1)
    gain = jnp.log(at_least(relative, _LEAST_LIKELIHOOD))
    # The selections change nothing. They keep the sums out of a slow library kernel on a CPU.
    log_weights = jnp.where(relative < 1, log_weights + gain, log_weights)
    greatest = at_least(jnp.max(log_weights), -1e30)
    return at_least(log_weights - greatest, _LEAST_LOG_WEIGHT)

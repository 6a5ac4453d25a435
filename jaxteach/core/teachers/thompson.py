"""Thompson sampling."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics.sampling import choose
from jaxteach.core.teachers.belief import BayesianTeacher, Particles


class ThompsonTeacher(BayesianTeacher):
    """At each step, draws a learner from its belief and gives the best instruction for that one.

    Its options are those of `InformationDirectedTeacher`.

    Example:
        >>> types = jaxteach.ThompsonTeacher(particles=[[1, 0], [0, 1]], weights=[0.7, 0.3])
        >>> int(jaxteach.summarize(jaxteach.sweep(scenario, types)).reached[0])
        100
    """

    kind = "thompson"

    def act(
        self, key: Array, shared: Particles, state: Array, position: Array
    ) -> tuple[Array, Array]:
        # Drawing a particle and then one of its best instructions is one draw over instructions.
        best = (shared.regrets[position] <= 0) & shared.problem.allowed[position][:, None]
        shares = jax.nn.softmax(state) / jnp.sum(best, axis=0, dtype=state.dtype)
        return choose(key, jnp.sum(jnp.where(best, shares[None], 0), axis=1)), state

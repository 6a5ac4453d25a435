"""The continuous planner: gradient ascent on a feedback policy, through the fitted model.

It finds a local optimum, so the paper's α/8-optimality is not certified.
"""

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from jaxteach.core.numerics.arrays import contract
from jaxteach.core.numerics.linalg import triangle
from jaxteach.core.numerics.pytree import select, static
from jaxteach.workflows.apprenticeship.methods.dynamics import Plan, Planner
from jaxteach.workflows.apprenticeship.methods.feedback import Feedback, Weights
from jaxteach.workflows.apprenticeship.methods.linear import LinearDynamics, Regression, ridge

_BATCH = 16
_CHECK_TRIALS = 256
_LEARNING_RATE = 0.05
# The share of the search over which its horizon grows from two steps to all of them.
_GROWING = 0.4


class PolicySearch(Planner):
    """Ridge regression, then `improve`.

    Attributes:
        kappa: κ; the penalty is 1/κ².
        estimate_noise: Whether the noise's covariance comes from the residuals, or is known.
        steps: Of gradient ascent.
    """

    kappa: Array
    estimate_noise: bool = static()
    steps: int = static()

    def fit(self, dynamics: LinearDynamics, statistics: Regression) -> tuple[LinearDynamics, Array]:
        """Return the fitted model, and whether the regression was well posed."""
        size = dynamics.matrix.shape[1]
        coefficients, residuals, sound = ridge(statistics.transitions, size, self.kappa)
        model = dynamics.replace(matrix=coefficients.T)
        if self.estimate_noise:
            freedom = jnp.maximum(statistics.count - size, 1).astype(residuals.dtype)
            model = model.replace(noise=triangle(residuals).T / jnp.sqrt(freedom))
        return model, sound

    def plan(self, key: Array, dynamics: LinearDynamics, statistics: Regression) -> Plan:
        model, sound = self.fit(dynamics, statistics)
        first = imitation(dynamics.idle(), statistics.behaviour)
        policy, promised = improve(key, model, first, self.steps)
        return Plan(select(sound, policy, first), promised, sound)


def imitation(idle: Feedback, behaviour: Array) -> Feedback:
    """Return the linear law nearest the demonstrations, on states standardised as theirs are."""
    size = len(idle.center)
    # The first row of the root holds √N and the means; the others are already centred.
    root = behaviour / jnp.where(behaviour[0, 0] == 0, 1, behaviour[0, 0])
    spread = jnp.linalg.norm(root[1:, 1 : size + 1], axis=0)
    scale = jnp.where(spread > 1e-6 * jnp.max(spread), spread, jnp.max(spread))
    scale = jnp.where(scale > 0, scale, 1)
    centred = root[1:, 1:].at[:, :size].divide(scale[None])
    gains = ridge(centred, size, 10.0)[0]
    linear = idle.weights.linear.at[0].set(root[0, size + 1 :]).at[1:-1].set(gains)
    return idle.replace(
        weights=idle.weights.replace(linear=linear), center=root[0, 1 : size + 1], scale=scale
    )


def improve(
    key: Array, model: LinearDynamics, first: Feedback, steps: int
) -> tuple[Feedback, Array]:
    """Return a policy no worse in `model` than `first`, and its utility there."""
    for_weights, for_search, for_check = jax.random.split(key, 3)
    dtype, times = model.start.dtype, jnp.arange(model.horizon + 1)
    optimiser = optax.chain(
        optax.zero_nans(), optax.adam(optax.cosine_decay_schedule(_LEARNING_RATE, steps), b2=0.95)
    )

    def loss(weights: Weights, draws: Array, reach: Array) -> Array:
        earnings = model.earnings(model.replay(first.replace(weights=weights), draws))
        return -jnp.mean(contract(earnings, (times.astype(dtype) <= reach).astype(dtype)))

    def ascend(
        step: Array, carry: tuple[Weights, optax.OptState]
    ) -> tuple[Weights, optax.OptState]:
        weights, state = carry
        half = model.draw(jax.random.fold_in(for_search, step), _BATCH // 2)
        # On an unstable system, late rewards say nothing until the early steps are under control.
        reach = 2 + model.horizon * (step.astype(dtype) / (_GROWING * steps)) ** 2
        slope = jax.grad(loss)(weights, jnp.concatenate([half, -half]), reach)
        # Only its direction counts, so neither the rewards' units nor one wild trial does.
        largest = jnp.max(jnp.stack([jnp.max(jnp.abs(part)) for part in jax.tree.leaves(slope)]))
        updates, state = optimiser.update(jax.tree.map(lambda part: part / largest, slope), state)
        return optax.apply_updates(weights, updates), state

    inner = jax.random.normal(for_weights, first.weights.inner.shape, jnp.float32).astype(dtype)
    weights = first.weights.replace(inner=inner / len(inner) ** 0.5)
    weights, _ = lax.fori_loop(0, steps, ascend, (weights, optimiser.init(weights)))
    draws, last = model.draw(for_check, _CHECK_TRIALS), first.replace(weights=weights)
    before, after = (jnp.mean(model.returns(model.replay(one, draws))) for one in (first, last))
    return select(after >= before, (last, after), (first, before))

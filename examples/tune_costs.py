"""Price the instructions, by gradient, so that each kind of learner costs the same to teach."""

import jax
import jax.numpy as jnp
import optax

import jaxteach

problem = jaxteach.builtin("styles", levels=10).problem
thetas = jnp.array([[0.9, 0.05, 0.05], [0.2, 0.7, 0.1], [0.25, 0.2, 0.55]])


def optimal_costs(logits):
    """Return each learner's optimal cost, under prices that average 1."""
    prices = problem.num_actions * jax.nn.softmax(logits)
    priced = problem.replace(cost=jnp.where(problem.playable, prices, 0))
    learners = jaxteach.Learner(problem.features, thetas)
    solve = jax.vmap(lambda theta: jaxteach.policy_iteration(priced, learners.replace(theta=theta)))
    return solve(thetas).values[:, 0]


def update(carry, _):
    """One step of Adam. The derivative is implicit: nothing is unrolled."""
    logits, state = carry
    slope = jax.grad(lambda logits: jnp.var(jnp.log(optimal_costs(logits))))(logits)
    changes, state = optimiser.update(slope, state)
    return (logits + changes, state), None


optimiser, first = optax.adam(0.03), jnp.zeros(problem.num_actions)
(tuned, _), _ = jax.lax.scan(update, (first, optimiser.init(first)), length=200)
before, after = optimal_costs(first), optimal_costs(tuned)
print("Costs at equal prices:", before.round(2))
print("Tuned prices:", (problem.num_actions * jax.nn.softmax(tuned)).round(3))
print("Costs at those:", after.round(2))

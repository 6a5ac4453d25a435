"""A confidence set of your own: a weighted regression, with a radius that you choose.

For another estimator, return `jaxteach.ellipsoid_region(problem, center, precision, radius)`.
"""

import jax.numpy as jnp

import jaxteach


class Weighted(jaxteach.ConfidenceSet):
    """Algorithm 1's regression, in which a step counts by the inverse of its variance."""

    radius: float

    def init(self, problem, theta0, delta0):
        return jaxteach.RidgeRegression.start(theta0, 1 / delta0**2, problem=problem)

    def update(self, problem, regression, transition, values):
        chances, successors = problem.features.row(transition.state, transition.action)
        onward = values(successors)
        gaps = onward[None] - (chances @ onward)[:, None]
        variance = jnp.max(jnp.sum(chances * gaps**2, axis=1))  # of the noisiest component
        outcome = values(transition.next_state)
        return regression.update(chances @ onward, outcome, weight=1 / (variance + 0.01))

    def region(self, problem, regression, steps):
        return regression.region(self.radius)

    def information(self, regression):
        return regression.log_determinant


# `radius` is data, so the three share one compilation.
teachers = [jaxteach.OptimisticTeacher(confidence=Weighted(radius)) for radius in (4.0, 8.0, 100.0)]
results = jaxteach.sweep(jaxteach.builtin("styles"), teachers, seeds=100)
table = jaxteach.summarize(results)
print(table[["teacher", "adjusted_cost", "adjusted_stderr"]].to_string(index=False))

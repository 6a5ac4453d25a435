import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxteach
from tests.helpers import chain, random_problem

THETA = np.array([0.7, 0.3])
SOLVERS = {
    "policy iteration": lambda *given: jaxteach.policy_iteration(*given).values,
    "value iteration": lambda *given: jaxteach.value_iteration(*given, tolerance=1e-9).q.min(1),
    "evaluation": lambda problem, learner: (
        jaxteach.evaluate_policy(problem, learner, jnp.full((8, 2), 0.5)).values
    ),
    "backward induction": lambda *given: jaxteach.backward_induction(*given, 6)[0].values,
}


@pytest.fixture(autouse=True)
def _float64():
    with jax.enable_x64(True):
        yield


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("problem", [random_problem(0, 2, 8, 2, discount=0.9), chain(8)])
def test_gradients_match_finite_differences(name, problem):
    random = np.random.default_rng(0)

    @jax.jit
    def total(theta, components, cost):
        features = problem.features.replace(components=components)
        changed = problem.replace(features=features, cost=cost)
        return SOLVERS[name](changed, jaxteach.Learner(features, theta)) @ np.arange(1.0, 9)

    point = [THETA, problem.features.components, problem.cost]
    slopes = jax.grad(total, (0, 1, 2))(*point)
    for index, (part, slope) in enumerate(zip(point, slopes, strict=True)):
        # A direction in which probabilities stay probabilities.
        change = part * random.normal(size=part.shape)
        change -= part * change.sum(axis=-1, keepdims=True) * (index < 2)
        up, down = (
            total(*point[:index], part + step * change, *point[index + 1 :])
            for step in (1e-5, -1e-5)
        )
        assert np.sum(slope * change) == pytest.approx(float(up - down) / 2e-5, rel=1e-4)


def test_the_gradient_in_cost_counts_visits_and_passes_over_dead_ends():
    rows = [[[0.75, 0, 0.25], [0, 0.5, 0.5]], [[0, 1, 0]] * 2, [[0, 0, 1]] * 2]
    problem = jaxteach.make_problem(transitions=rows, goal=[2])
    learner = jaxteach.make_learner(problem)

    def value(cost):
        return jaxteach.policy_iteration(problem.replace(cost=cost), learner).values[0]

    slopes = jax.vmap(jax.grad(value))(np.stack([problem.cost, 2 * problem.cost]))
    assert slopes == pytest.approx(np.array([[[4, 0], [0, 0], [0, 0]]] * 2))


def test_second_derivatives_match_a_closed_form():
    problem = jaxteach.make_problem(components=[[[[p, 1 - p]], [[0, 1]]] for p in (0, 1)], goal=[1])

    def value(p):  # 1/p
        learner = jaxteach.Learner(problem.features, jnp.stack([p, 1 - p]))
        return jaxteach.policy_iteration(problem, learner).values[0]

    assert jax.hessian(value)(0.25) == pytest.approx(2 / 0.25**3)

import cvxpy as cp
import numpy as np
import pytest

import jaxteach
from tests.helpers import assert_mean, chain, dense_components, random_problem, rows


@pytest.mark.parametrize("problem", [random_problem(0, 4), chain(12, 3)], ids=["dense", "sparse"])
def test_equals_cvxpy(problem):
    size = problem.num_components
    parts, random = dense_components(problem), np.random.default_rng(0)
    truth = 0.9 * np.tensordot(random.dirichlet(np.ones(size)), parts, 1) + 0.1 * random.dirichlet(
        np.ones(12), problem.cost.shape
    )
    learner = jaxteach.make_learner(jaxteach.make_problem(transitions=truth, goal=[11]))
    found, epsilon = jaxteach.closest_linear_model(problem, learner)
    theta = cp.Variable(size, nonneg=True)
    gaps = sum(theta[k] * parts[k, :11].reshape(-1, 12) for k in range(size)) - truth[:11].reshape(
        -1, 12
    )
    distance = cp.max(cp.sum(cp.abs(gaps), axis=1)) / 2
    assert epsilon == pytest.approx(
        cp.Problem(cp.Minimize(distance), [cp.sum(theta) == 1]).solve("CLARABEL"), abs=1e-6
    )
    theta.value = found
    assert distance.value == pytest.approx(epsilon)


def test_a_linear_learner_in_a_polytope_is_its_own_closest_model():
    scenario = jaxteach.builtin("signed")
    theta = [0.01, -0.02, 0, 1 / 48, 1]
    found, epsilon = jaxteach.closest_linear_model(
        scenario.problem, jaxteach.make_learner(scenario.problem, theta)
    )
    assert (*found, epsilon) == pytest.approx([*theta, 0], abs=1e-6)


@pytest.mark.parametrize(("discount", "cost"), [(1, np.inf), (0.99, 5.95), (0.9, 1.45)])
def test_figure_2(discount, cost):
    scenario = jaxteach.builtin("misspecified", discount=discount)
    policy = jaxteach.solve(scenario.problem, scenario.theta0).policy
    assert jaxteach.evaluate(scenario.problem, policy, scenario.learner)[0, 0] == pytest.approx(
        cost
    )
    if discount < 1:
        assert_mean(*rows(jaxteach.sweep(scenario, jaxteach.PriorTeacher(), seeds=20_000)), cost)
    else:
        assert jaxteach.solve(scenario.problem, scenario.learner).values[0, 0] == pytest.approx(
            4 / 3
        )

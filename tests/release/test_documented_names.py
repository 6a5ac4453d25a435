"""What the manual of a release offered, and interface.txt cannot see."""

import inspect

import jax
import numpy as np
import pytest

import jaxteach

STYLES = jaxteach.builtin("styles", levels=4, types=2, discount=0.95)
# Each class's kind, and the place of the first field that a subclass adds.
TEACHERS = {
    jaxteach.Teacher: (None, 0),
    jaxteach.InformationDirectedTeacher: ("information-directed", 6),
    jaxteach.ThompsonTeacher: ("thompson", 6),
    jaxteach.CertaintyEquivalentTeacher: ("certainty-equivalent", 3),
    jaxteach.OptimisticTeacher: ("optimistic", 9),
    jaxteach.PriorTeacher: ("prior", 1),
    jaxteach.RandomTeacher: ("random", 0),
    jaxteach.OptimalTeacher: ("optimal", 2),
    jaxteach.ClassicalTeacher: ("classical", 3),
}


@pytest.mark.parametrize("base", TEACHERS)
def test_kinds_and_the_places_of_a_subclasss_arguments(base):
    class Own(base):
        extra: int = 0

    assert (base.kind, list(inspect.signature(Own).parameters).index("extra")) == TEACHERS[base]
    assert Own().replace(extra=2).extra == 2


def test_replace_and_the_features():
    problem = STYLES.problem
    features = problem.features.replace(components=2 * problem.features.components)
    assert problem.replace(features=features).features.components.shape == (2, 5, 2, 3)
    assert problem.features.successors.shape == (5, 2, 3)
    assert problem.features.expect(jax.numpy.ones(5)) == pytest.approx(np.ones((2, 5, 2)))
    assert problem.feasible.vertices().tolist() == [[1, 0], [0, 1]]
    assert STYLES.learner.replace(theta=np.array([1.0, 0])).kernel.components.shape == (1, 5, 2, 3)


def test_the_fields_that_functions_return():
    problem, key = STYLES.problem, jax.random.key(0)
    learner, environment = jaxteach.make_learner(problem, [1, 0]), jaxteach.make_environment(STYLES)
    regression = jaxteach.RidgeRegression.start([0.5, 0.5], 1.0)
    for function, names in {
        lambda: jaxteach.simulate(key, problem, learner, jaxteach.RandomTeacher(), [0]): (
            "cost adjusted_cost steps plans cut_plans empty_sets status reached"
        ),
        lambda: environment.step(key, environment.reset(key), 0): (
            "position allowed cost legal terminated truncated steps learner"
        ),
        lambda: jaxteach.extended_value_iteration(problem, regression, 1.0): (
            "q values converged backups empty"
        ),
        lambda: jaxteach.evaluate_policy(problem, learner, np.zeros(5, int)): "values converged",
    }.items():
        assert set(names.split()) <= set(dir(jax.eval_shape(function)))

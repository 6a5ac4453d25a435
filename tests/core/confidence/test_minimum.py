import cvxpy as cp
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxteach
from jaxteach.core.confidence.regions import intersect
from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.problem.feasible.simplex import Simplex
from tests import reference
from tests.helpers import case, in_dtype


def random_sets(size, count, seed):
    """Ellipsoids that contain, cut, touch and miss the simplex, some of them very thin."""
    random = np.random.default_rng(seed)
    centers = random.dirichlet(np.ones(size), count) + random.normal(
        0, 0.3, (count, size)
    ) * random.random((count, 1))
    roots = random.normal(size=(count, size, size)) * 10 ** random.uniform(
        -1, 1.5, (count, size, 1)
    )
    precisions = np.eye(size) + roots.transpose(0, 2, 1) @ roots
    objectives = random.normal(size=(count, size))
    objectives[::5] = objectives[::5].round()  # ties
    return objectives, centers, precisions, 10 ** random.uniform(-0.5, 1.5, count)


@jax.jit
def restrict(center, precision):
    return Ridge.from_ellipsoid(Simplex(len(center)), center, precision)


@jax.jit
def minimum_from(ridge, radius, objective):
    region = intersect(Simplex(len(objective)), ridge, radius)
    return jnp.where(region.empty, jnp.inf, region.minimum(objective))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-7), ("float32", 1e-5)])
def test_cases_solved_in_high_precision(dtype, tolerance):
    cases = case("confidence_minimum.json")
    assert len(cases) == 60
    for one in cases:
        objective, center, precision, radius = (
            np.array(one[key], float) for key in ("objective", "center", "precision", "radius")
        )
        if dtype == "float64":
            found = in_dtype(
                dtype, jaxteach.optimistic_minimum, objective, center, precision, radius
            )
        else:
            ridge = in_dtype("float64", restrict, center, precision)
            found = objective.min() + float(
                in_dtype(dtype, minimum_from, ridge, radius, objective - objective.min())
            )
        expected = np.inf if one["minimum"] is None else one["minimum"]
        assert found == pytest.approx(expected, rel=0, abs=tolerance * (np.ptp(objective) or 1)), (
            one["name"]
        )


@pytest.mark.parametrize("size", [2, 3, 6])
def test_equals_trying_every_face(size):
    sets = random_sets(size, 300, size)
    found = in_dtype("float64", jax.jit(jax.vmap(jaxteach.optimistic_minimum)), *sets)
    kinds = set()
    for value, objective, *ellipsoid in zip(found, *sets, strict=True):
        minimum, (cut, empty) = reference.inner_minimum(*ellipsoid)
        kinds.add((cut, empty))
        assert value == pytest.approx(np.inf if empty else minimum(objective[:, None])[0], abs=1e-8)
    assert len(kinds) == 3


def test_equals_cvxpy_in_sixteen_dimensions():
    sets = random_sets(16, 30, 0)
    found = in_dtype("float64", jax.vmap(jaxteach.optimistic_minimum), *sets)
    assert 5 < np.isfinite(found).sum() < 30
    for value, objective, center, precision, radius in zip(found, *sets, strict=True):
        theta = cp.Variable(16, nonneg=True)
        inside = cp.norm(np.linalg.cholesky(precision).T @ (theta - center)) <= radius
        expected = cp.Problem(cp.Minimize(objective @ theta), [cp.sum(theta) == 1, inside]).solve(
            "CLARABEL"
        )
        assert value == pytest.approx(expected, abs=1e-5)


def test_projection_is_not_the_minimum():
    tilt, objective = np.array([10.0, 12.0]), jnp.array([10.0, 11.0])
    ridge = restrict(np.full(2, 0.5), np.eye(2) + np.outer(tilt, tilt))
    assert intersect(Simplex(2), ridge, jnp.float32(5), "projection").minimum(
        objective
    ) == pytest.approx(11)
    assert intersect(Simplex(2), ridge, jnp.float32(5), "exact").minimum(
        objective
    ) == pytest.approx(10)


def test_one_component():
    assert jaxteach.optimistic_minimum([3], [1.5], [[1]], 1) == 3
    assert jaxteach.optimistic_minimum([3], [2.5], [[1]], 1) == np.inf


def test_wrong_shapes_are_named():
    with pytest.raises(ValueError, match="vmap"):
        jaxteach.optimistic_minimum(np.ones((4, 2)), np.ones(2), np.eye(2), 1.0)

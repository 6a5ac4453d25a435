import itertools

import cvxpy as cp
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxteach import InputError
from jaxteach.core.confidence.regions import intersect
from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.problem.feasible.simplex import Simplex
from jaxteach.host.scenarios.constraints import make_polytope
from tests.helpers import in_dtype

SIGNS = np.array(list(itertools.product([-1.0, 1.0], repeat=4)))
TILTED = np.random.default_rng(0).normal(size=(12, 4))
BOX = np.vstack([np.eye(4), -np.eye(4)])
PYRAMID = [
    [1, 0, 1, 0],
    [-1, 0, 1, 0],
    [0, 1, 1, 0],
    [0, -1, 1, 0],
    [0, 0, -1, 0],
    [0, 0, 0, 1],
    [0, 0, 0, -1],
]
SHAPES = {
    "box": ({"A": BOX, "b": np.ones(8)}, 16),
    "cross-polytope, with eight faces at each corner": ({"A": SIGNS, "b": np.ones(16)}, 8),
    "prism on a pyramid, with a degenerate edge": ({"A": PYRAMID, "b": [1, 1, 1, 1, 0, 1, 1]}, 10),
    "simplex, with repeats": (
        {"A": np.vstack([BOX, BOX]), "b": ([1] * 4 + [0] * 4) * 2, "A_eq": [[1] * 4], "b_eq": [1]},
        4,
    ),
    "equality in disguise": ({"A": BOX, "b": [1, 1, 1, 2, 1, 1, 1, -2]}, 8),
    "segment": ({"A": BOX, "b": [1, 0, 0, 1, 1, 0, 0, -1]}, 2),
    "point": ({"A_eq": np.eye(4), "b_eq": [0.5, 0, 0, 1]}, 1),
    "random": ({"A": np.vstack([TILTED, BOX]), "b": np.ones(20)}, None),
}


def member(theta, given):
    upper = [np.array(given["A"]) @ theta <= given["b"]] if "A" in given else []
    return upper + ([np.array(given["A_eq"]) @ theta == given["b_eq"]] if "A_eq" in given else [])


@pytest.mark.parametrize("name", SHAPES)
def test_minimum_over_ellipsoid_and_polytope_equals_cvxpy(name):
    given, corners = SHAPES[name]
    polytope, random, count = make_polytope(given, 4), np.random.default_rng(1), 40
    assert corners in (None, len(polytope.vertices()))
    centers = polytope.base_point() + random.normal(size=(count, 4)) * random.random((count, 1))
    roots = np.eye(4) + random.normal(size=(count, 4, 4))
    roots = np.linalg.cholesky(np.eye(4) + roots @ roots.transpose(0, 2, 1)).transpose(0, 2, 1)
    radii, objectives = 10 ** random.uniform(-0.3, 1, count), random.normal(size=(count, 4, 2))
    objectives[..., 1] = objectives[..., 1].round()  # ties

    def minimum(polytope, center, root, radius, objectives):
        region = intersect(polytope, Ridge.from_ellipsoid(polytope, center, root.T @ root), radius)
        return jnp.where(region.empty, jnp.inf, region.minimum(objectives))

    theta, objective, radius = cp.Variable(4), cp.Parameter(4), cp.Parameter()
    root, target = cp.Parameter((4, 4)), cp.Parameter(4)
    inside = cp.norm(root @ theta - target) <= radius
    programme = cp.Problem(cp.Minimize(objective @ theta), [inside, *member(theta, given)])
    expected = np.zeros((count, 2))
    for k, column in np.ndindex(count, 2):
        root.value, target.value, radius.value = roots[k], roots[k] @ centers[k], radii[k]
        objective.value = objectives[k, :, column]
        expected[k, column] = programme.solve("CLARABEL")
    minima = jax.jit(jax.vmap(minimum, (None, 0, 0, 0, 0)))
    for dtype, tolerance in ("float64", 2e-6), ("float32", 2e-4):
        found = in_dtype(dtype, minima, polytope, centers, roots, radii, objectives)
        assert found == pytest.approx(expected, abs=tolerance), dtype


@pytest.mark.parametrize("name", [*SHAPES, "the default simplex"])
def test_projection_equals_cvxpy(name):
    given = SHAPES.get(name, SHAPES["simplex, with repeats"])[0]
    feasible = make_polytope(given, 4) if name in SHAPES else Simplex(4)
    points, theta = np.random.default_rng(2).normal(size=(4, 10)), cp.Variable(4)
    found = in_dtype(
        "float64", jax.jit(lambda feasible, points: feasible.project(points)), feasible, points
    )
    for point, nearest in zip(points.T, found.T, strict=True):
        cp.Problem(cp.Minimize(cp.sum_squares(theta - point)), member(theta, given)).solve(
            "CLARABEL"
        )
        assert nearest == pytest.approx(theta.value, abs=1e-4)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"A": np.eye(4), "b": np.ones(4)}, "unbounded"),
        ({"A": BOX[:7], "b": np.ones(7)}, "unbounded"),
        ({}, "unbounded"),
        ({"A": BOX, "b": -np.ones(8)}, "no θ meets"),
        ({"A_eq": np.ones((2, 4)), "b_eq": [1, 2]}, "no θ meets"),
        ({"A": BOX}, "A and b together"),
        ({"A": BOX[:, :3], "b": np.ones(8)}, r"\[8\]\[4\]"),
        ({"Aeq": BOX}, "did you mean 'A_eq'"),
    ],
)
def test_bad_constraints_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        make_polytope(given, 4)


def test_too_many_corners_are_refused_without_listing_them():
    with pytest.raises(InputError, match="over 4,096 corners"):
        make_polytope({"A": np.vstack([np.eye(30), -np.eye(30)]), "b": np.ones(60)}, 30)

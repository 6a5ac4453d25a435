import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxteach
from jaxteach.bounds import confidence_radius
from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.problem.feasible.simplex import Simplex
from tests import reference
from tests.helpers import in_dtype


def regress(theta0, features, outcomes, lam=4.0):
    simplex = Simplex(len(theta0))

    def update(ridge, sample):
        ridge = ridge.update(simplex, *sample)
        return ridge, ridge

    return jax.lax.scan(update, Ridge.start(theta0, lam), (features, outcomes))


@pytest.mark.parametrize("size", [2, 7])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-7), ("float32", 2e-3)])
def test_a_long_nearly_collinear_stream_matches_least_squares(size, dtype, tolerance):
    random = np.random.default_rng(size)
    theta, theta0, simplex = random.dirichlet(np.ones(size)), np.full(size, 1 / size), Simplex(size)
    features = (
        (random.uniform(900, 1000, (20_000, 1)) + random.normal(0, 0.3, (20_000, size)))
        .astype("float32")
        .astype(float)
    )
    outcomes = (features @ theta + random.normal(size=20_000)).astype("float32").astype(float)

    def run(*arguments):
        ridge = regress(*arguments)[0]
        return ridge.estimate(simplex), ridge.log_determinant()

    estimate, log_determinant = in_dtype(dtype, run, theta0, features, outcomes)
    design = np.vstack([2 * np.eye(size), features])
    assert estimate == pytest.approx(
        np.linalg.lstsq(design, np.append(2 * theta0, outcomes))[0], abs=tolerance
    )
    assert log_determinant == pytest.approx(
        2 * np.log(np.linalg.svd(design, compute_uv=False)).sum(), abs=tolerance
    )


def test_theta_stays_in_the_set_while_theta0_leaves_it():
    streams, steps, delta = 100, 12_000, 0.1
    theta, theta0, random = np.array([0.8, 0.1, 0.1]), np.full(3, 1 / 3), np.random.default_rng(0)
    # V is 0 or C = 1, so each entry of φ_V is a probability and the outcome a coin.
    features = random.random((streams, steps, 3))
    outcomes = (random.random((streams, steps)) < features @ theta).astype(float)
    delta0 = float(np.linalg.norm(theta - theta0))
    radii = confidence_radius(
        np.arange(1, steps + 1), value_bound=1.0, size=3, lam=4.0, delta0=delta0, delta=delta
    )

    @jax.jit
    @jax.vmap
    def inside(features, outcomes):
        history = regress(jnp.asarray(theta0), features, outcomes)[1]
        distances = jax.vmap(
            lambda ridge: ridge.squared_distance(Simplex(3), jnp.stack([theta, theta0]))
        )(history)
        return distances <= radii[:, None] ** 2

    covered = np.asarray(inside(features, outcomes))
    assert covered[..., 0].all(axis=1).mean() >= 1 - delta
    assert not covered[:, -1, 1].any()


@pytest.mark.parametrize(
    "mixing", [[[1, 1, 0], [0, 0, 1]], [[0, 1, 2], [1, 0, 0]], [[1, 0, 1], [0, 1, 1]]]
)
def test_features_that_depend_on_each_other_keep_their_prior_in_float32(mixing):
    random, theta0 = np.random.default_rng(0), np.full(3, 1 / 3)
    features = random.integers(5000, 10_000, (5000, 2)) @ np.array(mixing, float)
    outcomes = (features @ [0.45, 0.45, 0.1] + random.normal(0, 1000, 5000)).round()

    def estimate(theta0, *samples):
        first = jaxteach.RidgeRegression.start(theta0, 1.0)
        return jax.lax.scan(lambda last, one: (last.update(*one), None), first, samples)[0].estimate

    expected = np.linalg.lstsq(np.vstack([np.eye(3), features]), np.append(theta0, outcomes))[0]
    found = in_dtype("float32", estimate, theta0, features, outcomes)
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_weight_scales_a_sample_and_zero_masks_it():
    random = np.random.default_rng(0)
    features, outcomes, weights = random.random((30, 3)), random.random(30), random.gamma(1, 3, 30)
    weights[::5], theta0 = 0, np.array([0.2, 0.3, 0.5])
    precision = 2 * np.eye(3) + features.T * weights @ features
    estimate = np.linalg.solve(precision, 2 * theta0 + features.T * weights @ outcomes)
    outcomes[::5] = np.nan
    first = jaxteach.RidgeRegression.start(theta0, 2.0)
    rows = features, outcomes, weights
    last = jax.lax.scan(lambda one, row: (one.update(*row), None), first, rows)[0]
    assert np.allclose(last.precision, precision, rtol=1e-5)
    assert np.allclose(last.estimate, estimate, atol=1e-5)
    with pytest.raises(ValueError, match="weight must be finite and at least 0"):
        first.update(theta0, 1.0, weight=-1)

    problem, objective = jaxteach.builtin("styles").problem, np.array([1.0, 0, 0.3], "float32")
    expected = reference.inner_minimum(estimate, precision, 1.0)[0](objective[:, None])[0]
    for region in (last.region(1), jaxteach.ellipsoid_region(problem, estimate, precision, 1)):
        assert 0 < region.minimum(objective) == pytest.approx(expected, abs=1e-5)

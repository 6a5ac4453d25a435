"""The likelihood set, on transitions that NumPy draws. No teacher and no planner take part."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxteach
from jaxteach.core.confidence.likelihood import LikelihoodEllipsoid, curvature
from jaxteach.core.numerics.pytree import cast
from tests.helpers import dense_components, in_dtype, random_problem

LAM, STEPS = 0.3, 150


def box(seed, discount):
    """Signed features, with θ = (±1, ±1, 1) at B's corners."""
    random = np.random.default_rng(seed)
    base, *ends = random.dirichlet(np.full(6, 0.5), (3, 6, 2))
    base = (base + sum(ends)) / 3
    tilts = [(end - base) / 3 for end in ends]
    axes = np.eye(3)
    sides = {"A": np.vstack([axes[:2], -axes[:2]]), "b": np.ones(4), "A_eq": axes[2:], "b_eq": [1]}
    return jaxteach.make_problem(
        components=[*tilts, base], constraints=sides, goal=[5], discount=discount
    )


def problem_of(shape, seed):
    discount = (1, 0.7)[seed % 2]
    return (
        box(seed, discount) if shape == "box" else random_problem(seed, 3, 6, 2, discount=discount)
    )


def drawn(problem, theta, runs, steps, seed=0):
    """Return transitions from random pairs, and the features and jump behind each chance."""
    random, components = np.random.default_rng(seed), dense_components(problem)
    state, action = random.integers([[[5]], [[2]]], size=(2, runs, steps))
    jumps = (1 - problem.discount) * problem.goal
    rows = problem.discount * np.tensordot(theta, components, 1) + jumps
    landing = (rows.cumsum(-1)[state, action] > random.random((runs, steps, 1))).argmax(-1)
    features = problem.discount * np.moveaxis(components[:, state, action, landing], 0, -1)
    return jaxteach.Transition(state, action, landing, landing == 5), features, jumps[landing]


@jax.jit
def followed(confidence, problem, theta0, delta0, transitions):
    def step(fit, transition):
        fit = confidence.update(problem, fit, transition, None)
        return fit, confidence.inspect(problem, fit, None)

    first = confidence.init(problem, theta0, delta0)
    return jax.vmap(lambda run: jax.lax.scan(step, first, run)[1])(transitions)


def follow(problem, theta0, transitions, delta, dtype="float64"):
    delta0 = np.linalg.norm(problem.feasible.vertices() - theta0, axis=1).max()
    arguments = LikelihoodEllipsoid(LAM, delta), problem, theta0, delta0, transitions
    return delta0, in_dtype(dtype, followed, *arguments)


def holds(seen, theta):
    gaps = theta - seen["estimate"]
    return np.einsum("...i,...ij,...j", gaps, seen["precision"], gaps) <= seen["radius"] ** 2


def onto_faces(normals, offsets, center, tangent, precision):
    """Project in Σ's norm onto the faces that are found broken, the farthest first."""
    point, faces = center, []
    covariance = left = tangent @ np.linalg.inv(precision) @ tangent.T
    for _ in range(2):
        variances = np.diag(normals @ left @ normals.T)
        beyond = -(normals @ point + offsets) / np.sqrt(
            np.where(variances > 1e-12, variances, np.inf)
        )
        if beyond.max() > 0:
            faces.append(beyond.argmax())
            held = normals[faces]
            gain = covariance @ held.T @ np.linalg.inv(held @ covariance @ held.T)
            point = center - gain @ (held @ center + offsets[faces])
            left = covariance - gain @ held @ covariance
    return point


def transcription(feasible, theta0, delta0, delta, features, jumps):
    """Yield the forecast, θ̂, Σ and r², from raw sums, with θ = θ0 + tangent·x."""
    tangent, vertices = feasible.basis()[:, : feasible.dimension], feasible.vertices()
    normals, offsets = feasible.inequalities()
    prior = 0.9 * theta0 + 0.1 * vertices.mean(axis=0)
    precision, moment, constant = LAM * np.eye(2), np.zeros(2), 0.0
    center, room, count = theta0, LAM * delta0**2 - np.log(delta), 0
    for feature, jump in zip(features, jumps, strict=True):
        way = onto_faces(normals, offsets, center, tangent, precision) - prior
        way /= max(1, np.max(-(normals @ way) / (normals @ prior + offsets)))
        forecast = prior + way * count / (count + 4)
        slope = feature / (feature @ forecast + jump)
        at_origin, along = slope @ (theta0 - forecast), slope @ tangent
        reach = np.sqrt(max(room, 0) * along @ np.linalg.solve(precision, along))
        most = min(np.max((vertices - forecast) @ slope), (center - forecast) @ slope + reach)
        weight = (max(most, 0.05) - np.log1p(max(most, 0.05))) / max(most, 0.05) ** 2
        precision = precision + weight * np.outer(along, along)
        moment += (0.5 - weight * at_origin) * along
        constant += weight * at_origin**2 - at_origin
        best = np.linalg.solve(precision, moment)
        center, count = theta0 + tangent @ best, count + (np.abs(along).max() > 1e-12)
        room = LAM * delta0**2 - np.log(delta) - constant + moment @ best
        yield forecast, center, precision, room


@cache
def case(shape, seed):
    """θ is a corner or inside, and θ0 is the middle or a corner."""
    problem, random = problem_of(shape, seed), np.random.default_rng(seed)
    vertices = problem.feasible.vertices()
    theta = vertices[0] if seed % 3 == 0 else random.dirichlet(np.ones(len(vertices))) @ vertices
    theta0 = vertices[-1] if seed % 4 == 1 else vertices.mean(axis=0)
    return problem, theta, theta0, *drawn(problem, theta, 100, STEPS, seed)


def test_the_quadratic_lies_above_the_logarithm_and_touches_it():
    # For chances (0.8, 0.1, 0.1) and a uniform forecast, u is 1.4 and −0.7 at the corners.
    weight, u = float(curvature(1.4)), np.linspace(-0.999, 1.4, 1000)
    assert weight == pytest.approx(0.2676180, abs=1e-6)
    assert [1.4 - weight * 1.96, -0.7 - weight * 0.49] == pytest.approx([0.8754687, -0.8311328])
    assert np.all(np.log1p(u) <= u - weight * u**2 + 1e-6)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", ["simplex", "box"])
def test_it_follows_the_transcription_and_contains_the_exact_set(shape, seed):
    problem, _, theta0, transitions, features, jumps = case(shape, seed)
    feasible = problem.feasible
    delta0, seen = follow(problem, theta0, transitions, 0.1)
    seen, tangent = jax.tree.map(lambda runs: runs[0], seen), feasible.basis()[:, :2]
    steps = transcription(feasible, theta0, delta0, 0.1, features[0], jumps[0])
    forecasts, centers, precisions, rooms = map(np.array, zip(*steps, strict=True))
    assert seen["estimate"] == pytest.approx(centers, abs=1e-8)
    assert tangent.T @ seen["precision"] @ tangent == pytest.approx(precisions, abs=1e-7)
    assert seen["radius"] ** 2 == pytest.approx(np.maximum(rooms, 0), abs=1e-7)

    vertices = feasible.vertices()
    thetas = np.random.default_rng(0).dirichlet(np.full(len(vertices), 0.5), 500) @ vertices
    forecast_chances = np.sum(features[0] * forecasts, axis=1) + jumps[0]
    scores = np.log((thetas @ features[0].T + jumps[0]) / forecast_chances).cumsum(axis=1)
    exact = np.logical_and.accumulate(scores >= np.log(0.1), axis=1)
    assert 0.05 < exact.mean() < 0.95
    assert holds(seen, thetas[:, None])[exact].all()


@pytest.mark.parametrize("delta", [0.1, 0.5])
@pytest.mark.parametrize("shape", ["simplex", "box"])
def test_theta_stays_in_it_throughout_on_random_problems(shape, delta):
    for seed in range(12):
        problem, theta, theta0, transitions, _, _ = case(shape, seed)
        seen = follow(problem, theta0, transitions, delta, "float32")[1]
        assert holds(seen, theta).all(axis=1).mean() >= 1 - delta
        volumes = seen["radius"] ** 2 / np.sqrt(np.linalg.det(seen["precision"]))
        assert np.median(volumes[:, -1]) < 0.5 * np.median(volumes[:, 0])


def test_a_transition_that_no_theta_allows_changes_nothing():
    problem = cast(jax.tree.map(jnp.asarray, jaxteach.builtin("styles").problem), "float32")
    confidence = LikelihoodEllipsoid(LAM)
    first = confidence.init(problem, jnp.full(3, 1 / 3), jnp.float32(1))
    last = jax.jit(confidence.update)(problem, first, jaxteach.Transition(0, 0, 9, False), None)
    assert jax.tree.all(jax.tree.map(np.array_equal, first, last))


@jax.jit
def minima_over_time(problem, landings, objectives):
    confidence, theta0 = LikelihoodEllipsoid(delta=1e-3), jnp.array([0.1, 0.7, 0.2])

    def step(fit, landed):
        return confidence.update(problem, fit, jaxteach.Transition(0, 0, landed, 0), None), None

    def block(fit, landings):
        fit = jax.lax.scan(step, fit, landings)[0]
        region = confidence.region(problem, fit, None)
        return fit, (region.minimum(objectives), region.empty)

    return jax.lax.scan(block, confidence.init(problem, theta0, 9.0), landings)[1]


@pytest.mark.optimised
@pytest.mark.parametrize(
    ("rates", "theta"),
    [([0.9, 0.6, 0.1], [0.5, 0.3, 0.2]), ([0.9, 0.1, 0.1], [1, 0, 0]), ([1, 0, 0], [1, 0, 0])],
    ids=["inside", "at a corner", "certain"],
)
def test_float32_stays_tight_and_optimistic_when_one_instruction_is_given_a_million_times(
    rates, theta
):
    rates, random = np.array(rates, float), np.random.default_rng(0)
    components = [[[[1 - rate, rate]], [[0, 1]]] for rate in rates]
    problem = cast(jaxteach.make_problem(components=components, goal=[1]), "float32")
    landings = (random.random((12, 100_000)) < rates @ theta).astype(np.int32)
    objectives = np.column_stack([rates, -rates, random.random((3, 50))])
    minima, empty = minima_over_time(problem, landings, objectives)
    gaps = theta @ objectives - np.asarray(minima)
    assert not empty.any()
    assert gaps.min() > -1e-4
    assert gaps[:, :2].max() < 0.015


@pytest.mark.parametrize(("delta0", "delta"), [(1e25, 0.1), (1e-30, 0.1), (1, 1e-60)])
def test_extreme_priors_give_finite_sets(delta0, delta):
    problem, _, theta0, transitions, _, _ = case("simplex", 0)
    arguments = LikelihoodEllipsoid(delta=delta), problem, theta0, delta0, transitions
    seen = in_dtype("float32", followed, *arguments)
    assert all(np.isfinite(part).all() for part in seen.values())
    if delta0 > 1:
        assert np.linalg.eigvalsh(seen["precision"][:, 0]).min() > 0.1

"""The core inside a caller's own JAX code, under JAX's strictest settings."""

import subprocess
import sys

import chex
import cvxpy as cp
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec

import jaxteach
from jaxteach.core.numerics.pytree import cast
from jaxteach.core.teachers import optimistic_plans
from tests import reference
from tests.helpers import Wrapper, chain, random_problem

DENSE, SPARSE = random_problem(0, 3, 6, 2), chain(6, 3)
THETAS = np.random.default_rng(0).dirichlet(np.ones(3), (2, 2, 2))
KEY = jax.random.key(0)


def regression(theta):
    return jaxteach.RidgeRegression.start(theta, 2.0).update(theta * 5, theta[0])


def solver(solve, problem=DENSE):
    def values(theta):
        own = cast(problem, theta.dtype)
        return solve(own, jaxteach.Learner(own.features, theta))

    return values


def episodes(teacher, problem=DENSE):
    def costs(problem, learner):
        return jaxteach.simulate(KEY, problem, learner, teacher(learner.theta), np.zeros(3, int))

    return solver(lambda *given: costs(*given).cost, problem)


def recorded_lessons(theta):
    problem, options = cast(SPARSE, theta.dtype), {"repeats": 2, "trajectories": True}
    teacher = jaxteach.OptimisticTeacher(theta, value_bound=20.0, confidence="likelihood")
    learner = jaxteach.Learner(problem.features, theta)
    outcome = jaxteach.simulate(KEY, problem, learner, teacher, [0], max_steps=5, **options)
    return outcome.trajectory.teacher["estimate"][0, -1, 0]


def planned(problem):
    def values(theta):
        start = jaxteach.RidgeRegression.start(jax.nn.softmax(theta[: problem.num_components]), 1.0)
        options = {"discount": 0.5, "tolerance": 1e-6}
        plan = jaxteach.extended_value_iteration(cast(problem, theta.dtype), start, 0.3, **options)
        return plan.values[-9:]

    return values


def environment(theta):
    world = jaxteach.make_environment(jaxteach.make_scenario(SPARSE, [1, 0, 0]))
    keys = jax.random.split(jax.random.key((1000 * theta[0]).astype(jnp.int32)))
    moved = world.step(keys[0], world.reset(keys[1]), jnp.argmin(theta[:2]))
    return jnp.stack([moved.cost.astype(theta.dtype), moved.position.astype(theta.dtype)])


def identity(theta):
    return jnp.eye(3, dtype=theta.dtype)


def slopes(theta):
    """The derivative of V* towards each corner, from the middle."""
    value = solver(lambda *given: jaxteach.policy_iteration(*given).values[0], SPARSE)
    gradient = jax.grad(value)(theta)
    return gradient - gradient.mean()


def finite_differences(theta):
    step = 1e-6 * (np.eye(3) - 1 / 3)
    up, down = (jaxteach.solve(SPARSE, theta + sign * step).values[:, 0] for sign in (1, -1))
    return (up - down) / 2e-6


def sums(theta):
    return 2 * np.eye(3) + 25 * np.outer(theta, theta), (2 + 5 * theta[0]) * theta


def optimistic_values(theta):
    precision, moment = sums(theta)
    minimum, _ = reference.inner_minimum(np.linalg.solve(precision, moment), precision, 1.5)
    rules = DENSE.features.components, DENSE.cost, DENSE.goal
    return reference.extended_value_iteration(*rules, minimum, 1e-9, 1)[1]


def projection(point):
    shifts = (np.cumsum(np.sort(point)[::-1]) - 1) / np.arange(1, 4)
    return np.maximum(point - shifts.max(), 0)


# Each function of θ, and the same in NumPy. None stands for the function outside the nest.
CORE = {
    "value_iteration": (
        solver(lambda *given: jaxteach.value_iteration(*given).values, SPARSE),
        lambda theta: jaxteach.solve(SPARSE, theta).values,
    ),
    "policy_iteration": (
        solver(lambda *given: jaxteach.policy_iteration(*given).values),
        lambda theta: jaxteach.solve(DENSE, theta).values,
    ),
    "its gradient": (slopes, finite_differences),
    "backward_induction": (
        solver(lambda *given: jaxteach.backward_induction(*given, 3)[0].values),
        lambda theta: jaxteach.solve(DENSE.replace(horizon=3), theta).values,
    ),
    "evaluate_policy": (
        solver(lambda *given: jaxteach.evaluate_policy(*given, np.zeros(6, int)).values),
        lambda theta: jaxteach.evaluate(DENSE, np.zeros(6), theta),
    ),
    "extended_value_iteration": (
        solver(
            lambda problem, one: (
                jaxteach.extended_value_iteration(
                    problem, regression(one.theta), 1.5, tolerance=1e-5
                ).values
            )
        ),
        optimistic_values,
    ),
    "the pruning planner": (planned(random_problem(0, 3, 30, 18)), None),
    "the planner for large sparse problems": (planned(chain(700)), None),
    "RidgeRegression": (lambda theta: regression(theta).moment, lambda theta: sums(theta)[1]),
    "support_function": (
        lambda theta: jaxteach.support_function(theta, theta, identity(theta), 1.0)[1],
        lambda theta: theta + theta / np.linalg.norm(theta),
    ),
    "project_simplex": (
        lambda theta: jaxteach.project_simplex(2 * theta),
        lambda theta: projection(2 * theta),
    ),
    "optimistic_minimum": (
        lambda theta: jaxteach.optimistic_minimum(theta, theta, identity(theta), 0.2),
        lambda theta: reference.inner_minimum(theta, np.eye(3), 0.2)[0](theta[:, None])[0],
    ),
    "log_likelihood": (
        solver(lambda problem, one: jaxteach.log_likelihood(problem, one.theta, [0], [1], [2])),
        lambda theta: np.log(theta @ DENSE.features.components[:, 0, 1, 2]),
    ),
    "simulate, Algorithm 1": (
        episodes(lambda _: jaxteach.OptimisticTeacher(value_bound=20.0, radius_scale=0.01)),
        None,
    ),
    "simulate, the likelihood set over recorded lessons": (recorded_lessons, None),
    "simulate, a wrapped Bayesian with a traced prior": (
        episodes(
            lambda theta: Wrapper(jaxteach.InformationDirectedTeacher(theta, theta[0], 4)), SPARSE
        ),
        None,
    ),
    "Environment": (environment, None),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", CORE)
def test_the_core_runs_nested_and_strictly(name, dtype, monkeypatch):
    """In float32 too, 64-bit mode is on, so that any stray float64 is an error.

    Promotion and leaks fail while tracing, so float64 goes no further than that. A leak does not
    depend on the dtype, and the search for one is slow, so it is made once.
    """
    monkeypatch.setattr(optimistic_plans, "MOST_SHARED", 32)  # each θ makes its own table
    (function, oracle), each = CORE[name], PartitionSpec("devices")

    def on_device(thetas):
        return jax.lax.map(jax.vmap(function), thetas[0])[None]

    mesh, thetas = Mesh(np.array(jax.devices()[:2]), ("devices",)), THETAS.astype(dtype)
    program = jax.jit(jax.shard_map(on_device, mesh=mesh, in_specs=each, out_specs=each))
    with jax.enable_x64(True):
        with (
            jax.numpy_rank_promotion("raise"),
            jax.numpy_dtype_promotion("strict"),
            jax.check_tracer_leaks(dtype == "float64"),
        ):
            traced = program.trace(thetas)
        assert traced.out_info.dtype == dtype
        if dtype == "float64":
            return
        found, rows = np.asarray(traced.lower().compile()(thetas)), thetas.reshape(-1, 3)
        expected = (
            [*map(oracle, rows.astype(float))] if oracle else jax.jit(jax.vmap(function))(rows)
        )
    assert found.ravel() == pytest.approx(np.ravel(expected), rel=1e-4, abs=1e-3)
    assert len(np.unique(found.reshape(8, -1), axis=0)) > 2


def test_importing_changes_no_setting_starts_no_back_end_and_loads_no_host_library():
    script = """
import sys, jax
before = dict(jax.config.values)
import jaxteach
jaxteach.simulate, jaxteach.OptimisticTeacher, jaxteach.make_scenario, jaxteach.load_problem
jaxteach.make_problem(transitions=[[[1]]], discount=0.5)
assert all(jax.config.values[name] == value for name, value in before.items())
jax.config.update("jax_num_cpu_devices", 3)  # refused once a back end has started
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    hosts = (
        "scipy",
        "pandas",
        "xarray",
        "matplotlib",
        "typer",
        "rich",
        "msgspec",
        "optax",
        "gymnasium",
    )
    assert "jaxteach" in loaded
    assert not set(hosts) & set(loaded)


def test_the_regression_is_the_plain_sums():
    random = np.random.default_rng(0)
    features = random.normal(size=(50, 3))
    outcomes = random.normal(size=50)
    theta0 = THETAS[0, 0, 0]
    first = jaxteach.RidgeRegression.start(theta0, 3.0)
    last, _ = jax.lax.scan(lambda one, row: (one.update(*row), None), first, (features, outcomes))
    precision, moment = 3 * np.eye(3) + features.T @ features, 3 * theta0 + outcomes @ features
    expected = (
        precision,
        moment,
        np.linalg.solve(precision, moment),
        np.linalg.slogdet(precision)[1],
    )
    ours = last.precision, last.moment, last.estimate, last.log_determinant
    chex.assert_trees_all_close(ours, expected, atol=1e-4)


def test_the_support_function_and_the_projection_match_cvxpy():
    random, theta = np.random.default_rng(0), cp.Variable(4)
    root, (center, direction) = random.normal(size=(4, 4)), random.normal(size=(2, 4))
    best = cp.Problem(
        cp.Maximize(direction @ theta), [cp.norm(root @ (theta - center)) <= 0.7]
    ).solve()
    value, point = jaxteach.support_function(direction, center, root.T @ root, 0.7)
    assert np.append(point, value) == pytest.approx(np.append(theta.value, best), rel=1e-3)
    cp.Problem(
        cp.Minimize(cp.sum_squares(theta - center)), [theta >= 0, cp.sum(theta) == 1]
    ).solve()
    assert np.asarray(jaxteach.project_simplex(center)) == pytest.approx(theta.value, abs=1e-5)


def test_extended_value_iteration_spans_the_known_learner_and_the_whole_simplex():
    theta, traces = THETAS[0, 0, 0], chex.assert_max_traces(1)

    @jax.jit
    @traces
    def plan(radius):
        start = jaxteach.RidgeRegression.start(theta, 1.0)
        return jaxteach.extended_value_iteration(DENSE, start, radius, tolerance=1e-5).values

    rules = DENSE.features.components, DENSE.cost, DENSE.goal
    freest = reference.extended_value_iteration(*rules, lambda g: g.min(axis=0), 1e-9, 1)
    assert np.asarray(plan(0.0)) == pytest.approx(jaxteach.solve(DENSE, theta).values, abs=1e-3)
    assert np.asarray(plan(9.0)) == pytest.approx(freest[1], abs=1e-3)


@pytest.mark.parametrize("key", [jax.random.PRNGKey(0), jax.random.key(0, impl="rbg")])
def test_simulate_averages_the_exact_cost_with_any_key(key):
    learner = jaxteach.make_learner(SPARSE, THETAS[0, 0, 0])
    starts = np.append(np.zeros(4000, int), 6)
    outcome = jaxteach.simulate(key, SPARSE, learner, jaxteach.RandomTeacher(), starts)
    costs = np.asarray(outcome.cost[:-1])
    exact = jaxteach.evaluate(SPARSE, np.full((6, 2), 0.5), learner)
    assert abs(costs.mean() - exact[0]) < 4 * costs.std() / 4000**0.5
    assert outcome.status.tolist() == [jaxteach.Status.REACHED] * 4000 + [
        jaxteach.Status.NOT_ALLOWED
    ]

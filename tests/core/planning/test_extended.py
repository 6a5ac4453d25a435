from functools import partial
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxteach
from jaxteach.core.confidence.regions import intersect
from jaxteach.core.confidence.ridge import Ridge
from jaxteach.core.planning.extended import optimistic_plan
from jaxteach.core.planning.operator import OptimisticBackup
from jaxteach.core.planning.pruning import pruned_backup
from tests import reference
from tests.helpers import chain, dense_components, densified, in_dtype, random_problem, sparsified


@partial(jax.jit, static_argnames=("planner", "cap"))
def plan(problem, center, precision, radius, nu, xi, guess, planner, cap=200_000):
    region = intersect(
        problem.feasible, Ridge.from_ellipsoid(problem.feasible, center, precision), radius
    )
    return optimistic_plan(
        OptimisticBackup.of(problem),
        region,
        discount=nu,
        tolerance=xi,
        planner=planner,
        guess=guess,
        max_backups=cap,
    )


def with_free_actions(seed):
    return random_problem(
        seed, cost=np.random.default_rng(seed).integers(0, 2, (12, 3)) * [1, 1, 0] + [1, 0, 0.01]
    )


FAMILIES = {
    "dense": random_problem,
    "dense, d = 4": partial(random_problem, size=4),
    "free actions": with_free_actions,
    "pruned": partial(random_problem, size=3, states=30, actions=18),
    "pruned, sparse": lambda seed: sparsified(random_problem(seed, 3, states=30, actions=18)),
    "long chain": lambda seed: chain(200, seed=seed),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("family", FAMILIES)
def test_fast_plans_have_a_small_residual_and_are_optimistic(family, dtype):
    for seed, nu, xi in zip(
        range(4), (0.5, 0.99, 0.999, 0.9999), (0.5, 1e-2, 1e-3, 1e-3), strict=True
    ):
        problem, random = FAMILIES[family](seed), np.random.default_rng(seed)
        size, phi = problem.num_components, dense_components(problem)
        theta = random.dirichlet(np.ones(size))
        ellipsoid = theta + 0.1 / size, np.diag(random.uniform(1, 9, size)), 0.6
        guess = random.uniform(0, 1000 * (seed % 2), problem.num_states) * ~problem.goal
        found = in_dtype(dtype, partial(plan, planner="fast"), problem, *ellipsoid, nu, xi, guess)
        minimum, (cut, empty) = reference.inner_minimum(*ellipsoid)
        assert found.converged
        assert cut
        assert not empty

        values, rounding = found.values.astype(float), 16 * np.finfo(dtype).eps * found.values.max()
        residual = (
            reference.backup(phi, problem.cost, problem.goal, minimum, nu, values).min(axis=1)
            - values
        )
        assert residual.max() < xi + rounding
        assert residual.min() >= -rounding
        fixed = reference.extended_value_iteration(
            phi, problem.cost, problem.goal, minimum, 1e-11, nu
        )[1]
        slack = 1e-7 + rounding * (fixed.max() if dtype == "float32" else 1)
        assert np.all(values <= fixed + slack)
        assert np.all(values <= jaxteach.solve(problem, theta).values + slack)


@pytest.mark.parametrize("planner", ["paper", "fast"])
def test_dense_equals_sparse(planner):
    problem = chain(30, 3)
    arguments = np.full(3, 1 / 3), np.eye(3), 0.3, 0.99, 1e-6, np.zeros(30)
    sparse, dense = (
        in_dtype("float64", partial(plan, planner=planner), p, *arguments)
        for p in (problem, densified(problem))
    )
    assert sparse.q == pytest.approx(dense.q, abs=1e-4 if planner == "fast" else 1e-10)


@pytest.mark.parametrize("constant", [(0,), (1,), (0, 2), (0, 1, 2)])
def test_constant_components_change_nothing(constant):
    components = np.array(random_problem(0, 3).features.components)
    for component in constant:
        components[component] = components[component, 0, 0]
    problem = random_problem(0, components=components)
    assert problem.features.constant == constant
    plain = problem.replace(features=problem.features.replace(constant=()))
    arguments = np.full(3, 1 / 3), np.eye(3), 0.3, 0.9, 1e-3, np.zeros(12)
    first, second = (
        in_dtype("float64", partial(plan, planner="paper"), p, *arguments) for p in (problem, plain)
    )
    assert first.q == pytest.approx(second.q, abs=1e-12)


@pytest.mark.parametrize("planner", ["paper", "fast"])
def test_a_cap_is_reported(planner):
    assert not plan(
        chain(200), np.full(2, 0.5), np.eye(2), 0.3, 0.999, 1e-3, np.zeros(200), planner, 5
    ).converged


@pytest.mark.parametrize("scale", [0.6, 1.0, 1.7])
def test_a_pruned_backup_is_exact_wherever_it_matters(scale):
    problem = random_problem(0, 4, states=30, actions=18)

    @jax.jit
    def both(problem, center, radius, values, scale):
        ridge = Ridge.from_ellipsoid(problem.feasible, center, jnp.diag(jnp.array([1.0, 3, 9, 27])))
        backup, region = OptimisticBackup.of(problem), intersect(problem.feasible, ridge, radius)
        pruned, thetas = pruned_backup(backup, region, values, 0.9, lambda _: scale)
        attained = jnp.einsum("asd,das->as", thetas, backup.features.expect(values))
        return pruned, attained, backup.best_case_next_value(region, values)

    random, skipped = np.random.default_rng(0), []
    # Centres inside B and outside it; sets that miss B, cut it and contain it.
    for spread, radius in product((0, 0.4), (0.01, 0.3, 1.5, 30.0)):
        center = random.dirichlet(np.ones(4)) + spread * random.normal(size=4)
        values = random.uniform(0, 20, 30) * ~problem.goal
        pruned, attained, exact = in_dtype("float64", both, problem, center, radius, values, scale)
        assert np.all(pruned <= exact + 1e-9)
        for rate in (0.9, 0.9 * scale):
            best = (problem.cost.T + rate * pruned).argmin(axis=0)[:-1], np.arange(29)
            assert pruned[best] == pytest.approx(exact[best], abs=1e-9)
            assert attained[best] == pytest.approx(exact[best], abs=1e-9)
        skipped.append(np.mean(attained == 0))
    assert min(skipped) > 0.5


def test_the_public_planner_gives_every_q_exactly():
    problem = random_problem(0, 3, states=30, actions=18)

    def planned(planner):
        def q(problem):
            regression = jaxteach.RidgeRegression.start(jnp.array([0.7, 0.2, 0.1]), 1.0)
            options = {"discount": 0.9, "tolerance": 1e-9, "planner": planner}
            return jaxteach.extended_value_iteration(problem, regression, 0.4, **options).q

        return in_dtype("float64", jax.jit(q), problem)

    assert planned("fast") == pytest.approx(planned("paper"), abs=1e-7)


def test_a_large_sparse_batch_is_planned_as_its_lanes_alone():
    problem = chain(900)  # its pairs do not fill a whole number of blocks
    one = partial(plan, planner="fast")

    def rest(radius):
        return np.full(2, 0.5), np.eye(2), radius, 0.9, 1e-9, np.zeros(900)

    radii = np.array([0.01, 0.2, 5])
    batch = jax.vmap(one, (None, None, None, 0, None, None, None))
    found = in_dtype("float64", batch, problem, *rest(radii))
    for lane, radius in enumerate(radii):
        alone = in_dtype("float64", one, problem, *rest(radius))
        assert found.q[lane] == pytest.approx(alone.q, abs=1e-7)

import jax
import numpy as np
import pytest
from scipy.stats import entropy

import jaxteach
from jaxteach import CertaintyEquivalentTeacher, InformationDirectedTeacher, ThompsonTeacher
from jaxteach.core.numerics.pytree import cast
from jaxteach.core.teachers.particles import draw_particles
from tests import reference
from tests.helpers import chain, dense_components, in_dtype, random_problem, rows


@pytest.mark.parametrize(
    ("name", "seeds", "most"),
    [
        ("styles", 1000, 1.10),
        ("prerequisites", 1000, 1.29),
        ("drill", 1000, 1.12),
        ("regression", 11, 1.02),
    ],
)
@pytest.mark.optimised
def test_information_directed_cost_over_optimal(name, seeds, most):
    results = jaxteach.sweep(jaxteach.builtin(name), InformationDirectedTeacher(), seeds=seeds)
    assert 1 <= results.adjusted_cost.mean() / results.optimal_cost.mean() <= most


def test_every_adaptive_teacher_learns_and_a_carried_belief_nears_the_optimum():
    teachers = InformationDirectedTeacher(), ThompsonTeacher(), CertaintyEquivalentTeacher()
    results = jaxteach.sweep(jaxteach.builtin("styles"), teachers, seeds=100, repeats=4)
    ratios = (
        (results.adjusted_cost / results.optimal_cost)
        .mean(["instance", "learner", "start", "seed"])
        .values
    )
    assert np.all((ratios[:, 0] > 1.05) & (ratios[:, 0] < 1.2))
    assert np.all(ratios[:, -1] < 1.02)


def episodes(results):
    for seed in results.seed.values:
        episode = results.sel(seed=seed).squeeze()
        steps = episode.isel(step=slice(int(episode.steps)))
        yield zip(
            *(
                steps[name].values
                for name in ("state", "action", "next_state", "teacher_estimate", "plans_so_far")
            ),
            strict=True,
        )


@pytest.mark.parametrize(
    "problem",
    [random_problem(0, 3, discount=0.9), chain(12, 3, discount=0.98)],
    ids=["dense", "sparse"],
)
def test_information_directed_follows_a_numpy_transcription(problem):
    particles, prior = np.random.default_rng(0).dirichlet(np.ones(3), 7), np.arange(1, 8)
    kernels = problem.discount * np.tensordot(particles, dense_components(problem), 1)
    kernels[..., 11] += 1 - problem.discount
    solution = jaxteach.solve(problem, particles)
    scenario = jaxteach.make_scenario(problem, [0.6, 0.3, 0.1], starts=[0])
    teacher = InformationDirectedTeacher(particles=particles, weights=prior)
    for episode in episodes(
        jaxteach.sweep(
            scenario, teacher, seeds=20, max_steps=500, dtype="float64", trajectories=True
        )
    ):
        weights = prior / prior.sum()
        for state, action, landed, estimate, _ in episode:
            regret = weights @ (solution.q[:, state] - solution.values[:, state, None])
            rows_ = kernels[:, state]
            information = weights @ entropy(rows_, np.tensordot(weights, rows_, 1)[None], axis=-1)
            assert action == np.argmin(regret**2 / np.maximum(information, 1e-12))
            weights = (
                weights
                * kernels[:, state, action, landed]
                / (weights @ kernels[:, state, action, landed])
            )
            assert estimate == pytest.approx(weights @ particles, abs=1e-9)


def test_certainty_equivalent_follows_a_numpy_transcription():
    problem, lam = random_problem(0, 3, discount=0.95), 2
    phi = problem.features.components
    scenario = jaxteach.make_scenario(problem, [0.8, 0.1, 0.1], starts=[0])
    replans = 0
    for episode in episodes(
        jaxteach.sweep(
            scenario,
            CertaintyEquivalentTeacher(lam=lam),
            seeds=20,
            max_steps=500,
            dtype="float64",
            trajectories=True,
        )
    ):
        theta, planned_at, plans = np.full(3, 1 / 3), 0, 1
        precision, moment, determinant = lam * np.eye(3), lam * theta, lam**3
        for t, (state, action, landed, estimate, count) in enumerate(episode, 1):
            solution = jaxteach.solve(problem, theta)
            assert (action, count, *estimate) == pytest.approx(
                (solution.policy[state], plans, *theta), abs=1e-7
            )
            values = solution.values / problem.cost[~problem.goal].min()
            feature = 0.95 * phi[:, state, action] @ values
            precision = precision + np.outer(feature, feature)
            moment = moment + feature * values[landed]
            if np.linalg.det(precision) >= 2 * determinant or t >= 2 * planned_at + lam:
                faces = reference.faces(np.linalg.solve(precision, moment), precision)
                theta = min(
                    (face for face in faces if face[0].min() >= -1e-12), key=lambda face: face[1]
                )[0]
                planned_at = t
                determinant = np.linalg.det(precision)
                plans = plans + 1
                replans = replans + 1
    assert replans > 30


def test_thompson_acts_in_proportion_to_its_belief_inside_jax_code():
    problem = jaxteach.builtin("styles", levels=3).problem
    teacher = ThompsonTeacher(
        particles=np.array([[1, 0, 0], [0, 0.5, 0.5]]), weights=np.array([0.6, 0.4])
    )

    @jax.jit
    def actions(teacher, problem):
        keys = jax.random.split(jax.random.key(0), 20_000)
        shared = teacher.prepare(keys[0], problem)
        return jax.vmap(
            lambda key: teacher.act(key, shared, teacher.init(key, shared, None), 0)[0]
        )(keys)

    assert np.bincount(in_dtype("float64", actions, teacher, problem)) / 20_000 == pytest.approx(
        [0.6, 0.2, 0.2], abs=0.015
    )


def test_a_float32_solver_survives_the_breakdown_of_bicgstab():
    scenario = jaxteach.builtin("styles")
    problem = scenario.problem
    particles, _ = draw_particles(problem.feasible, None, None, 64)
    solve = jax.vmap(
        lambda theta: jaxteach.policy_iteration(
            cast(problem, "float32"), jaxteach.Learner(problem.features, theta)
        )
    )
    assert solve(particles).values == pytest.approx(
        jaxteach.solve(problem, particles).values, abs=1e-3
    )


def test_a_confident_wrong_prior_is_overturned():
    scenario = jaxteach.builtin("styles").replace(learner=[0.04, 0.03, 0.93])
    teacher = jaxteach.InformationDirectedTeacher(theta0=[0.8, 0.1, 0.1], delta0=0.15)
    with pytest.warns(jaxteach.TeachingWarning, match="further than delta0"):
        results = jaxteach.sweep(scenario, teacher, seeds=300)
    assert results.adjusted_cost.mean() < 1.5 * results.optimal_cost.mean()


@pytest.mark.optimised
def test_sixteen_components_and_long_episodes():
    scenario = jaxteach.builtin("styles", types=16, levels=1000)
    blend = np.append([0.5, 0.3], np.full(14, 0.2 / 14))
    results = jaxteach.sweep(
        scenario.replace(learner=[scenario.learner.theta[5], blend]),
        InformationDirectedTeacher(num_particles=64),
        seeds=10,
    )
    assert results.steps.min() > 1000
    assert ((results.adjusted_cost / results.optimal_cost).mean("seed") < 1.1).all()


def test_the_belief_survives_what_no_particle_explains():
    scenario = jaxteach.builtin("styles", other=(0.1, 0.9, 0))
    slipping = scenario.replace(learner=jaxteach.builtin("styles", matched=(0.8, 0.1, 0.1)).learner)
    results = jaxteach.sweep(slipping, InformationDirectedTeacher(), seeds=100)
    assert results.adjusted_cost.mean() < 1.2 * results.optimal_cost.mean()


def test_a_dead_end_for_one_type_is_avoided():
    safe, trap, goal = [0, 0, 1], [[0, 1, 0]] * 2, [[0, 0, 1]] * 2
    components = [[[safe, safe], trap, goal], [[[0, 0.5, 0.5], safe], trap, goal]]
    problem = jaxteach.make_problem(components=components, cost=[[1, 5], [1, 1], [0, 0]], goal=[2])
    teacher = InformationDirectedTeacher(particles=np.eye(2))
    assert (
        rows(jaxteach.sweep(jaxteach.make_scenario(problem, [0, 1], starts=[0]), teacher))[
            0
        ].mean_cost
        == 5
    )


@pytest.mark.parametrize(
    ("name", "theta0", "delta0"),
    [
        ("styles", [0.6, 0.3, 0.1], 0.2),
        ("styles", [1, 0, 0], 0.5),
        ("signed", [0.01, 0, 0, -0.005, 1], 0.015),
    ],
)
def test_particles_follow_the_prior(name, theta0, delta0):
    problem = jaxteach.builtin(name).problem
    particles, weights = draw_particles(problem.feasible, theta0, delta0, 2000)
    distances = np.linalg.norm(particles - theta0, axis=1)
    assert np.linalg.norm(weights @ particles - theta0) < 0.1 * delta0
    assert weights @ (distances < delta0) > 0.5
    assert distances.max() > delta0
    assert jaxteach.make_learner(problem, particles).theta == pytest.approx(particles)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"particles": 100}, "num_particles"),
        ({"particles": [[1, 1, 1]]}, r"particles\[0\]"),
        ({"weights": [1, 2]}, "weights needs"),
        ({"num_particles": 0}, "at least 1"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(jaxteach.InputError, match=message):
        jaxteach.sweep(jaxteach.builtin("styles"), ThompsonTeacher(**options))

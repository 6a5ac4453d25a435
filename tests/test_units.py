"""Results depend neither on the units of cost nor on how states and instructions are numbered."""

import numpy as np
import pytest

import jaxteach
from jaxteach.host.units import doubts_about_units
from tests.helpers import assert_mean, dense_components, random_problem, rows

FACTORS = 10.0 ** np.arange(-6, 7, 3)
TEACHERS = [
    jaxteach.OptimalTeacher(),
    jaxteach.RandomTeacher(),
    jaxteach.PriorTeacher(),
    jaxteach.CertaintyEquivalentTeacher(),
    jaxteach.ThompsonTeacher(num_particles=16),
    jaxteach.InformationDirectedTeacher(num_particles=16),
]


def priced(cost, seed=0):
    """A random problem of one shape, whose every episode ends through state 4."""
    components = dense_components(random_problem(seed, states=6)).copy()
    components[:, :4, :, 4] += components[:, :4, :, 5] / 4
    components[:, :4, :, 5], components[:, 4] = 0, np.eye(6)[5]
    components /= components.sum(axis=-1, keepdims=True)
    problem = jaxteach.make_problem(components=components, cost=cost, goal=[5])
    return jaxteach.make_scenario(problem, [0.9, 0.1], starts=[0])


def costs(seed=0):
    return np.random.default_rng(seed).uniform(1, 2, (6, 3))


def run(scenario, teachers=TEACHERS, seeds=200):
    return jaxteach.sweep(scenario, teachers, seeds=seeds)


def assert_same_steps(found, expected):
    """Rounding may settle a near tie the other way, in a rare episode."""
    assert (found.steps == expected.steps).mean("seed").min() >= 0.98


@pytest.mark.parametrize("seed", range(3))
def test_teachers_give_the_same_episodes_in_any_units(seed):
    expected = run(priced(costs(seed), seed))
    for factor in FACTORS:
        found = run(priced(factor * costs(seed), seed))
        assert_same_steps(found, expected)
        for name in ("cost", "adjusted_cost"):
            means = found[name].mean("seed").values / factor
            assert means == pytest.approx(expected[name].mean("seed").values, rel=0.02)


@pytest.mark.filterwarnings("ignore:in float32, rounding")
@pytest.mark.parametrize("toll", [1e6, 1e10])
def test_a_toll_that_all_must_pay_changes_no_instruction(toll):
    cost = costs().round(1)
    teachers = [one for one in TEACHERS if one.kind != "certainty-equivalent"]
    cost[4] = 1
    expected = run(priced(cost), teachers)
    cost[4] = toll
    assert_same_steps(run(priced(cost), teachers), expected)


def test_an_instruction_too_dear_to_give_changes_nothing_and_is_quiet():
    cost, teachers = costs(), [one for one in TEACHERS if one.kind != "random"]
    cost[:, 0] = 1e3
    expected = run(priced(cost), teachers)
    cost[:, 0] = 1e9
    assert_same_steps(run(priced(cost), teachers), expected)


@pytest.mark.parametrize("seed", range(3))
def test_renumbering_and_rescaling_change_no_value(seed):
    problem, random, theta = random_problem(seed), np.random.default_rng(seed), [0.3, 0.7]
    expected = jaxteach.solve(problem, theta)
    for factor in FACTORS:
        states, actions = random.permutation(12), random.permutation(3)
        other = jaxteach.make_problem(
            components=dense_components(problem)[np.ix_([0, 1], states, actions, states)],
            cost=factor * problem.cost[np.ix_(states, actions)],
            goal=problem.goal[states],
        )
        learner = jaxteach.make_learner(other, theta)
        for found in (
            jaxteach.solve(other, learner),
            jaxteach.policy_iteration(other, learner),
            jaxteach.value_iteration(other, learner, tolerance=1e-3 * factor),
        ):
            assert found.converged
            assert found.values / factor == pytest.approx(expected.values[states], abs=1e-3)
            assert (actions[found.policy] == expected.policy[states])[~other.goal].all()


def test_renumbering_changes_no_teachers_mean_cost():
    scenario, random = priced(costs()), np.random.default_rng(0)
    problem, teachers = scenario.problem, [*TEACHERS, jaxteach.OptimisticTeacher()]
    states, actions = random.permutation(6), random.permutation(3)
    other = jaxteach.make_problem(
        components=dense_components(problem)[np.ix_([0, 1], states, actions, states)],
        cost=problem.cost[np.ix_(states, actions)],
        goal=problem.goal[states],
    )
    renumbered = jaxteach.make_scenario(other, [0.9, 0.1], starts=states == 0)
    for found, expected in zip(
        *(rows(run(one, teachers, 5000)) for one in (renumbered, scenario)), strict=True
    ):
        error = np.hypot(found.adjusted_stderr, expected.adjusted_stderr)
        assert found.adjusted_cost == pytest.approx(expected.adjusted_cost, 1e-5, 4 * error)


@pytest.mark.parametrize("factor", [1e-6, 0.01, 100, 1e6])
def test_algorithm_1_says_that_it_depends_on_units(factor):
    with pytest.raises(jaxteach.TeachingWarning, match="λ and ξ assume costs near 1"):
        run(priced(factor * costs()), jaxteach.OptimisticTeacher())
    with pytest.raises(jaxteach.TeachingWarning, match="λ and ξ assume costs near 1"):
        jaxteach.Lesson(priced(factor * costs()), jaxteach.OptimisticTeacher())


@pytest.mark.parametrize(
    ("teacher", "toll", "blurred"),
    [(TEACHERS[3], 1e6, "teacher's plans"), (TEACHERS[0], 1e8, "the totals")],
)
def test_a_range_of_costs_beyond_float32_is_named(teacher, toll, blurred):
    cost = costs()
    cost[4] = toll
    with pytest.raises(jaxteach.TeachingWarning, match=f"{blurred}.*float64"):
        run(priced(cost), teacher)


@pytest.mark.parametrize("kind", [jaxteach.ThompsonTeacher, jaxteach.InformationDirectedTeacher])
def test_a_hopeless_particle_neither_stops_a_teacher_nor_leads_it(kind):
    # The first type climbs best under instruction 0. The second slides, a little less under 1.
    up, levels = np.array([[0.9, 0.6], [0.05, 0.1]]), np.arange(41)[:, None, None]
    problem = jaxteach.make_problem(
        components=np.broadcast_to(np.stack([up, 1 - up], -1)[:, None], (2, 41, 2, 2)),
        successors=np.clip(levels + np.array([[1, -1]] * 2), 0, 40),
        goal=[40],
    )
    scenario = jaxteach.make_scenario(problem, [1, 0], starts=[0])
    results = jaxteach.sweep(scenario, kind(particles=np.eye(2)), seeds=200, repeats=2)
    assert_mean(rows(results.isel(repeat=1))[0], jaxteach.solve(problem, [1, 0]).values[0])


def shifted(shift):
    """The same learner for any `shift`, with θ in a square that has been moved by it."""
    kernels = dense_components(random_problem(0, states=6))
    slope, axes = (kernels[1] - kernels[0]) / 2, np.eye(3)
    square = {"A": [*axes[:2], *-axes[:2]], "b": [shift + 1] * 2 + [-shift] * 2}
    problem = jaxteach.make_problem(
        components=[slope, slope, kernels[0] - 2 * shift * slope],
        constraints=square | {"A_eq": axes[2:], "b_eq": [1]},
        goal=[5],
    )
    return jaxteach.make_scenario(problem, [shift + 0.8, shift + 0.2, 1], starts=[0])


@pytest.mark.parametrize("confidence", ["ridge", "likelihood"])
def test_plans_that_rounding_would_stall_are_warned_of_before_they_run(confidence):
    teacher, scenario = jaxteach.OptimisticTeacher(confidence=confidence), shifted(1e5)
    for teach in (jaxteach.sweep, jaxteach.Lesson):
        # In the tests a warning is an error, so the call ends there.
        with pytest.raises(jaxteach.TeachingWarning, match=r"θ far from 0.*may stall.*float64"):
            teach(scenario, teacher)


@pytest.mark.parametrize(
    ("shift", "teacher", "dtype", "doubts"),
    [
        (0, jaxteach.OptimisticTeacher(lam=1e6), "float32", 0),
        (100, jaxteach.OptimisticTeacher(), "float32", 0),
        (1e5, jaxteach.OptimisticTeacher(), "float64", 0),
        (1e5, jaxteach.PriorTeacher(), "float32", 1),
    ],
)
def test_a_shifted_polytope_is_doubted_only_where_it_blurs_chances(shift, teacher, dtype, doubts):
    assert len([*doubts_about_units(shifted(shift).problem, [teacher], dtype)]) == doubts

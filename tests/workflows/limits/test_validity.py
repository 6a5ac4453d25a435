"""The bound against optima that are found with no grid."""

import numpy as np
import pytest

import jaxteach
from jaxteach.workflows.limits import relaxation
from jaxteach.workflows.limits.budget import Budget
from jaxteach.workflows.limits.grid import Grid
from jaxteach.workflows.limits.limit import bound
from jaxteach.workflows.limits.outcomes import Outcomes
from jaxteach.workflows.limits.population import Population
from jaxteach.workflows.limits.symmetry import interchangeable
from tests.workflows.limits.budgets import with_work
from tests.workflows.limits.reference import cost_of_a_good_teacher, exact_optimum, random_case


def symmetric(scenario):
    return interchangeable(Outcomes.of(Population.of(scenario), Budget()), Budget())


@pytest.mark.parametrize(("learners", "closeness"), [(2, 1e-3), (3, 5e-3)])
def test_it_is_just_under_the_exact_optimum(learners, closeness):
    dearer = hopeless = 0
    for seed in range(40):
        case = random_case(seed, learners, loops=False, states=6)
        found, exact = with_work(case.scenario(), 1e8), exact_optimum(case)
        assert found.optimal_cost <= found.lower_bound <= exact * (1 + 1e-14), seed
        assert found.lower_bound >= exact * (1 - closeness), seed
        dearer += exact > 1.02 * found.optimal_cost
        hopeless += exact == np.inf
    assert dearer >= 8
    assert hopeless


def test_it_is_just_under_a_real_teacher_where_there_are_loops():
    gaps = []
    for seed in range(16):
        case = random_case(seed, 2, loops=True)
        found, reached = with_work(case.scenario(), 1e8), cost_of_a_good_teacher(case)
        assert found.lower_bound <= reached * (1 + 1e-14), seed
        gaps.append((reached - found.lower_bound, reached - found.optimal_cost, reached))
    left, whole, reached = np.transpose(gaps)
    assert np.all(left <= 0.01 * reached)
    assert np.sum(whole > 0.02 * reached) >= 4


@pytest.mark.parametrize("learners", [2, 4, 9])
def test_it_holds_wherever_it_stops_and_more_work_never_lowers_it(learners):
    for seed in range(3):
        case = random_case(seed, learners, loops=False, states=6)
        population = Population.of(case.scenario())
        found = [bound(population, Budget(work=work)) for work in np.geomspace(1e4, 3e7, 12)]
        bounds = [one.lower_bound for one in found]
        assert bounds == sorted(bounds)
        assert population.optimal_cost == bounds[0]
        assert bounds[-1] <= exact_optimum(case) * (1 + 1e-14)


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("wary", [False, True])
@pytest.mark.parametrize("learners", [2, 3, 5])
def test_the_corners_add_up_to_just_under_the_belief(learners, symmetric, wary):
    grid, random = Grid(learners, 6, symmetric, wary), np.random.default_rng(0)
    points = np.vstack([grid.points(np.arange(grid.size)), np.zeros(learners)])
    drawn = random.choice([0, 0.5, 1, 3, *10 ** random.uniform(-12, 0, 8)], (500, learners))
    beliefs = np.vstack([drawn, points])
    corners, shares = grid.split(beliefs)
    summed = np.einsum("kn,knl->nl", shares, points[corners])
    beliefs = np.roll(np.sort(beliefs), 1, axis=1) if symmetric else beliefs
    assert np.all(shares >= 0)
    assert np.all(summed <= beliefs)
    np.testing.assert_allclose(summed, beliefs, rtol=1e-12)


def test_the_small_grid_of_interchangeable_learners_gives_the_same(monkeypatch):
    ladder = jaxteach.builtin("drill", types=3, levels=3, discount=0.95)
    scenario = ladder.replace(shares=[1, 2, 5])  # the prior need not be symmetric
    assert symmetric(scenario)
    short = with_work(scenario, 1e9)
    monkeypatch.setattr(relaxation, "interchangeable", lambda *_: False)
    full = with_work(scenario, 1e9)
    excess = full.lower_bound - full.optimal_cost
    assert excess > 0.5
    assert short.lower_bound == pytest.approx(full.lower_bound, abs=2e-3 * excess)


def test_any_difference_breaks_the_symmetry():
    scenario = jaxteach.builtin("styles", levels=3)
    problem, thetas = scenario.problem, scenario.learner.theta.copy()
    cost, allowed = problem.cost.copy(), problem.allowed.copy()
    cost[1, 2], allowed[1, 2] = 1 + 1e-15, False
    thetas[2] += [1e-9, 0, -1e-9]
    assert symmetric(scenario)
    assert not symmetric(scenario.replace(problem=problem.replace(cost=cost)))
    assert not symmetric(scenario.replace(problem=problem.replace(allowed=allowed)))
    assert not symmetric(scenario.replace(learner=thetas))
    # A rotation maps these to each other, but a swap does not.
    assert not symmetric(scenario.replace(learner=[np.roll([0.7, 0.2, 0.1], n) for n in range(3)]))


@pytest.mark.parametrize(
    ("name", "work", "target", "reachable"),
    [
        ("styles", 2e8, 28.947, 28.976),
        ("prerequisites", 1e9, 23.355, 23.531),
        ("drill", 5e8, 39.632, 39.702),
    ],
)
def test_the_adaptive_builtins(name, work, target, reachable):
    """`reachable` is a real teacher's simulated cost, plus three standard errors."""
    assert target - 0.005 <= with_work(jaxteach.builtin(name), work).lower_bound <= reachable


def test_little_memory_gives_a_coarser_bound():
    scenario = jaxteach.builtin("prerequisites")
    none, some = (with_work(scenario, np.inf, room=room) for room in (0, 2e7))
    assert none.optimal_cost == none.lower_bound < some.lower_bound < 23.355
    assert not none.converged
    assert not some.converged


def test_many_learners_are_dealt_into_groups_that_disagree():
    scenario = jaxteach.builtin("styles", levels=3)
    random = np.random.default_rng(0)
    thetas = 0.9 * np.eye(3).repeat(20, axis=0) + 0.1 * random.dirichlet([1] * 3, 60)
    few, many = with_work(scenario, 1e8), with_work(scenario.replace(learner=thetas), 1.5e8)
    excess = few.lower_bound - few.optimal_cost
    assert many.lower_bound - many.optimal_cost == pytest.approx(excess, rel=0.05)


def test_groups_hand_out_each_share_once():
    scenario = jaxteach.builtin("styles", levels=2, types=7)
    population = Population.of(scenario.replace(shares=[30, 1, 1, 1, 0, 2, 9]))
    for count in (1, 2, 3, 4):
        held = np.zeros(7)
        for group in population.groups(count):
            kinds = group.learners.theta.argmax(axis=1)
            assert 0 in kinds
            held[kinds] += group.shares
        np.testing.assert_allclose(held * 44, [30, 1, 1, 1, 0, 2, 9])

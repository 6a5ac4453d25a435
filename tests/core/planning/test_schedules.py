from operator import itemgetter

import jax
import numpy as np
import pytest

import jaxteach
from bench.schedules import grid_problem, varied
from jaxteach.core.planning.schedules import scoring
from jaxteach.core.planning.schedules.plan import RETENTIONS, plan_schedule
from jaxteach.core.problem.memory.protocol import Card
from jaxteach.core.problem.memory.reviewer import Reviewer
from jaxteach.host.scenarios.reviewer import make_reviewers
from tests.helpers import case

pytestmark = pytest.mark.optimised

planned, scored = jax.jit(plan_schedule), jax.jit(scoring.score)
SSP_MMC = Reviewer(
    jaxteach.SspMmc(), np.array(1.05**121), np.array([9.0, 3.0]), np.full(10, 0.1), np.ones(1)
)


@pytest.fixture(autouse=True)
def _float64():
    with jax.enable_x64(True):
        yield


def one(reviewers, place=0):
    return jax.tree.map(itemgetter(place), reviewers)


def simulated(reviewer, plan, quota=400):
    lanes = jax.device_get(scored(jax.random.key(0), reviewer, plan, quota))
    assert (lanes.cards == quota).all()
    return lanes.seconds.mean() / quota, lanes.seconds.std() / quota / len(lanes.cards) ** 0.5


def test_a_plan_has_the_values_that_solve_gives_its_grid():
    reviewer = one(varied(1, spread=0.4))
    plan = planned(reviewer)
    solution = jaxteach.solve(grid_problem(reviewer, plan.grid))
    np.testing.assert_allclose(plan.values.ravel(), solution.values[:-1], 2e-6)
    days = reviewer.days(plan.grid.cards, plan.retention)
    q = jax.jit(plan.value_of_waiting)(reviewer, plan.grid.cards, days)
    np.testing.assert_allclose(q, plan.values, 2e-6)


def test_widely_varied_learners_all_converge():
    reviewers = varied(40, spread=0.5)
    assert all(planned(one(reviewers, place)).converged for place in range(40))


@pytest.mark.parametrize("gain", [0.05, 0.1, 0.15])
def test_costs_too_large_to_prove_are_never_called_converged(gain):
    weights = jaxteach.Fsrs().weights
    weights[[8, 9, 10]] = 0, 0.5, gain
    assert not planned(one(make_reviewers(weights))).converged


def test_lanes_total_what_cards_followed_one_by_one_do():
    reviewer, random = one(make_reviewers(goal_stability=40)), np.random.default_rng(0)
    plan = planned(reviewer)
    plan = plan.replace(retention=np.full(plan.values.shape, 0.8))
    lanes = jax.device_get(scored(jax.random.key(0), reviewer, plan, 400))

    count, decay = 40_000, reviewer.memory.weights[20]
    factor, review = 0.9 ** (-1 / decay) - 1, jax.jit(reviewer.memory.review)
    card = reviewer.memory.first(1 + random.choice(4, count, p=reviewer.first_grade_chances))
    sums, live = np.zeros((5, count)), np.ones(count, bool)
    while (live := live & (np.asarray(card.stability) < 40)).any():
        stability = np.maximum(card.stability, 0.1)
        days = np.maximum(np.round(stability * (0.8 ** (-1 / decay) - 1) / factor), 1)
        base = 1 + factor * days / stability
        lapsed = random.random(count) > base**-decay
        grade = np.where(lapsed, 1, 2 + random.choice(3, count, p=[0.224, 0.631, 0.145]))
        area = stability / factor * (base ** (1 - decay) - 1) / (1 - decay)
        sums += live * np.array([reviewer.cost_by_grade[grade - 1], live, lapsed, days, area])
        card = review(Card(stability, card.difficulty), days, grade)
    gaps = np.mean(lanes[1:], axis=1) / 400 - sums.mean(axis=1)
    assert (abs(gaps) < 4.5 * sums.std(axis=1) * (1 / count + 1 / lanes.cards.sum()) ** 0.5).all()
    assert lanes.recall_days.sum() / lanes.days.sum() == pytest.approx(
        sums[4].sum() / sums[3].sum(), abs=1e-3
    )


def test_fixed_retentions_cost_what_the_reference_says():
    known, reviewer = case("learners/ssp_fsrs.json"), one(make_reviewers())
    plan = planned(reviewer)
    for retention, (mean, error) in known["fixed_retention_mean_stderr"].items():
        fixed = plan.replace(retention=np.full(plan.values.shape, float(retention)))
        found, own = simulated(reviewer, fixed)
        assert abs(found - mean) < 4 * np.hypot(error, own)


def test_ssp_mmc_on_its_authors_grid_has_their_optimal_costs():
    known, memory = case("learners/ssp_mmc.json"), jaxteach.SspMmc()
    goal = known["live_states"]

    def state(card):
        column = np.maximum(np.round(np.log(card.stability) / np.log(1.05)) + 30, 0)
        return np.where(column > 150, goal, (card.difficulty - 1) * 151 + column).astype(int)

    row, column = np.divmod(np.arange(goal + 1)[:, None] % goal, 151)
    cards, days = Card(1.05 ** (column - 30), row + 1.0), np.arange(known["largest_interval"]) + 1
    recall = np.asarray(memory.recall(cards, days))
    problem = jaxteach.make_problem(
        transitions=np.stack([1 - recall, recall], -1),
        successors=np.stack([state(jax.jit(memory.review)(cards, days, g)) for g in (1, 2)], -1),
        cost=9 - 6 * recall,
        allowed=days <= np.maximum(np.round(memory.interval(cards, 0.3)), 1),
        goal=[goal],
    )
    costs = jaxteach.solve(problem).values[state(memory.first(np.arange(1, 19)))]
    np.testing.assert_allclose(costs, known["optimal_cost_by_start_difficulty"], 1e-6)


def test_interpolating_does_no_worse_on_ssp_mmc_than_its_authors_grid():
    plan = planned(SSP_MMC, np.append(np.arange(30, 70, 2) / 100, RETENTIONS))
    found, error = simulated(SSP_MMC, plan)
    assert plan.converged
    assert plan.value_of_new_card(SSP_MMC) == pytest.approx(found, rel=0.03)
    assert found < 36.05 + 2 * error  # their policy's cost, without its grid


def test_a_memory_with_no_spacing_effect_is_refused():
    reviewer = SSP_MMC.replace(memory=jaxteach.HalfLifeRegression(np.ones(3)))
    with pytest.raises(jaxteach.InputError, match="needs no schedule"):
        plan_schedule(reviewer)

"""`limit` on problems whose answer is known, and its arguments."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import jaxteach
from tests.workflows.limits.budgets import with_work

# Each of these ends by itself, in a moment.
AMPLE = 300


def scenario_of(moves, states, **options):
    """`moves[state, action]` is each of two learners' next state, or its chances of each."""
    actions = 1 + max(action for _, action in moves)
    components, allowed = np.zeros((2, states, actions, states)), np.zeros((states, actions), bool)
    for pair, rows in moves.items():
        allowed[pair] = True
        components[:, *pair] = [np.eye(states)[row] if np.isscalar(row) else row for row in rows]
    allowed[~allowed.any(axis=1), 0] = True
    options = {"goal": [states - 1], "allowed": allowed} | options
    problem = jaxteach.make_problem(components=components, **options)
    return jaxteach.make_scenario(problem, np.eye(2), starts=[0])


def costs(scenario):
    found = jaxteach.limit(scenario, seconds=AMPLE)
    assert found.converged
    return pytest.approx((found.optimal_cost, found.lower_bound), rel=2e-5)


# Each learner reaches the goal under its own instruction, and ignores the other.
GUESS = {(0, 0): (1, 0), (0, 1): (0, 1)}


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_a_wrong_guess_costs_one_step_in_any_unit(unit):
    found = jaxteach.limit(scenario_of(GUESS, 2, cost=unit), seconds=AMPLE)
    assert (found.optimal_cost / unit, found.lower_bound / unit) == pytest.approx((1, 1.5))


def test_shares_and_duplicates():
    guess = scenario_of(GUESS, 2)
    assert costs(guess.replace(shares=[1, 4])) == (1, 1.2)
    assert costs(guess.replace(learner=np.eye(2)[[1, 0, 1, 1, 1]])) == (1, 1.2)
    assert costs(guess.replace(shares=[0, 1])) == (1, 1)
    assert costs(guess.replace(learner=[[0.5, 0.5]] * 3)) == (2, 2)


def test_starts_at_a_goal():
    guess = scenario_of(GUESS, 2)
    assert costs(guess.replace(starts=[0, 1])) == (0.5, 0.75)
    assert costs(guess.replace(starts=[1])) == (0, 0)


@pytest.mark.parametrize("discount", [0, 0.6])
def test_an_epiphany_can_make_up_for_a_wrong_guess(discount):
    assert costs(scenario_of(GUESS, 2, discount=discount)) == (1, 1 + discount / 2)


def test_a_problem_with_no_goal():
    moves, cost = GUESS | {(1, 0): (1, 1)}, [[1, 1], [0, 0]]
    assert costs(scenario_of(moves, 2, cost=cost, goal=[], discount=0.5)) == (1, 1.25)


@pytest.mark.parametrize("wait", [0, 1e-9])
def test_waiting_does_not_put_off_the_guess(wait):
    assert costs(scenario_of(GUESS | {(0, 2): (0, 0)}, 2, cost=[[1, 1, wait]] * 2)) == (1, 1.5)


def test_nor_does_a_free_round_trip():
    moves = {(0, 0): (2, 0), (1, 0): (1, 2), (0, 1): (1, 1), (1, 1): (0, 0)}
    assert costs(scenario_of(moves, 3, cost=[[1, 0]] * 3)) == (1, 1.5)


@pytest.mark.parametrize("price", [0, 0.25])
def test_a_test_within_a_free_round_trip_is_worth_its_price(price):
    moves = {(0, 0): (2, 0), (1, 0): (1, 2), (0, 1): (1, 1), (1, 1): (0, 0), (0, 2): (0, 1)}
    assert costs(scenario_of(moves, 3, cost=[[1, 0, price]] * 3)) == (1, 1 + price)


def test_dead_ends():
    gamble = {(0, 0): (2, 1), (0, 1): (1, 2), (1, 0): (1, 1)}
    assert costs(scenario_of(gamble, 3)) == (1, np.inf)
    assert costs(scenario_of(gamble | {(0, 2): (2, 2)}, 3, cost=[[1, 1, 7]] * 3)) == (1, 7)
    lost = scenario_of({(0, 0): (2, 1), (1, 0): (1, 1)}, 3)
    assert costs(lost) == (np.inf, np.inf)
    assert costs(lost.replace(shares=[1, 0])) == (1, 1)


def test_no_amount_of_doubtful_evidence_makes_a_gamble_safe():
    hint = [0.99, 0.01, 0, 0], [0.01, 0.99, 0, 0]
    choices = (3, 2), (2, 3), (3, 3), hint
    moves = {(state, action): rows for state in (0, 1) for action, rows in enumerate(choices)}
    assert costs(scenario_of(moves | {(2, 0): (2, 2)}, 4, cost=[[1, 1, 7, 0.5]] * 4)) == (1, 7)


def test_a_slow_learner_takes_few_sweeps():
    """In continuous time the teacher alternates at once, and each learner takes twice as long."""
    quick, still = [1 - 1e-6, 1e-6], [1, 0]
    found = with_work(scenario_of({(0, 0): (quick, still), (0, 1): (still, quick)}, 2), 2e8)
    assert found.optimal_cost == pytest.approx(1e6)
    assert 1.99e6 < found.lower_bound < 2e6


def test_misspecified_learners_move_by_their_own_features():
    believed, true = scenario_of({(0, 0): (1, 1), (0, 1): (1, 1)}, 2), scenario_of(GUESS, 2)
    assert costs(believed) == (1, 1)
    assert costs(believed.replace(learner=true.learner)) == (1, 1.5)


def test_signed_features():
    base, tilt = np.full((2, 2, 2), 0.5), np.array([[[-0.5, 0.5], [0.5, -0.5]]] * 2)
    box = {"A": [[0, 1], [0, -1]], "b": [1, 1], "A_eq": [[1, 0]], "b_eq": [1]}
    problem = jaxteach.make_problem(components=[base, tilt], goal=[1], constraints=box)
    assert costs(jaxteach.make_scenario(problem, [[1, 1], [1, -1]])) == (1, 1.5)


def test_several_scenarios_give_the_mean():
    cheap, dear = scenario_of(GUESS, 2), scenario_of(GUESS, 2, cost=3)
    assert costs([cheap, dear]) == (2, 3)
    assert costs({"cheap": cheap, "dear": dear}) == (2, 3)


def test_with_no_time_it_is_the_optimal_cost():
    assert jaxteach.limit(scenario_of(GUESS, 2), seconds=0) == jaxteach.Limit(1, 1, False)


def test_threads_and_progress():
    scenario, heard = jaxteach.builtin("styles", levels=2, types=2), []
    alone = jaxteach.limit(scenario, seconds=AMPLE, progress=lambda *told: heard.append(told))
    assert {total for _, total in heard} == {2, AMPLE}
    with ThreadPoolExecutor(2) as pool:
        found = pool.map(lambda one: jaxteach.limit(one, seconds=AMPLE), [scenario] * 2)
    assert list(found) == [alone] * 2


def test_a_horizon_is_set_aside():
    with pytest.warns(jaxteach.TeachingWarning, match="horizon"):
        assert costs(scenario_of(GUESS, 2, horizon=1)) == (1, 1.5)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ([], {}, "no scenario"),
        (3, {}, "expected a Scenario"),
        ("absent.toml", {}, "absent.toml: cannot read"),
        (None, {"seconds": -1}, "seconds must be at least 0"),
        (None, {"seconds": np.nan}, "seconds must be a finite number"),
        (None, {"progress": "yes"}, "progress must be"),
    ],
)
def test_bad_input(given, options, message):
    with pytest.raises(jaxteach.InputError, match=message):
        jaxteach.limit(scenario_of(GUESS, 2) if given is None else given, **options)

"""Every value that an exact solver returns is within its tolerance, or is flagged."""

from fractions import Fraction

import jax
import numpy as np
import pytest

import jaxteach
from jaxteach.host.exact import solvers
from tests.helpers import dense_components, sparsified

STATES = 9
STORAGES = pytest.mark.parametrize("storage", [lambda p: p, sparsified], ids=["dense", "sparse"])


def streak(length, *chances, **options):
    """`length` right answers in a row finish, and a wrong one goes back to the start."""
    runs = np.arange(length + 1)[:, None] + np.zeros(len(chances), int)
    return jaxteach.make_problem(
        transitions=np.broadcast_to(
            np.transpose([chances, 1 - np.array(chances)]), (*runs.shape, 2)
        ),
        successors=np.stack([np.minimum(runs + 1, length), 0 * runs], axis=-1),
        goal=[length],
        **options,
    )


def streak_cost(length, chance):
    return (chance**-length - 1) / (1 - chance)


def in_fractions(problem):
    """Return the cost of always giving instruction 0, and V*, by exact policy iteration."""
    exactly = np.vectorize(Fraction, otypes=[object])
    rows, cost = exactly(dense_components(problem)[0])[:-1], exactly(problem.cost)[:-1]
    states, policy, found = np.arange(len(cost)), np.zeros(len(cost), int), []
    while True:
        table = np.column_stack([-rows[states, policy, :-1], cost[states, policy]])
        table[states, states] += rows[states, policy].sum(axis=1)
        for k in states:
            row = table[k] / table[k, k]
            table -= np.outer(table[:, k], row)
            table[k] = row
        found.append(values := np.append(table[:, -1], 0))
        gaps = cost + np.sum(rows * (values - values[:-1, None, None]), axis=-1)
        if gaps.min() == 0:
            return found[0].astype(float), values.astype(float)
        policy = np.where(gaps.min(axis=1) < 0, gaps.argmin(axis=1), policy)


def hard_problem(seed):
    """Rare moves, dear states and free instructions, in any units."""
    random, levels = np.random.default_rng(seed), np.arange(STATES)[:, None]
    rows = np.zeros((STATES, 2, STATES))
    rows[levels, [0, 1], random.integers(0, levels + 1, (STATES, 2))] = 1
    rows[levels, [0, 1], np.minimum(levels + 1, STATES - 1)] += 10 ** -random.uniform(
        0, seed % 4 + 0.3, (STATES, 2)
    )
    cost = random.uniform(0.5, 2, (STATES, 2)) * 10.0 ** random.integers(-6, 7)
    if seed % 3 == 1:
        cost[random.integers(STATES - 1)] *= 10.0 ** random.integers(4, 10)
    if seed % 3 == 2:
        cost *= random.random((STATES, 2)) < 0.6
    rows /= rows.sum(axis=-1, keepdims=True)
    return jaxteach.make_problem(transitions=rows, cost=cost, goal=[STATES - 1])


@STORAGES
def test_hard_problems_against_exact_fractions(storage):
    vouched = 0
    for seed in range(48):
        problem, first = storage(hard_problem(seed)), np.zeros(STATES, int)
        fixed, best = in_fractions(problem)
        learner, least = jaxteach.make_learner(problem), problem.cost[problem.cost > 0].min()
        fine, coarse = ({"rel": share, "abs": share**2 * least} for share in (1e-6, 1e-3))
        assert jaxteach.solve(problem).values == pytest.approx(best, **fine)
        assert jaxteach.evaluate(problem, first) == pytest.approx(fixed, **fine)
        evaluation = jaxteach.evaluate_policy(problem, learner, first)
        assert evaluation.converged
        assert evaluation.values == pytest.approx(fixed, **coarse)
        if (solution := jaxteach.policy_iteration(problem, learner)).converged:
            assert solution.values == pytest.approx(best, **coarse)
            vouched += 1
        else:
            counting = problem.replace(cost=1.0 * problem.playable)
            assert jaxteach.evaluate(counting, jaxteach.solve(problem).policy).max() > 1e5
    assert vouched >= 24


@pytest.mark.parametrize(("length", "chance"), [(35, 0.3), (200, 0.1), (3000, 0.98)])
def test_a_gain_far_below_the_rounding_of_the_cost_is_found(length, chance):
    dearer = streak(length, chance, chance, cost=[[2, 1]] * (length + 1))
    for problem in (dearer, streak(length, 0.99 * chance, chance)):
        solution = jaxteach.solve(problem)
        assert solution.values[0] == pytest.approx(streak_cost(length, chance), rel=1e-9)
        assert solution.policy[:-1].all()


def test_a_cost_beyond_float64_is_refused():
    with pytest.raises(jaxteach.ConvergenceError, match="too large for float64"):
        jaxteach.solve(streak(400, 0.1))


def test_where_elimination_would_fill_in_the_answer_is_right_or_refused(monkeypatch):
    monkeypatch.setattr(solvers, "_budget", lambda problem: 0)
    slow, slower = (streak(8, chance, 0.9 * chance) for chance in (0.04, 0.001))
    assert jaxteach.solve(slow).values[0] == pytest.approx(streak_cost(8, 0.04), rel=1e-9)
    with pytest.raises(jaxteach.ConvergenceError, match="too many steps"):
        jaxteach.solve(slower)


def test_small_values_beside_huge_ones_in_a_large_sparse_problem():
    random, half = np.random.default_rng(0), 400
    successors = random.integers(half, size=(2 * half + 1, 1, 4))
    successors[half:] += half
    successors[..., 0] = 2 * half
    cost = random.uniform(1, 2, (2 * half + 1, 1))
    given = {"transitions": np.full(successors.shape, 0.25), "successors": successors}
    plain = jaxteach.solve(jaxteach.make_problem(**given, cost=cost, goal=[2 * half])).values
    factors = np.repeat([1, 1e14, 1], [half, half, 1])
    problem = jaxteach.make_problem(**given, cost=cost * factors[:, None], goal=[2 * half])
    assert jaxteach.solve(problem).values == pytest.approx(plain * factors, rel=1e-9)


@pytest.mark.parametrize("chance", [0.3, 0.1, 0.05, 1e-3])
def test_float32_is_right_at_any_number_of_steps_and_so_is_its_gradient(chance):
    problem = streak(8, chance)
    learner = jaxteach.make_learner(problem)

    def value(cost):
        solution = jaxteach.policy_iteration(problem.replace(cost=cost), learner)
        return solution.values[0], solution.converged

    (found, converged), visits = jax.value_and_grad(value, has_aux=True)(problem.cost)
    assert converged
    assert found == pytest.approx(streak_cost(8, chance), rel=1e-4)
    if chance < 0.1:  # by elimination
        assert visits[:-1, 0] == pytest.approx(chance ** np.arange(-8.0, 0), rel=1e-4)


@pytest.mark.parametrize("solver", [jaxteach.policy_iteration, jaxteach.value_iteration])
def test_a_free_loop_with_a_rare_way_out_is_found(solver):
    rows = [[[0, 0, 1], [0, 1, 0]], [[1 - 1e-9, 0, 1e-9]] * 2, [[0, 0, 1]] * 2]
    problem = jaxteach.make_problem(transitions=rows, cost=[[1, 0], [0, 0], [0, 0]], goal=[2])
    solution = solver(problem, jaxteach.make_learner(problem))
    assert solution.policy[0] == 1
    assert solution.values == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("solver", [jaxteach.policy_iteration, jaxteach.value_iteration])
@pytest.mark.parametrize("gap", [1e-7, 1e-10])
def test_a_discount_that_float32_rounds_is_flagged(solver, gap):
    problem = jaxteach.make_problem(transitions=[[[1]]], discount=1 - gap)
    assert not solver(problem, jaxteach.make_learner(problem)).converged
    assert jaxteach.solve(problem).values == pytest.approx(1 / gap, rel=1e-6)

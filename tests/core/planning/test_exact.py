"""One suite for every exact solver, on dense and sparse storage."""

import itertools

import jax
import numpy as np
import pytest

import jaxteach
from tests.helpers import (
    SHARED,
    case,
    chain,
    dense_components,
    in_dtype,
    random_problem,
    sparsified,
)


def core(solver, dtype="float64", **options):
    def solve(problem, theta=None):
        learner = jaxteach.make_learner(problem, theta)
        if problem.horizon:
            return in_dtype(
                dtype,
                lambda *given: jaxteach.backward_induction(*given, problem.horizon)[0],
                problem,
                learner,
            )
        return in_dtype(dtype, lambda *given: solver(*given, **options), problem, learner)

    return solve


SOLVERS = {
    "host": jaxteach.solve,
    "policy iteration": core(jaxteach.policy_iteration),
    "value iteration": core(jaxteach.value_iteration, tolerance=1e-9),
}


@pytest.fixture(params=itertools.product(SOLVERS, ("dense", "sparse")), ids=" ".join)
def solve(request):
    name, storage = request.param

    def solve(problem, theta=None):
        solution = SOLVERS[name](sparsified(problem) if storage == "sparse" else problem, theta)
        assert solution.converged
        return solution

    return solve


def three_states(first, second=None, **options):
    """State 0 has the two rows given, state 1 is a trap unless given, and state 2 is the goal."""
    transitions = [first, second or [[0, 1, 0]] * 2, [[0, 0, 1]] * 2]
    return jaxteach.make_problem(transitions=transitions, **{"goal": [2]} | options)


@pytest.mark.parametrize(
    "name", sorted(path.name for path in SHARED.glob("cases/planning/*.json")) or ["absent"]
)
@pytest.mark.parametrize("solver", SOLVERS)
def test_published_values(solver, name):
    data = case(f"planning/{name}")
    solution = SOLVERS[solver](jaxteach.make_problem(**data["problem"]))
    assert solution.converged
    assert solution.values == pytest.approx(data["expected_values"], rel=0, abs=data["tolerance"])


def test_a_risk_of_a_trap_is_never_taken(solve):
    solution = solve(three_states([[0, 0.5, 0.5], [0, 0, 1]], cost=[[1, 5], [1, 1], [0, 0]]))
    assert solution.values == pytest.approx([5, np.inf, 0])
    assert solution.policy[0] == 1
    assert not solution.teachable
    assert not np.isnan(solution.q).any()


def test_a_free_loop_does_not_count(solve):
    solution = solve(
        three_states([[1, 0, 0], [0, 1, 0]], [[1, 0, 0], [0, 0, 1]], cost=[[0, 0], [0, 1], [0, 0]])
    )
    assert solution.values == pytest.approx([1, 1, 0])
    assert solution.policy[:2].tolist() == [1, 1]


def test_the_first_action_need_not_reach_the_goal(solve):
    solution = solve(three_states([[1, 0, 0], [0.5, 0.5, 0]], [[0, 1, 0], [0, 0.75, 0.25]]))
    assert solution.values == pytest.approx([6, 4, 0])
    assert solution.teachable
    assert solution.max_cost == pytest.approx(6)


def test_actions_that_differ_only_in_cost(solve):
    problem = three_states([[0.5, 0, 0.5]] * 2, cost=[[2, 1], [1, 1], [0, 0]])
    assert solve(problem).values[0] == pytest.approx(2)


def test_identical_actions_give_the_first(solve):
    assert solve(three_states([[0.3, 0.3, 0.4]] * 2, [[0.1, 0.2, 0.7]] * 2)).policy.tolist() == [
        0,
        0,
        0,
    ]


def test_a_disallowed_action_is_ignored(solve):
    problem = three_states(
        [[0, 0, 0], [0.5, 0, 0.5]], cost=[[0, 1], [1, 1], [0, 0]], allowed=[[0, 1], [1, 1], [0, 0]]
    )
    assert solve(problem).values[0] == pytest.approx(2)


def test_no_goal(solve):
    assert solve(three_states([[0, 1, 0]] * 2, goal=[], discount=0.9)).values == pytest.approx(10)
    assert solve(three_states([[0, 1, 0]] * 2, goal=[], discount=0.9999)).values == pytest.approx(
        10_000
    )
    assert solve(three_states([[0, 1, 0]] * 2, goal=[], discount=0)).values == pytest.approx(1)
    assert solve(
        three_states([[0, 1, 0]] * 2, goal=[], discount=0.5, horizon=3)
    ).values == pytest.approx(1.75)


def brute_force(problem):
    """The least cost over all deterministic policies that are sure to reach the goal."""
    kernel, states = dense_components(problem)[0], np.arange(problem.num_states)
    best = np.full(len(states), np.inf)
    for policy in itertools.product(range(problem.num_actions), repeat=len(states)):
        moves = problem.discount * kernel[states, policy] * ~problem.goal[:, None]
        total = problem.cost[states, policy]
        for _ in range(30):
            total, moves = total + moves @ total, moves @ moves
        best = np.minimum(best, np.where(moves.sum(axis=1) < 1e-9, total, np.inf))
    return best


@pytest.mark.parametrize("discount", [1, 0.9])
def test_equals_brute_force_with_traps_and_free_actions(solve, discount):
    for seed in range(25):
        random = np.random.default_rng(seed)
        rows = random.multinomial(2, random.dirichlet(np.full(6, 0.3), (6, 2))) / 2
        cost = random.integers(0, 3, (6, 2))
        problem = jaxteach.make_problem(transitions=rows, cost=cost, goal=[0], discount=discount)
        solution, expected = solve(problem), brute_force(problem)
        assert solution.values == pytest.approx(expected, abs=1e-6)
        assert jaxteach.evaluate(problem, solution.policy) == pytest.approx(expected, abs=1e-5)


def test_float32_is_right_or_says_that_it_is_not():
    slow = jaxteach.make_problem(transitions=[[[1]]], discount=0.9999)
    exact = 1 / (1 - float(np.float32(0.9999)))
    assert core(jaxteach.policy_iteration, "float32")(slow).values == pytest.approx(exact, rel=1e-5)
    assert core(jaxteach.value_iteration, "float32", tolerance=0.1)(slow).values == pytest.approx(
        exact, abs=0.1
    )
    assert not core(jaxteach.value_iteration, "float32", tolerance=1e-9)(slow).converged


def test_a_cap_is_reported():
    assert not core(jaxteach.value_iteration, max_iterations=2)(chain(30), [0.5, 0.5]).converged
    assert not core(jaxteach.policy_iteration, max_iterations=1)(chain(30), [0.5, 0.5]).converged


@pytest.mark.parametrize("solver", [jaxteach.policy_iteration, jaxteach.value_iteration])
@pytest.mark.parametrize(
    "problem", [random_problem(0, 3), chain(40, 3), random_problem(1, 3, discount=0.95)]
)
def test_a_float32_batch_matches_the_host(solver, problem):
    thetas = np.random.default_rng(0).dirichlet(np.ones(3), 5)
    options = {"tolerance": 1e-2} if solver is jaxteach.value_iteration else {}
    batch = jax.vmap(
        lambda theta: solver(problem, jaxteach.Learner(problem.features, theta), **options)
    )(thetas)
    assert batch.converged.all()
    assert batch.values == pytest.approx(jaxteach.solve(problem, thetas).values, abs=1e-2)


@pytest.mark.parametrize("storage", [lambda problem: problem, sparsified], ids=["dense", "sparse"])
def test_evaluation_of_a_stochastic_policy(storage):
    problem, theta = random_problem(2), np.array([0.3, 0.7])
    policy = np.random.default_rng(0).dirichlet(np.ones(3), 12)
    moves = np.einsum("k,ksat,sa->st", theta, problem.features.components, policy)[:-1, :-1]
    expected = np.append(
        np.linalg.solve(np.eye(11) - moves, np.sum(policy * problem.cost, axis=1)[:-1]), 0
    )
    problem = storage(problem)
    assert jaxteach.evaluate(problem, policy, theta) == pytest.approx(expected)
    learner = jaxteach.make_learner(problem, theta)
    assert in_dtype(
        "float64", jaxteach.evaluate_policy, problem, learner, policy
    ).values == pytest.approx(expected)


def test_a_policy_that_may_never_arrive_costs_infinity():
    problem = three_states([[0, 0.5, 0.5], [0, 0, 1]])
    for policy, expected in (([0, 0, 0], [np.inf, np.inf, 0]), ([1, 0, 0], [1, np.inf, 0])):
        assert jaxteach.evaluate(problem, policy).tolist() == expected
        assert (
            jaxteach.evaluate_policy(
                problem, jaxteach.make_learner(problem), np.array(policy)
            ).values.tolist()
            == expected
        )


def test_a_proper_policy_may_take_astronomically_long(solve):
    # Action 0 is likeliest to step up, and otherwise falls to the bottom.
    levels, rows = np.arange(119), np.zeros((120, 2, 120))
    rows[levels, 0, levels + 1], rows[levels, 0, 0] = 0.5, 0.5
    rows[levels, 1, levels + 1], rows[levels, 1, levels] = 0.4, 0.6
    assert solve(jaxteach.make_problem(transitions=rows, goal=[119])).values[0] == pytest.approx(
        2 + 118 * 2.5
    )


@pytest.mark.parametrize("trapped", [False, True])
def test_a_hundred_thousand_sparse_states(trapped):
    count = 100_000
    successors = np.minimum(np.arange(count)[:, None, None] + np.array([[0, 1]]), count - 1)
    if trapped:
        successors[-2, 0, 0], successors[0, 0] = 0, 0
    problem = jaxteach.make_problem(
        transitions=np.full((count, 1, 2), 0.5), successors=successors, goal=[count - 1]
    )
    expected = np.append(np.full(count - 1, np.inf), 0) if trapped else 2.0 * np.arange(count)[::-1]
    np.testing.assert_allclose(jaxteach.solve(problem).values, expected, rtol=1e-9)

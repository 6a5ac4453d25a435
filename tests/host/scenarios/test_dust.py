import numpy as np
import pytest
from scipy import sparse

import jaxteach
from jaxteach import TeachingWarning, make_mixture, make_problem
from jaxteach.host.scenarios.graph import sure_moves

DUST = 1 - 0.7 - 0.3


def kernel(*rows, trap=(0, 1, 0)):
    """State 0 has these rows, state 1 is a dead end, and state 2 is the goal."""
    return np.array([rows, [trap] * len(rows), [[0, 0, 1]] * len(rows)])


DUSTY, CLEAN = kernel([0.7, DUST, 0.3]), kernel([0.7, 0, 0.3])
BACKWARDS = np.broadcast_to([2, 1, 0], (3, 1, 3))
WITHIN = {"A": [[0, 1], [0, -1]], "b": [1, 1], "A_eq": [[1, 0]], "b_eq": [1]}


@pytest.mark.parametrize(
    ("arguments", "place"),
    [
        ({"transitions": DUSTY}, "transitions"),
        ({"transitions": DUSTY[..., ::-1], "successors": BACKWARDS}, "transitions"),
        ({"transitions": sparse.csr_array(DUSTY[:, 0])}, "transitions"),
        ({"transitions": np.float32(DUSTY)}, "transitions"),
        ({"transitions": np.float32(kernel([0.7, 6e-8, 0.3])).tolist()}, "transitions"),
        ({"transitions": kernel([0.7, DUST, 0.3], [0.99, 0, 0.01])}, "transitions"),
        ({"components": [CLEAN, DUSTY]}, r"components\[1\]"),
        ({"components": [kernel([0.7, 0, 0.3], trap=[1, 0, 0]), DUSTY]}, r"components\[1\]"),
        ({"components": [CLEAN, kernel([1, DUST, 0])]}, r"components\[1\]"),
        (
            {"components": [DUSTY, CLEAN - kernel([0.6, 0, 0.4])], "constraints": WITHIN},
            r"components\[0\]",
        ),
    ],
)
def test_dust_that_makes_a_cost_infinite_is_named(arguments, place):
    with pytest.warns(TeachingWarning, match=rf"^{place}: state 0, action 0: .* leads to state 1"):
        make_problem(**arguments, goal=2)


def test_it_is_named_in_a_mixture_and_kept():
    with pytest.warns(TeachingWarning, match="5.6e-17"):
        problem = make_mixture([CLEAN, (BACKWARDS, DUSTY[..., ::-1])], goal=2)
    assert jaxteach.solve(problem, np.eye(2)).values[:, 0] == pytest.approx([10 / 3, np.inf])


@pytest.mark.parametrize(
    ("rows", "rules", "cost"),
    [
        (kernel([0.7, 1e-20, 0.3]), {}, np.inf),
        (kernel([0.7, 1e-7, 0.3 - 1e-7]), {}, np.inf),
        (kernel([DUST, 0.5, 0.5]), {}, np.inf),
        (kernel([0.7, DUST, 0.3], trap=[1, 0, 0]), {}, 10 / 3),
        (kernel([0.7, DUST, 0.3], [0, 0, 1]), {"allowed": [[0, 1]] * 3}, 1),
        (np.float32(kernel([0.5, -3e-8, 0.5])), {}, 2),
        (DUSTY, {"discount": 0.5}, 1 / 0.65),
        (DUSTY, {"horizon": 2}, 1.7),
    ],
)
def test_rare_chances_and_harmless_dust_are_quiet(rows, rules, cost):
    problem = make_problem(transitions=rows, goal=2, **rules)
    assert jaxteach.solve(problem).values[0] == pytest.approx(cost)


def test_dust_in_theta_or_in_a_policy_is_named():
    good, bad = [0.7, 0, 0.3], [0, 0.5, 0.5]
    mixture = make_mixture([CLEAN, kernel(bad), CLEAN], goal=2)
    assert jaxteach.solve(mixture, [1, 0, DUST]).values[0] == pytest.approx(10 / 3)
    with pytest.warns(TeachingWarning, match="theta: component 1: a chance of 5.6e-17"):
        jaxteach.solve(mixture, [[1, 0, DUST], [0.7, DUST, 0.3]])
    problem = make_problem(transitions=kernel(good, bad, good), goal=2)
    assert jaxteach.evaluate(problem, [[1, 0, DUST]] * 3)[0] == pytest.approx(10 / 3)
    with pytest.warns(TeachingWarning, match="policy: state 0, action 1: a chance of 5.6e-17"):
        jaxteach.evaluate(problem, [[0.7, DUST, 0.3]] * 3)


def test_sure_pairs_are_those_of_the_textbook_fixed_point():
    random, goal = np.random.default_rng(0), np.arange(8) == 0
    for _ in range(200):
        moves, landings = random.random((8, 2, 3)) < 0.6, random.integers(8, size=(8, 2, 3))
        moves[:, 0, 0] = True  # every state has an instruction
        alive = np.ones(8, bool)
        for _ in range(8):
            stays, alive = ~np.any(moves & ~alive[landings], axis=2), goal
            for _ in range(8):
                alive = goal | np.any(stays[..., None] & moves & alive[landings], axis=(1, 2))
        leaves = np.any(moves & (landings != np.arange(8)[:, None, None]), axis=2)
        assert (sure_moves(moves, landings, goal) == stays & leaves & ~goal[:, None]).all()

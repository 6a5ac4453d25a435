import math

import numpy as np
import pytest

import jaxteach
from jaxteach import bounds
from tests.helpers import chain, random_problem


def test_published_values():
    assert bounds.confidence_radius(
        1, value_bound=10, size=2, lam=4, delta0=0.5, delta=0.05
    ) == pytest.approx(40.0899556733, rel=1e-11)
    assert bounds.confidence_radius(
        1000, value_bound=25, size=5, lam=1, delta0=1, delta=0.01
    ) == pytest.approx(322.8718865567, rel=1e-11)
    assert bounds.replan_count(100, value_bound=10, size=2, lam=4) == pytest.approx(
        27.2770184025, rel=1e-11
    )


def test_rates_worked_by_hand():
    # With δ = γ⁴ = 1/16, log δ / log γ is 4.
    settings = {"size": 3, "delta0": 0.5, "delta": 1 / 16}
    first = (1 + 3 * math.sqrt(math.log(97))) * math.log(192) ** 1.5 * 24
    second = 2 * (1 + 3 * math.sqrt(math.log(5))) * math.sqrt(4 * math.log(128))
    assert bounds.undiscounted_rate(2, **settings, least_cost=0.5) == pytest.approx(first)
    assert bounds.epiphany_rate(2, **settings, discount=0.5) == pytest.approx(second)
    assert bounds.misspecified_rate(
        2, **settings, discount=0.5, epsilon=[0, 0.25]
    ) == pytest.approx([second, second + 2])


def test_lemma_10_holds_on_random_pairs():
    for seed in range(30):
        problem = random_problem(seed, discount=0.3 + seed / 50)
        first, second = problem.features.components
        share = 0.5 ** (seed % 6)
        epsilon = share * np.abs(first - second).sum(axis=-1).max() / 2
        shift = np.abs(
            np.diff(jaxteach.solve(problem, [[1, 0], [1 - share, share]]).values, axis=0)
        ).max()
        assert (
            0
            < shift
            <= bounds.value_shift(
                epsilon, discount=problem.discount, greatest_cost=problem.cost.max()
            )
        )


def test_the_replan_count_holds_in_simulation():
    scenario = jaxteach.make_scenario(chain(12), [[0.9, 0.1], [0.2, 0.8]])
    results = jaxteach.sweep(scenario, jaxteach.OptimisticTeacher(lam=1, value_bound=100))
    assert (
        results.plans - 1
        <= bounds.replan_count(results.steps.values, value_bound=100, size=2, lam=1)
    ).all()


def test_bad_arguments_are_named():
    with pytest.raises(jaxteach.InputError, match="discount must be above 0 and below 1"):
        bounds.value_shift(0.1, discount=1, greatest_cost=1)

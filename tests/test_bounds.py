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


def test_the_second_papers_sizes():
    sizes = {"states": 2, "actions": 2, "horizon": 2, "max_reward": 1, "alpha": 1, "delta": 0.1}
    assert bounds.bernoulli_trials(10, chance=0.1, delta=0.05) == pytest.approx(259.9146454711)
    assert bounds.multinomial_samples(2, accuracy=0.1, delta=0.05) == pytest.approx(668.4611727668)
    assert bounds.demonstrations_needed(**sizes) == pytest.approx(20818855.889, rel=1e-10)
    expected = 11136481.5308, 10551.1749305, 25179760.877
    assert bounds.apprenticeship_sizes(**sizes) == pytest.approx(expected, rel=1e-10)
    # Only the ratio of the rewards to α matters.
    scaled = sizes | {"max_reward": 3, "alpha": 3}
    assert bounds.apprenticeship_sizes(**scaled) == pytest.approx(expected, rel=1e-10)


def test_proposition_7_bounds_the_exact_distance():
    for distance in (0.001, 0.1, 3):
        exact = math.erf(distance / 0.1 / 8**0.5)
        assert exact <= bounds.gaussian_distance(distance, sigma=0.1)
    assert bounds.gaussian_distance(1e-5, sigma=0.1) == pytest.approx(math.erf(1e-4 / 8**0.5))

import numpy as np
import pytest
from scipy import stats

import jaxteach
from tests.helpers import chain
from tests.workflows.sweeps.made_up import results_with


def test_starts_and_learners_are_fixed_strata():
    noise = np.random.default_rng(0).normal(size=(1, 1, 2, 3, 50))
    cost = noise + 100 * np.arange(6).reshape(2, 3, 1)
    row = jaxteach.summarize(results_with(cost)).iloc[0]
    assert row.mean_cost == pytest.approx(cost.mean())
    assert row.stderr == pytest.approx(np.sqrt(noise.var(axis=-1, ddof=1).mean() / 300))
    assert (row.q05, row["median"]) == pytest.approx(np.quantile(cost, [0.05, 0.5]))
    assert jaxteach.summarize(results_with(cost), "learner").mean_cost.values == pytest.approx(
        cost.mean(axis=(0, 1, 3, 4))
    )


def test_the_instance_is_the_unit():
    cost = np.random.default_rng(0).normal(size=(1, 20, 2, 3, 5))
    row = jaxteach.summarize(results_with(cost), level=0.9).iloc[0]
    assert (row.low, row.high) == pytest.approx(
        stats.ttest_1samp(cost.mean(axis=(0, 2, 3, 4)), 0).confidence_interval(0.9)
    )


def test_repeats_are_not_counted_as_independent():
    cost = np.random.default_rng(0).normal(size=(1, 1, 1, 1, 20, 1))
    assert jaxteach.summarize(results_with(cost.repeat(9, axis=-1))).stderr[0] == pytest.approx(
        stats.sem(cost.ravel())
    )


def test_paired_differences_equal_a_paired_t_test():
    random = np.random.default_rng(0)
    cost = random.normal(size=(2, 1, 1, 1, 30)) + 50 * random.normal(size=30)
    row = jaxteach.paired_differences(results_with(cost), "b").iloc[0]
    assert (row.low, row.high) == pytest.approx(
        stats.ttest_rel(*cost.reshape(2, 30)).confidence_interval()
    )


def test_truncation_and_one_seed():
    row = jaxteach.summarize(results_with(np.ones((1, 1, 1, 4, 1)), [[1], [1], [1], [2]])).iloc[0]
    assert (row.reached, row.share_truncated, row.lower_bound) == (3, 0.25, True)
    assert np.isnan(row.stderr)


@pytest.mark.filterwarnings("ignore:the sample is too small")
def test_instances_may_differ_in_starts_and_learners():
    scenarios = [
        jaxteach.make_scenario(chain(12), [[1, 0], [0, 1]], starts=[5, 3]),
        jaxteach.make_scenario(chain(12, seed=1), [[1, 0], [0, 1]], starts=[3, 4, 0]),
        jaxteach.make_scenario(chain(12, seed=2), [0.5, 0.5], starts=[0]),
    ]
    results = jaxteach.sweep(scenarios, jaxteach.OptimalTeacher(), seeds=3)
    exact = [jaxteach.solve(s.problem, s.learner).values[:, s.starts].mean() for s in scenarios]
    assert jaxteach.summarize(results, "instance").adjusted_cost.values == pytest.approx(exact)
    row = jaxteach.summarize(results).iloc[0]
    assert (row.episodes, row.adjusted_cost) == pytest.approx((33, np.mean(exact)))
    assert jaxteach.summarize(results.sel(teacher="optimal", instance=1, start=4)).episodes[0] == 6


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int64])
def test_settings_from_numpy_arrays_stay_numbers(kind):
    scenario = jaxteach.make_scenario(chain(4), [0.5, 0.5])
    teachers = [jaxteach.PriorTeacher(), *(_Numbered(level) for level in np.arange(2, dtype=kind))]
    levels = jaxteach.summarize(jaxteach.sweep(scenario, teachers)).level
    assert levels[1:].tolist() == [0, 1]


class _Numbered(jaxteach.RandomTeacher):
    level: float

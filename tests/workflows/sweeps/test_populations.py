"""Learners that are a random sample, and learners that have shares."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import jaxteach
from tests.workflows.sweeps.made_up import results_with

RANDOM = np.random.default_rng(0)
SAMPLED = RANDOM.random((2, 1, 30, 2, 40, 2)) + 5 * RANDOM.random((2, 1, 30, 1, 1, 1))
COST = RANDOM.random((2, 1, 3, 2, 50)) * [[[1]], [[4]], [[9]]]
SHARES = np.array([0.7, 0.2, 0.1])


def weighted(cost=COST, shares=SHARES, status=1):
    return results_with(cost, status, share=(("instance", "learner"), np.atleast_2d(shares)))


@pytest.mark.parametrize("seeds", [1, 40])
def test_the_learners_means_are_the_draws(seeds):
    cost = SAMPLED[..., :seeds, :]
    results, means = results_with(cost), cost.mean(axis=(1, 3, 4, 5))
    for table, columns, draws in (
        (jaxteach.summarize, ["low", "high"], means[1]),
        (jaxteach.paired_differences, ["adjusted_low", "adjusted_high"], means[1] - means[0]),
        (jaxteach.regret, ["cumulative_low", "cumulative_high"], 2 * means[1]),
    ):
        found = table(results, unit="learner")[columns].iloc[-1].tolist()
        assert found == pytest.approx(stats.ttest_1samp(draws, 0).confidence_interval())


def test_a_sampled_population_sets_the_default():
    plain = results_with(SAMPLED)
    marked, same = plain.assign_attrs(unit="learner"), pd.testing.assert_frame_equal
    same(jaxteach.summarize(marked), jaxteach.summarize(plain, unit="learner"))
    same(jaxteach.summarize(marked, unit="seed"), jaxteach.summarize(plain))
    same(jaxteach.summarize(marked, "learner"), jaxteach.summarize(plain, "learner"))
    with pytest.warns(jaxteach.TeachingWarning, match="takes two learners"):
        assert jaxteach.summarize(marked.sel(learner=0)).stderr.isna().all()
    with pytest.warns(jaxteach.TeachingWarning, match="run more learners"):
        jaxteach.summarize(marked.isel(learner=slice(4)))
    with pytest.raises(jaxteach.InputError, match="did you mean 'learner'"):
        jaxteach.summarize(plain, unit="learners")


@pytest.mark.filterwarnings("ignore:the sample is too small")
@pytest.mark.parametrize("shares", [False, True])
@pytest.mark.parametrize(
    ("instances", "same_learners", "spread"),
    [(1, False, 0), (12, False, 0), (12, True, 0), (12, True, 1), (12, False, 1)],
)
def test_the_interval_covers_the_populations_mean(instances, same_learners, spread, shares):
    """A learner that takes each step with a chance p from U(0.2, 1) needs 1 / p on average."""
    random, trials = np.random.default_rng(0), 2000
    chances = random.uniform(0.2, 1, (1, 1 if same_learners else instances, 60, 1, 1, trials))
    cost = random.normal(1 / chances, 0.5, (1, instances, 60, 1, 1, trials))
    cost += spread * random.normal(size=(1, instances, 1, 1, 1, trials))
    results = (
        weighted(cost, random.uniform(1, 3, (instances, 60))) if shares else results_with(cost)
    )
    table, exact = jaxteach.summarize(results, "repeat", unit="learner"), np.log(5) / 0.8
    assert 0.92 < np.mean((table.low < exact) & (exact < table.high)) < 0.985
    assert np.sqrt(np.mean(table.stderr**2)) == pytest.approx(table.mean_cost.std(), rel=0.15)


def test_shares_weigh_the_strata():
    status = np.where(np.arange(3)[:, None, None] == 2, 2, 1)
    results = weighted(status=status).assign(steps=lambda results: results.cost.round())
    row, gap = jaxteach.summarize(results).iloc[0], jaxteach.paired_differences(results).iloc[0]
    lost = jaxteach.regret(results).iloc[0]
    for found, draws in (
        ((row.mean_cost, row.stderr), COST[0, 0]),
        ((lost.cumulative_regret, lost.cumulative_stderr), COST[0, 0]),
        ((gap.difference, gap.stderr), COST[1, 0] - COST[0, 0]),
    ):
        error = np.linalg.norm(SHARES[:, None] / 2 * stats.sem(draws, axis=-1))
        assert found == pytest.approx((SHARES @ draws.mean(axis=(1, 2)), error))
    assert (row.episodes, row.truncated, row.share_truncated) == pytest.approx((300, 100, 0.1))
    assert row.mean_steps == pytest.approx(SHARES @ COST[0, 0].round().mean(axis=(1, 2)))


def test_a_share_counts_as_so_many_copies_of_a_learner():
    copies = COST[:, 0].repeat([7, 2, 1], axis=1)
    table = jaxteach.summarize(weighted(), "start")
    for name, level in {"q05": 0.05, "q25": 0.25, "median": 0.5, "q95": 0.95}.items():
        expected = np.quantile(copies, level, axis=(1, 3), method="inverted_cdf")
        np.testing.assert_array_equal(table[name], expected.ravel())


def test_a_selection_is_weighed_among_itself():
    results, means = weighted(), COST[0, 0].mean(axis=-1)
    for part, expected in (
        (results.sel(learner=[2, 1]), means[1:].mean(axis=1) @ [2 / 3, 1 / 3]),
        (results.where(results.learner > 0), means[1:].mean(axis=1) @ [2 / 3, 1 / 3]),
        (results.sel(instance=0, learner=1), means[1].mean()),
        (results.sel(instance=0).reindex(learner=range(5)), SHARES @ means.mean(axis=1)),
        # A learner keeps its share, however few starts or seeds it has left.
        (
            results.where((results.learner > 0) | ((results.start == 1) & (results.seed < 30))),
            SHARES @ [COST[0, 0, 0, 1, :30].mean(), *means[1:].mean(axis=1)],
        ),
    ):
        assert jaxteach.summarize(part).mean_cost[0] == pytest.approx(expected)


def test_a_learner_with_no_share_counts_only_in_its_own_row():
    cost = COST.copy()
    cost[0, 0, 2] = np.inf
    results = weighted(cost, [0.5, 0.5, 0], np.where(np.isinf(cost), 2, 1))
    found, expected = jaxteach.summarize(results), jaxteach.summarize(results.sel(learner=[0, 1]))
    pd.testing.assert_frame_equal(
        found.loc[:, "share_truncated":"mean_steps"],
        expected.loc[:, "share_truncated":"mean_steps"],
    )
    by_learner = jaxteach.summarize(results, "learner").mean_cost
    np.testing.assert_allclose(by_learner, cost.mean(axis=(1, 3, 4)).ravel())


def test_each_instance_has_its_own_shares():
    random = np.random.default_rng(1)
    cost, shares = random.random((1, 40, 3, 1, 4)), random.dirichlet([5] * 3, 40)
    row = jaxteach.summarize(weighted(cost, shares)).iloc[0]
    means = (cost[0].mean(axis=(2, 3)) * shares).sum(axis=1)
    assert (row.low, row.high) == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())


def test_teachers_that_were_joined_keep_their_own_shares():
    parts = [weighted().isel(teacher=[0]), weighted(shares=SHARES[::-1]).isel(teacher=[1])]
    table = jaxteach.summarize(xr.concat(parts, "teacher", "all", "different", "equals"))
    means = COST.mean(axis=(1, 3, 4))
    assert table.mean_cost.tolist() == pytest.approx([SHARES @ means[0], SHARES[::-1] @ means[1]])


def test_a_teachers_setting_named_share_is_no_weight():
    table = jaxteach.summarize(results_with(COST, share=("teacher", [0.0, 0.5])))
    assert table.share.tolist() == [0, 0.5]
    assert table.mean_cost.tolist() == pytest.approx(COST.mean(axis=(1, 2, 3, 4)))


@pytest.mark.parametrize("share", [-0.1, np.nan, np.inf])
def test_a_share_that_is_no_weight_is_refused(share):
    with pytest.raises(jaxteach.InputError, match=f"share is {share}"):
        jaxteach.summarize(weighted(shares=[0.5, 0.5, share]))

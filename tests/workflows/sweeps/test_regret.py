import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import jaxteach
from tests.helpers import SMALL
from tests.workflows.sweeps.made_up import results_with

RANDOM = np.random.default_rng(0)
OPTIMAL = np.array([[[5.0], [50.0]]])
# Each run has a level of its own, so its episodes are far from independent.
LOST = RANDOM.random((2, 1, 2, 1, 40, 6)) + 3 * RANDOM.random((2, 1, 2, 1, 40, 1))
RESULTS = results_with(OPTIMAL[..., None, None] + LOST, optimal=OPTIMAL)


def test_the_cumulative_interval_is_that_of_the_runs_own_sums():
    table = jaxteach.regret(RESULTS, "learner", level=0.9)
    assert list(zip(table.teacher, table.learner, table["repeat"], strict=True)) == [
        (teacher, learner, repeat) for teacher in "ab" for learner in (0, 1) for repeat in range(6)
    ]
    for prefix, draws in (("", LOST), ("cumulative_", LOST.cumsum(axis=-1))):
        low, high = stats.ttest_1samp(draws, 0, axis=4).confidence_interval(0.9)
        expected = draws.mean(axis=4), stats.sem(draws, axis=4), low, high
        for name, figure in zip(("regret", "stderr", "low", "high"), expected, strict=True):
            np.testing.assert_allclose(table[prefix + name], figure.ravel())


def test_one_repeat():
    table = jaxteach.regret(RESULTS.isel(repeat=0, drop=True))
    assert table["repeat"].tolist() == [0, 0]
    np.testing.assert_allclose(table.cumulative_regret, LOST[..., 0].mean(axis=(1, 2, 3, 4)))
    np.testing.assert_array_equal(table.regret, table.cumulative_regret)


def test_a_truncated_episode_makes_every_later_sum_a_lower_bound():
    status = np.ones(LOST.shape, np.int32)
    status[0, 0, 0, 0, :3, 2] = status[0, 0, 1, 0, 0, 4] = jaxteach.Status.TRUNCATED
    table = jaxteach.regret(results_with(LOST, status))
    assert table.truncated.tolist() == [0, 0, 3, 0, 1, 0] + [0] * 6
    assert table.cumulative_truncated.tolist() == [0, 0, 3, 3, 4, 4] + [0] * 6
    assert table.lower_bound.tolist() == [False] * 2 + [True] * 4 + [False] * 6


@pytest.mark.parametrize("dtype", [np.float32, np.float64], ids=["as run", "widened by a join"])
def test_the_rounding_of_the_optimum_does_not_add_up(dtype):
    cost = np.full((1, 1, 1, 1, 2, 150_000), np.float32(26.77), dtype)
    cost[..., -1] += 1
    table = jaxteach.regret(results_with(cost, optimal=26.77, kind=("teacher", ["optimal"])))
    assert table["repeat"].tolist() == list(range(150_000))
    assert not table.cumulative_regret[:-1].any()
    assert table.cumulative_regret.iloc[-1] == pytest.approx(1)


def test_long_runs_are_summed_in_float64():
    cost = np.full((1, 1, 1, 1, 1, 300_000), 0.1, np.float32)
    last = jaxteach.regret(results_with(cost)).cumulative_regret.iloc[-1]
    assert last == pytest.approx(300_000 * float(np.float32(0.1)), rel=1e-10)


@pytest.mark.parametrize(
    "results",
    [
        RESULTS.isel(repeat=[3, 0, 5, 1, 2, 4]),
        RESULTS.transpose("repeat", ...),
        RESULTS.where(RESULTS.cost > 0),
        RESULTS.stack(run=["learner", "seed"]),
        RESULTS.reindex(seed=range(50), repeat=range(9), learner=range(3)),
        xr.concat([RESULTS.isel(teacher=[one]) for one in (0, 1)], "teacher", data_vars="all"),
    ],
)
def test_the_same_episodes_have_the_same_regret(results):
    pd.testing.assert_frame_equal(jaxteach.regret(results), jaxteach.regret(RESULTS))


@pytest.mark.parametrize(
    ("results", "known"),
    [
        (RESULTS.isel(repeat=slice(2, None)), 0),
        (RESULTS.isel(repeat=4), 0),
        (RESULTS.isel(repeat=[0, 1, 3, 4]), 2),
        (RESULTS.where(RESULTS.repeat != 3), 3),
        (RESULTS.where((RESULTS.repeat != 3) | (RESULTS.seed > 0)), 4),
    ],
)
def test_a_sum_that_lacks_earlier_repeats_is_unknown(results, known):
    with pytest.warns(jaxteach.TeachingWarning, match="earlier repeats are missing"):
        table = jaxteach.regret(results.sel(teacher="a"))
    assert table.cumulative_regret.notna().tolist() == [row < known for row in range(len(table))]
    assert table.regret.iloc[-1] == pytest.approx(LOST[0, ..., table["repeat"].iloc[-1]].mean())


def test_a_repeat_whose_number_was_dropped_is_not_taken_for_the_first():
    results = RESULTS.assign_attrs(configuration=json.dumps({"run": {"repeats": 6}}))
    with pytest.warns(jaxteach.TeachingWarning, match="earlier repeats are missing"):
        assert jaxteach.regret(results.isel(repeat=4, drop=True)).cumulative_regret.isna().all()


def test_runs_that_end_early_count_while_they_last():
    table = jaxteach.regret(RESULTS.where((RESULTS.repeat < 3) | (RESULTS.seed < 25)))
    sums = LOST[0].cumsum(axis=-1)
    assert table.episodes[:6].tolist() == [80] * 3 + [50] * 3
    expected = sums[..., 2].mean(), sums[..., :25, 5].mean()
    assert table.cumulative_regret[[2, 5]].tolist() == pytest.approx(expected)


def test_an_infinite_optimum_is_named():
    optimal = np.array([[[np.inf], [0]]])
    results = results_with(optimal[..., None, None] + LOST, optimal=optimal)
    with pytest.warns(jaxteach.TeachingWarning, match="optimal_cost is not finite"):
        table = jaxteach.regret(results, "learner")
    assert table.regret.isna().tolist() == (table.learner == 0).tolist()
    table = jaxteach.regret(results.where(np.isfinite(results.optimal_cost)))
    np.testing.assert_allclose(table.regret, LOST[:, 0, 1, 0].mean(axis=1).ravel())


def test_an_instruction_that_makes_the_goal_uncertain_costs_infinite_regret():
    lost = LOST.copy()
    lost[0, 0, 0, 0, 7, 2] = np.inf
    table = jaxteach.regret(results_with(lost))[:6]
    assert np.isinf(table.regret).tolist() == [False, False, True, False, False, False]
    assert np.isinf(table.cumulative_regret).tolist() == [False] * 2 + [True] * 4


def test_results_without_the_optimum_are_refused():
    with pytest.raises(jaxteach.InputError, match="lack optimal_cost"):
        jaxteach.regret(RESULTS.drop_vars("optimal_cost"))


def test_a_sweeps_regret_is_the_exact_one():
    teachers = [jaxteach.OptimalTeacher(), jaxteach.RandomTeacher()]
    table = jaxteach.regret(jaxteach.sweep(SMALL, teachers, seeds=300, repeats=3))
    problem, uniform = (
        SMALL.problem,
        np.full(SMALL.problem.cost.shape, 1 / SMALL.problem.num_actions),
    )
    gaps = jaxteach.evaluate(problem, uniform, SMALL.learner)
    gaps = (gaps - jaxteach.solve(problem, SMALL.learner).values)[:, SMALL.starts]
    optimal, random = table[:3], table[3:]
    assert optimal.cumulative_regret.tolist() == [0, 0, 0]
    missed = random.cumulative_regret - gaps.mean() * np.arange(1, 4)
    assert (abs(missed) < 4 * random.cumulative_stderr).all()

"""Tables and plots of what xarray makes of results."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats

import jaxteach
from jaxteach.workflows.sweeps.results import AXES, TOTALS

COST = np.random.default_rng(0).gamma(5, size=(3, 1, 2, 3, 60)) * [[1], [2], [5]]
RESULTS = xr.Dataset(
    dict.fromkeys(TOTALS, (AXES[:5], np.ones(COST.shape, np.int32)))
    | {"cost": (AXES[:5], COST), "adjusted_cost": (AXES[:5], COST / 2)}
    | {"theta": (("learner", "component"), [[0.9, 0.1], [0.5, 0.5]])},
    {axis: range(size) for axis, size in zip(AXES, COST.shape, strict=False)}
    | {
        "teacher": ["a", "b", "c"],
        "kind": ("teacher", ["optimistic", "optimistic", "random"]),
        "settings": ("teacher", [json.dumps(each) for each in ({"lam": 1}, {"lam": 2}, {})]),
        "lam": ("teacher", [1, 2, np.nan]),
    },
)


def joined(axis, *parts, **options):
    parts = [RESULTS.isel(part) for part in parts]
    defaults = {"data_vars": "all", "coords": "different", "compat": "equals", "join": "outer"}
    return xr.concat(parts, axis, **defaults | options)


def axes():
    return Figure().subplots()


EARLY, LATE = {"seed": slice(25)}, {"seed": slice(25, None)}
SAME = {
    "floats": RESULTS.where(RESULTS.cost > 0),
    "transposed": RESULTS.transpose(..., "start", "teacher"),
    "reversed": RESULTS.isel(seed=slice(None, None, -1), start=[2, 0, 1]),
    "broadcast": RESULTS.where(RESULTS.theta > 0.2),
    "padded": RESULTS.reindex(teacher=["none", "a", "b", "c"], seed=range(-5, 70), start=range(4)),
    "stacked": RESULTS.stack(episode=["start", "seed"]),
    "swapped": RESULTS.swap_dims(teacher="settings"),
    "by seed": joined("seed", EARLY, LATE),
    "by seed, with every label": joined("seed", EARLY, LATE, coords="all"),
    "by seed, with seeds named alike": RESULTS.assign_coords(seed=np.arange(60) % 30),
    "by teacher": joined("teacher", {"teacher": 0}, {"teacher": 1}, {"teacher": 2}),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_episodes_give_the_same_tables_and_plots(name):
    for table in (jaxteach.summarize, jaxteach.paired_differences):
        pd.testing.assert_frame_equal(table(SAME[name]), table(RESULTS), check_like=True)
    for draw in (jaxteach.plots.cost_distribution, jaxteach.plots.mean_costs):
        for found, expected in zip(
            *(draw(r, axes()).lines for r in (SAME[name], RESULTS)), strict=True
        ):
            np.testing.assert_allclose(found.get_xydata(), expected.get_xydata())
    (line,) = jaxteach.plots.cost_by(SAME[name], "lam", axes()).lines
    assert line.get_label() == "optimistic"
    np.testing.assert_allclose(line.get_xydata(), [[1, COST[0].mean()], [2, COST[1].mean()]])


@pytest.mark.parametrize("drop", [False, True])
def test_a_mask_on_teachers(drop, tmp_path):
    results = RESULTS.where(RESULTS.kind == "random", drop=drop)
    (row,) = jaxteach.summarize(results).itertuples()
    assert (row.teacher, row.episodes, row.plans, row.mean_steps) == ("c", 360, 360, 1)
    assert row.mean_cost == pytest.approx(COST[2].mean())
    assert jaxteach.paired_differences(results).empty
    assert len(jaxteach.plots.save_all(results, tmp_path)) == 3


def test_strata_weigh_the_same_whatever_seeds_they_lack():
    ran = np.random.default_rng(1).random(COST.shape) < [[0.9], [0.7], [0.5]]
    results = RESULTS.where(RESULTS.cost.copy(data=ran))

    def expected(sample):
        strata = sample.reshape(6, 60)
        errors = stats.sem(strata, axis=1, nan_policy="omit")
        return pytest.approx((np.nanmean(strata, axis=1).mean(), np.linalg.norm(errors) / 6))

    cost = np.where(ran, COST, np.nan)
    table, gaps = jaxteach.summarize(results), jaxteach.paired_differences(results)
    assert (table.mean_cost[1], table.stderr[1]) == expected(cost[1])
    assert (gaps.difference[0], gaps.stderr[0]) == expected(cost[1] - cost[0])
    assert (table.episodes[1], table["median"][1]) == (ran[1].sum(), np.nanmedian(cost[1]))
    assert table.drop(columns="lam").notna().all(axis=None)
    assert jaxteach.plots.cost_distribution(results, axes()).lines[1].get_ydata()[-1] == 1


@pytest.mark.parametrize(
    "results",
    [
        joined("teacher", {"teacher": [0, 1]}, {"teacher": [2]} | LATE),
        joined("seed", {"teacher": [0, 1]} | EARLY, LATE),
    ],
)
def test_a_teacher_with_fewer_seeds_is_paired_on_those(results):
    table = jaxteach.summarize(results)
    assert table.episodes.tolist() == [360, 360, 210]
    assert table.kind.tolist() == ["optimistic", "optimistic", "random"]
    gap = jaxteach.paired_differences(results, "c").difference[0]
    assert gap == pytest.approx((COST[0] - COST[2])[..., 25:].mean())


def test_instances_weigh_the_same_whatever_they_lack():
    parts = [{"seed": slice(at, 2 * at + 1), "start": slice(at % 3 + 1)} for at in range(20)]
    means = [RESULTS.cost.isel(part)[0].mean() for part in parts]
    row = jaxteach.summarize(joined("instance", *parts)).iloc[0]
    assert (row.low, row.high) == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())


def test_teachers_that_share_a_label_stay_apart():
    results = RESULTS.assign_coords(teacher=["a", "a", "c"])
    gaps = jaxteach.paired_differences(results).difference.tolist()
    assert gaps == pytest.approx((COST[1:] - COST[0]).mean(axis=(1, 2, 3, 4)))
    assert len(jaxteach.plots.cost_by(results, "start", axes()).lines) == 3
    assert len(jaxteach.plots.cost_distribution(results, axes()).lines) == 3


def test_a_teacher_with_no_pair_is_named():
    results = joined("teacher", {"teacher": [0, 1]} | EARLY, {"teacher": [2]} | LATE)
    with pytest.warns(jaxteach.TeachingWarning, match="no row for 'c'"):
        assert jaxteach.paired_differences(results).teacher.tolist() == ["b"]


@pytest.mark.parametrize(
    ("results", "message"),
    [
        (RESULTS.rename(seed="run"), "differ along the axis 'run'"),
        (RESULTS.drop_vars("status"), "lack status"),
        (RESULTS.where(RESULTS.cost < 0), "no episodes"),
        (RESULTS.where(RESULTS.cost < 0, drop=True), "no episodes"),
    ],
)
def test_what_cannot_be_tabulated_is_refused(results, message):
    for function in (jaxteach.paired_differences, jaxteach.plots.mean_costs):
        with pytest.raises(jaxteach.InputError, match=message):
            function(results)


def test_a_small_sample_gets_one_warning_a_call(tmp_path):
    results = RESULTS.isel(seed=slice(2))
    for call in (
        lambda: jaxteach.summarize(results, "start"),
        lambda: jaxteach.paired_differences(results),
        lambda: jaxteach.plots.mean_costs(results, axes()),
        lambda: jaxteach.plots.save_all(results, tmp_path),
    ):
        with pytest.warns(jaxteach.TeachingWarning, match="too small to trust.*'b'") as caught:
            call()
        assert len(caught) == 1


def test_only_the_optimal_teachers_adjusted_cost_is_exact_with_few_seeds():
    results = RESULTS.isel(teacher=0, seed=slice(2))
    results["adjusted_cost"] = xr.ones_like(results.cost)
    with pytest.warns(jaxteach.TeachingWarning, match="too small to trust"):
        jaxteach.plots.mean_costs(results, axes(), adjusted=True)
    with warnings.catch_warnings(action="error"):
        ax = jaxteach.plots.mean_costs(results.assign_coords(kind="optimal"), axes(), adjusted=True)
    assert ax.patches[0].get_width() == 1

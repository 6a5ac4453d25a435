"""Tables by the options that vary between instances."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import jaxteach
from tests.workflows.sweeps.made_up import results_with

pytestmark = pytest.mark.filterwarnings("ignore:the sample is too small")

COST = np.random.default_rng(0).random((2, 7, 2, 1, 20, 3))
NOISE = np.array([2, 0.5, 2, np.nan, 0.5, 2, 1])
SHAPE = np.array(list("zzzaaaz"))
RESULTS = results_with(COST, noise=("instance", NOISE), shape=("instance", SHAPE))


def test_instances_that_share_a_value_are_the_draws():
    table = jaxteach.summarize(RESULTS, "noise")
    np.testing.assert_array_equal(table.noise, [0.5, 1, 2, np.nan] * 2)
    assert table.episodes.tolist() == [240, 120, 360, 120] * 2
    means = COST[0].mean(axis=(1, 2, 3, 4))
    for row in (table.iloc[0], table.iloc[2]):
        expected = stats.ttest_1samp(means[row.noise == NOISE], 0).confidence_interval()
        assert (row.low, row.high) == pytest.approx(expected)
    # An instance that is alone has its seeds.
    errors = stats.sem(COST[0, 6].mean(axis=-1), axis=-1)
    assert table.stderr[1] == pytest.approx(np.linalg.norm(errors) / 2)


@pytest.mark.parametrize(
    ("function", "column", "values"),
    [
        (jaxteach.summarize, "mean_cost", COST[1]),
        (jaxteach.paired_differences, "difference", COST[1] - COST[0]),
        (jaxteach.regret, "regret", COST[1]),
    ],
)
def test_options_and_axes_split_together(function, column, values):
    table = function(RESULTS, by=["learner", "shape", "noise", "repeat"]).query("teacher == 'b'")
    places = [("z", 0.5, [1]), ("z", 1, [6]), ("z", 2, [0, 2]), ("a", 0.5, [4]), ("a", 2, [5])]
    expected = [
        (learner, shape, noise, repeat, values[chosen, learner, ..., repeat].mean())
        for learner in range(2)
        for shape, noise, chosen in [*places, ("a", np.nan, [3])]
        for repeat in range(3)
    ]
    names = ["learner", "shape", "noise", "repeat", column]
    pd.testing.assert_frame_equal(
        table[names].reset_index(drop=True), pd.DataFrame(expected, columns=names)
    )


def test_rows_by_instance_show_the_options():
    table = jaxteach.summarize(RESULTS.sel(teacher="b", instance=[4, 2]), "instance")
    assert table.loc[:, :"episodes"].values.tolist() == [
        ["b", 4, 0.5, "a", 120],
        ["b", 2, 2, "z", 120],
    ]


@pytest.mark.parametrize(
    "results",
    [
        RESULTS.swap_dims(instance="shape"),
        RESULTS.stack(case=["instance", "learner"]),
        xr.concat([RESULTS.isel(instance=one) for one in range(7)], "instance", "all", "all"),
        xr.concat([RESULTS.isel(teacher=one) for one in range(2)], "teacher", "all", "all"),
    ],
)
def test_options_outlast_joining_and_stacking(results):
    for by in ("noise", "instance", ()):
        found, expected = (jaxteach.summarize(one, by) for one in (results, RESULTS))
        pd.testing.assert_frame_equal(found, expected, check_like=True)


@pytest.mark.parametrize(
    ("results", "by", "message"),
    [
        (RESULTS, "nose", "did you mean 'noise'.*instance, learner, start, repeat, noise, shape"),
        (RESULTS, "states", "only if it varies between the instances"),
        (RESULTS.sel(instance=0), "noise", "only if it varies between the instances"),
        (RESULTS, 3, "unknown axis 3"),
        (RESULTS.rename(noise="low"), "low", "a column 'low' of its own"),
    ],
)
def test_what_cannot_split_a_table_is_refused(results, by, message):
    for function in (jaxteach.summarize, jaxteach.paired_differences, jaxteach.regret):
        with pytest.raises(jaxteach.InputError, match=message):
            function(results, by=by)


def test_an_average_over_a_few_named_scenarios_says_so():
    results = RESULTS.isel(instance=[0, 3]).rename(shape="scenario")
    with pytest.warns(jaxteach.TeachingWarning, match='averaged.*by="scenario"'):
        assert jaxteach.summarize(results).teacher.tolist() == ["a", "b"]

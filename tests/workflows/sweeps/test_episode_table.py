import numpy as np
import pandas as pd
import pytest

import jaxteach
from jaxteach.workflows.sweeps.results import AXES
from tests.workflows.sweeps.made_up import results_with

RANDOM = np.random.default_rng(0)
STATUS = RANDOM.choice([0, 1, 2, 9], (2, 2, 3, 2, 4, 2))
RESULTS = results_with(
    np.where(STATUS, RANDOM.random(STATUS.shape), np.nan),
    STATUS,
    optimal=RANDOM.random((2, 3, 2)),
    start=[7, 3],
    lam=("teacher", [2, np.nan]),
    noise=("instance", ["low", "high"]),
    share=(("instance", "learner"), RANDOM.dirichlet([1] * 3, 2)),
).assign(theta=(("instance", "learner", "component"), RANDOM.random((2, 3, 2))))


def test_each_episode_that_ran_has_one_row():
    expected = RESULTS.drop_vars("theta").assign(
        theta_0=RESULTS.theta[..., 0],
        theta_1=RESULTS.theta[..., 1],
        regret=RESULTS.cost - RESULTS.optimal_cost,
        reached=RESULTS.status.isin([1, 9]),
        truncated=RESULTS.status == 2,
    )
    expected = expected.to_dataframe(AXES).query("status > 0").reset_index()
    found = jaxteach.episode_table(RESULTS)
    assert len(found) == np.count_nonzero(STATUS)
    pd.testing.assert_frame_equal(found, expected, check_like=True, check_dtype=False)


@pytest.mark.parametrize(
    ("results", "query"),
    [
        (RESULTS.where(RESULTS.cost > 0.5), "cost > 0.5"),
        (RESULTS.where(RESULTS.cost > 5), "cost > 5"),
        (RESULTS.sel(teacher="a", instance=1, seed=2), "lam == 2 & noise == 'high' & seed == 2"),
        (RESULTS.sel(learner=1), "learner == 1"),
        (RESULTS.transpose("seed", "component", ...), "seed >= 0"),
        (RESULTS.assign(action=RESULTS.steps.expand_dims(step=5)), "seed >= 0"),
    ],
)
def test_selecting_results_is_selecting_rows(results, query):
    expected = jaxteach.episode_table(RESULTS).query(query).reset_index(drop=True)
    pd.testing.assert_frame_equal(jaxteach.episode_table(results), expected, check_like=True)


def test_a_setting_is_not_lost_to_a_column_of_its_name():
    table = jaxteach.episode_table(RESULTS.rename(lam="regret", noise="reached"))
    assert (table.teacher_regret[0], table.instance_reached[0]) == (2, "low")
    assert table.reached.dtype == bool

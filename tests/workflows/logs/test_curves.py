"""Learning curves from logs of unequal length."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from jaxteach.workflows.logs.models.evidence import learning_curves
from jaxteach.workflows.logs.models.fit import tabulate
from jaxteach.workflows.logs.reading.log import read_log


def curves(rows, kinds=None):
    """Of a log whose rows are transitions, or answers."""
    moves = len(rows[0]) == 4
    columns = ["state", "action", "next_state"] if moves else ["skill", "correct"]
    log = read_log(pd.DataFrame(rows, columns=["learner", *columns]), None, 0.5)
    cells = tabulate(log, None, None, 3, ["goal"] if moves else None)
    return learning_curves(cells, np.ones((cells.counts.shape[0], 1)) if kinds is None else kinds)


def tries(lengths, ends):
    """Each learner stays at the start until a last step, which leads to that learner's end."""
    return [
        (who, "start", "x", end if step == length - 1 else "start")
        for who, (length, end) in enumerate(zip(lengths, ends, strict=True))
        for step in range(length)
    ]


def test_a_log_that_stops_is_censored_as_kaplan_and_meier_have_it():
    random = np.random.default_rng(0)
    needs, stops = random.geometric(0.2, 300), random.geometric(0.15, 300)
    lengths, arrived = np.minimum(needs, stops), needs <= stops
    table = curves(tries(lengths, np.where(arrived, "goal", "start"))).head(10)
    steps = table.step.to_numpy()
    reference = stats.ecdf(stats.CensoredData.right_censored(lengths, ~arrived)).cdf
    share = reference.evaluate(steps)
    assert table["mean"].to_numpy() == pytest.approx(share)
    assert table.at_risk.tolist() == [(lengths >= step).sum() for step in steps]
    assert table.censored.tolist() == [(~arrived & (lengths == step)).sum() for step in steps]
    error = (reference.confidence_interval().high.evaluate(steps) - share) / stats.norm.ppf(0.975)
    tosses = share * (1 - share) / error**2
    low = stats.beta.ppf(0.025, share * tosses, (1 - share) * tosses + 1)
    assert table.low.to_numpy() == pytest.approx(low)
    assert table["mean"].iloc[-1] == pytest.approx(1 - 0.8**10, abs=0.05)


def test_half_of_the_logs_stop_early_and_the_curve_still_nears_one():
    table = curves(tries([2] * 30 + [4, 5, 9] * 10, ["start"] * 30 + ["goal"] * 30))
    assert table["mean"].tolist() == pytest.approx([0, 0, 0, 1 / 3, *[2 / 3] * 4, 1])
    exact = [stats.binomtest(k, 30).proportion_ci() for k in (10, 20, 30)]
    assert table.loc[[3, 4, 8], ["low", "high"]].to_numpy() == pytest.approx(np.array(exact))


def test_a_curve_ends_with_the_last_log_that_could_raise_it():
    rows = tries([1] * 10 + [2] * 10 + [6] * 10, ["goal"] * 10 + ["start"] * 10 + ["goal"] * 10)
    table = curves(rows, np.eye(2)[np.repeat([0, 0, 1], 10)])
    assert table.groupby("type").step.max().tolist() == [2, 6]


@pytest.mark.parametrize("lingers", [False, True])
def test_a_dead_end_is_not_censoring(lingers):
    # Half drop out at once. Of the others, half are last seen at step 2, and half arrive at 3.
    rows = tries([1] * 40 + [2] * 20 + [3] * 20, ["quit"] * 40 + ["start"] * 20 + ["goal"] * 20)
    table = curves(rows + [(who, "quit", "x", "quit") for who in range(40 * lingers)])
    assert table["mean"].tolist() == [0, 0, 0.5]
    assert (table.at_risk.tolist(), table.censored.tolist()) == ([80, 40, 20], [0, 20, 0])
    exact = stats.binomtest(40, 80).proportion_ci()
    assert table.loc[2, ["low", "high"]].tolist() == pytest.approx(list(exact))


def test_a_type_that_a_short_log_leaves_in_doubt_does_not_set_the_curves_apart():
    random, rates = np.random.default_rng(0), np.array([0.4, 0.2])
    needs, stops = random.geometric(rates.repeat(2000)), random.geometric(0.3, 4000)
    lengths, arrived = np.minimum(needs, stops), needs <= stops
    chances = (1 - rates) ** (lengths - arrived)[:, None] * rates ** arrived[:, None]
    rows = tries(lengths, np.where(arrived, "goal", "start"))
    table = curves(rows, chances / chances.sum(axis=1, keepdims=True))
    found = table[table.step <= 4].pivot(index="step", columns="type", values="mean")
    assert found.to_numpy() == pytest.approx(1 - (1 - rates) ** np.c_[1:5], abs=0.03)


def test_an_answer_log_counts_those_still_practising():
    lengths = [2] * 10 + [20] * 5 + [25] * 5
    rows = [(who, "a", who % 2) for who, length in enumerate(lengths) for _ in range(length)]
    table = curves(rows)
    assert table["mean"].tolist() == [0.5] * 20
    assert table.at_risk.tolist() == [20] * 2 + [10] * 18
    assert table.censored.tolist() == [0, 10, *[0] * 17, 5]

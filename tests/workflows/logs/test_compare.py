import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import jaxteach
from jaxteach.workflows.logs.advice.verdict import savings_table, verdict
from tests.helpers import forget_se, simulated_log

STYLES = jaxteach.builtin("styles", levels=6)


def drawn(draw, result):
    """Return the points of each labelled line that has any."""
    lines = draw(result, Figure().subplots()).lines
    return {
        one.get_label(): one.get_xydata()
        for one in lines
        if one.get_label()[0] != "_" and len(one.get_xdata())
    }


def assert_the_plots_show(result):
    (points,) = drawn(jaxteach.plots.calibration, result).values()
    assert points == pytest.approx(result.calibration[["predicted", "observed"]].values)
    curves = drawn(jaxteach.plots.learning_curves, result)
    for (label, points), (kind, rows) in zip(
        curves.items(), result.learning_curves.groupby("type"), strict=True
    ):
        assert label.startswith(f"type {kind} (3")
        assert points == pytest.approx(rows[["step", "mean"]].values)
    bars = jaxteach.plots.savings(result, Figure().subplots()).containers
    for bar, (name, rows) in zip(bars, result.savings.groupby("baseline", sort=False), strict=True):
        assert bar.get_label() == f"over {name}"
        assert bar[0].get_xdata().astype(float) == pytest.approx(rows.saving.values)
        assert np.array(bar[2][0].get_segments())[..., 0] == pytest.approx(
            rows[["low", "high"]].values
        )


@pytest.mark.filterwarnings("ignore:the goal is taken to be '6'")
def test_the_gain_on_styles_is_found_and_falls_a_little_short_of_knowing_the_true_model():
    result = jaxteach.compare(
        simulated_log(STYLES.problem, np.repeat(STYLES.learner.theta, 100, 0))
    )
    teachers = [jaxteach.InformationDirectedTeacher(), jaxteach.RandomTeacher()]
    ours, random = jaxteach.summarize(jaxteach.sweep(STYLES, teachers, seeds=1000)).adjusted_cost
    row = result.savings.set_index(["type", "baseline"]).loc["all", "random"]
    assert result.gain
    assert 0.9 * (1 - ours / random) < row.saving < 1 - ours / random < result.ceiling
    assert set(result.savings["type"]) == {"all", "0", "1", "2"}
    gaps = result.calibration.predicted - result.calibration.observed
    assert np.average(gaps.abs(), weights=result.calibration.rows) < 0.04
    assert (result.learning_curves.groupby("type")["mean"].diff().dropna() >= 0).all()
    assert_the_plots_show(result)


@pytest.mark.parametrize("theta", [np.full(3, 1 / 3), STYLES.learner.theta[0]])
@pytest.mark.filterwarnings("ignore:the goal is taken to be '6'")
def test_identical_learners_give_no_gain_even_when_types_are_forced(theta):
    for seed in range(3):
        log = simulated_log(STYLES.problem, np.tile(theta, (100, 1)), seed)
        result = jaxteach.compare(log, types=3, repeats=8)
        assert not result.gain
        assert ("Choosing instructions well" in result.verdict) == (theta[0] > 0.5)


@pytest.mark.filterwarnings("ignore:the problem teaches the skills with most")
def test_independent_skills_cost_the_same_in_any_order():
    result = jaxteach.compare(**forget_se(), types=3, repeats=5)
    assert (result.gain, result.ceiling) == (False, pytest.approx(0, abs=1e-9))
    assert result.savings.saving.abs().max() < 1e-5


def test_the_interval_does_not_shrink_with_repeats_and_a_losing_type_is_named():
    noise = np.random.default_rng(0).normal(0, 0.01, 50)
    costs = np.ones((50, 4, 2))
    costs[:, 0] = np.array([0.5, 1.2]) + noise[:, None]
    table = savings_table(costs, np.full((50, 2), 0.5))
    reach = stats.t.ppf(0.975, 49) * noise.std(ddof=1) * np.sqrt(1 + 1 / 50)
    assert (table.saving - table.low).values == pytest.approx(reach)
    assert verdict(table, 0.3, 2, truncated=False)[1].endswith("It costs type 1 more.")
    assert not verdict(table, 0.3, 2, truncated=True)[0]


def test_an_unreachable_goal_gives_a_warning_and_no_verdict():
    rows = [(who, "a", "x", "b") for who in range(6)] + [(0, "b", "x", "a"), (6, "c", "x", "goal")]
    log = pd.DataFrame(rows, columns=["learner", "state", "action", "next_state"])
    with pytest.warns(jaxteach.TeachingWarning) as caught:
        result = jaxteach.compare(log, goal=["goal"], types=1)
    notes = " ".join(str(one.message) for one in caught)
    assert ("the goal is unreachable" in notes, "pairs have under 10 rows" in notes) == (True, True)
    assert result.verdict.startswith("No verdict")
    assert not jaxteach.plots.savings(result, Figure().subplots()).containers
    assert not drawn(jaxteach.plots.calibration, result)
    assert drawn(jaxteach.plots.learning_curves, result)["type 0 (100%)"][0] == pytest.approx(
        [1, 1 / 7]
    )
    with pytest.raises(jaxteach.InputError, match="needs 4 learners"):
        jaxteach.compare(log.head(3))


@pytest.mark.optimised
def test_where_many_drop_out_is_a_dead_end_and_a_baseline_that_falls_in_is_reported():
    moves = [("hard", "passed"), ("hard", "quit"), ("mild", "passed"), ("mild", "start")]
    rows = [(who, "start", *moves[who % 4]) for who in range(80)]
    log = pd.DataFrame(rows, columns=["learner", "state", "action", "next_state"])
    with pytest.warns(jaxteach.TeachingWarning) as caught:
        result = jaxteach.compare(log, goal=["passed"], types=1, repeats=2)
    assert [str(one.message) for one in caught] == result.notes
    assert jaxteach.Lesson(result.model.scenario).instruction == "mild"
    assert "dead end" in result.notes[0]
    assert "fixed-order episodes were truncated" in result.notes[1]
    assert not result.gain

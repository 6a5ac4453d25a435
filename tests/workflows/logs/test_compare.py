import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import jaxteach
from jaxteach.workflows.logs.advice.checks import ASSIGNMENT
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
    assert (result.verdict.endswith(f"{ASSIGNMENT}."), result.learners_needed) == (True, None)
    # The learners come in three blocks, and instruction k suits block k.
    blocks = result.learners.astype({"learner": int}).groupby("type").learner.median() // 100
    for kind, block in blocks.items():
        rows, suited = result.advice[result.advice["type"] == kind], str(int(block))
        assert rows[["instruction", "evidence"]].values.tolist() == [[suited, "clear"]] * 6
        assert result.types.description[int(kind)].startswith(f"Does best with '{suited}'")
    assert (set(blocks), result.types.learners.sum()) == ({0, 1, 2}, 300)


@pytest.mark.parametrize("theta", [np.full(3, 1 / 3), STYLES.learner.theta[0]])
@pytest.mark.filterwarnings("ignore:the goal is taken to be '6'")
def test_identical_learners_give_no_gain_even_when_types_are_forced(theta):
    for seed in range(3):
        log = simulated_log(STYLES.problem, np.tile(theta, (100, 1)), seed)
        result = jaxteach.compare(log, types=3, repeats=8)
        assert not result.gain
        assert ("Choosing instructions well" in result.verdict) == (theta[0] > 0.5)
        clear = result.advice[result.advice.evidence == "clear"]
        assert set(clear.instruction) == ({"0"} if theta[0] > 0.5 else set())


@pytest.mark.optimised
@pytest.mark.filterwarnings("ignore:the problem teaches the skills with most")
def test_independent_skills_cost_the_same_in_any_order():
    result = jaxteach.compare(**forget_se(), types=3, repeats=5)
    assert (result.gain, result.ceiling) == (False, pytest.approx(0, abs=1e-9))
    assert result.savings.saving.abs().max() < 1e-5
    # That is not simulated, so here it is against the exact cost of a random order.
    problem = result.model.problem
    random = jaxteach.evaluate(
        problem, problem.allowed / problem.allowed.sum(1)[:, None], np.eye(3)
    )
    assert result.savings.cost[0] == pytest.approx(result.model.theta0 @ random[:, 0])
    assert result.verdict.startswith("No verdict: an answer log cannot show a gain")
    assert result.stopping.doubt.str.contains("degenerate").sum() == 3


def test_a_confounded_saving_names_its_instruction_and_its_assumption():
    """No instruction does anything, but 0 goes to the easy tasks. No check can see that."""
    log = simulated_log(STYLES.problem, np.full((100, 3), 1 / 3))
    often = np.random.default_rng(1).random(len(log)) < 0.5
    easy = log.assign(action=log.action.mask(often & (log.next_state > log.state), 0))
    result = jaxteach.compare(easy, goal=["6"], types=3, repeats=8)
    for words in ("above all by giving '0'", ASSIGNMENT, "the true saving may be 0"):
        assert words in result.verdict
    assert "does not prove" in result.assumptions[-1]
    # Where the instruction follows the learner instead, the log shows it.
    habits = log.assign(action=log.action.mask(often, log.learner % 3))
    result = jaxteach.compare(habits, goal=["6"], types=3, repeats=8)
    assert "Take care: the log fails" in result.verdict
    assert result.checks.finding[0] in result.verdict
    with pytest.raises(jaxteach.InputError, match="`penalty` does not apply"):
        jaxteach.compare(log, goal=["6"], penalty=10)


def test_the_interval_does_not_shrink_with_repeats_and_a_losing_type_is_named():
    noise = np.random.default_rng(0).normal(0, 0.01, 50)
    costs = np.ones((50, 4, 2))
    costs[:, 0] = np.array([0.5, 1.2]) + noise[:, None]
    table = savings_table(costs, np.full((50, 2), 0.5))
    reach = stats.t.ppf(0.975, 49) * noise.std(ddof=1) * np.sqrt(1 + 1 / 50)
    assert (table.saving - table.low).values == pytest.approx(reach)
    assert "It costs type 1 more." in verdict(table, 0.3, 2, truncated=False)[1]
    assert not verdict(table, 0.3, 2, truncated=True)[0]


def test_an_unreachable_goal_gives_a_warning_and_no_verdict():
    rows = [(who, "a", "x", "b") for who in range(6)] + [(0, "b", "x", "a"), (6, "c", "x", "goal")]
    log = pd.DataFrame(rows, columns=["learner", "state", "action", "next_state"])
    with pytest.warns(jaxteach.TeachingWarning) as caught:
        result = jaxteach.compare(log, goal=["goal"], types=1)
    notes = " ".join(str(one.message) for one in caught)
    assert ("the goal is unreachable" in notes, "pairs have under 10 rows" in notes) == (True, True)
    assert result.verdict.startswith("No verdict")
    assert result.advice.state.tolist() == ["c"]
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

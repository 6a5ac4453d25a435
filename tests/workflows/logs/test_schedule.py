import json

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RegularGridInterpolator

import jaxteach
from jaxteach import InputError, TeachingWarning
from jaxteach.core.planning.schedules.scoring import LANES
from tests.helpers import ROOT, case

pytestmark = pytest.mark.optimised

MODEL, USUAL = ROOT / "examples/memory.json", jaxteach.Fsrs().weights.tolist()
HOPELESS = [*USUAL[:8], 0, 0.5, 0.1, *USUAL[11:]]
LOG = {
    "card": ["seen once", "=lapsed", "=lapsed", "=lapsed", "learnt", "learnt", "learnt"],
    "day": [40, 0, 2, 30, 0, 60, 500],
    "grade": [3, 3, 3, 1, 4, 4, 4],
}


@pytest.fixture
def written(tmp_path):
    def written(**content):
        (tmp_path / "model.json").write_text(json.dumps(content))
        return tmp_path / "model.json"

    return written


@pytest.fixture
def two(written):
    return lambda **second: written(learners={"a": {"fsrs": USUAL}, "b": {"fsrs": USUAL} | second})


def test_the_default_learner_saves_a_sixth_and_pays_in_recall(cli):
    found = cli("schedule", MODEL, "--json").json
    assert found["cost"]["optimal"] < 169
    assert found["cost"]["best_fixed_retention"] == pytest.approx(198.2, rel=0.02)
    assert found["grid_seconds"] == pytest.approx(found["cost"], rel=0.03)
    assert 0.85 <= found["retention"]["best_fixed_retention"] <= 0.9
    assert 0.88 < found["mean_recall"]["optimal"] < found["mean_recall"]["best_fixed_retention"]
    assert "only if the model does" in found["notes"][-1]


def test_the_reference_model_is_within_its_tolerances(written):
    known = case("learners/ssp_fsrs.json")
    keys = "goal_stability", "cost_by_grade", "first_grade_chances", "grade_chances_given_recall"
    best = jaxteach.schedule(written(fsrs=known["w"], **{k: known[k] for k in keys})).costs.iloc[0]
    assert best["seconds"] < 1.02 * known["interpolated"]["without_grid_mean_stderr"][0]
    assert best["grid_seconds"] == pytest.approx(best["seconds"], rel=0.03)


def test_the_standard_error_is_the_spread_over_seeds():
    runs = pd.concat(
        jaxteach.schedule(MODEL, cards=2000, seed=seed).costs[:1] for seed in range(16)
    )
    assert 0.45 < runs["seconds"].std() / runs["stderr"].mean() < 1.7
    assert set(runs["cards"]) == {8 * LANES}


def test_learners_in_a_batch_get_what_they_would_alone(two):
    dearer = [46, 23.36, 14.66, 11.2]
    both = jaxteach.schedule(two(cost_by_grade=dearer), cards=2000).costs
    alone = jaxteach.schedule(MODEL, cards=2000).costs
    assert both["learner"].tolist() == ["a", "a", "b", "b"]
    np.testing.assert_allclose(both["seconds"], [*alone["seconds"], *2 * alone["seconds"]], 1e-3)


def test_a_goal_that_first_study_reaches_is_free(written, cli):
    model = written(fsrs=USUAL, goal_stability=0.2)
    found = cli("schedule", model, "--cards", 10, "--json").json
    assert (found["cost"], found["saving"]) == ({"optimal": 0, "best_fixed_retention": 0}, 0)
    assert "n/a" in cli("schedule", model, "--cards", 10).out


def test_a_goal_out_of_reach_is_named_and_costs_no_other_learner_theirs(written, two, cli):
    with pytest.raises(InputError, match=r"out of reach.*lower goal_stability"):
        jaxteach.schedule(written(fsrs=HOPELESS))
    with pytest.warns(TeachingWarning, match=r"learner 'b': the goal is out of reach"):
        plan = jaxteach.schedule(two(fsrs=HOPELESS), cards=2000)
    assert plan.costs["seconds"].notna().tolist() == [True, True, False, False]
    assert set(plan.policy["learner"]) == {"a"}
    with pytest.warns(TeachingWarning, match="1 cards have no next review"):
        assert len(plan.next_reviews(LOG | {"learner": [*"baaaaaa"]})) == 2
    with pytest.raises(InputError, match="'b' has no schedule"):
        jaxteach.plots.review_policy(plan, learner="b")
    found = cli("schedule", two(fsrs=HOPELESS), "--cards", 2000, "--json").json
    assert found["cost"] == found["learners"]["a"]["cost"]
    assert found["learners"]["b"]["cost"]["optimal"] is None


def test_each_card_is_due_when_the_policy_table_says():
    plan, memory = jaxteach.schedule(MODEL, cards=10), jaxteach.Fsrs()
    due = plan.next_reviews(LOG)
    assert due["card"].tolist() == ["=lapsed", "seen once", "learnt"]
    assert due["learnt"].tolist() == [False, False, True]
    assert (due["due"] - due["days"]).tolist() == due["last_review"].tolist() == [30, 40, 500]
    assert due.attrs["rows"] == {"read": 7, "used": 7, "dropped": {}}

    cards = memory.review(memory.review(memory.first(3), 2, 3), 28, 1), memory.first(3)
    np.testing.assert_allclose(due[["stability", "difficulty"]][:2], cards, 1e-5)
    table = plan.policy.pivot(index="difficulty", columns="stability", values="retention")
    between = RegularGridInterpolator((table.index, np.log(table.columns)), table.to_numpy())
    retentions = between(np.c_[due["difficulty"], np.log(due["stability"])][:2])
    np.testing.assert_allclose(due["retention"], [*retentions, plan.costs["retention"][1]])
    for rows in (due, plan.policy):
        days = (
            rows["stability"]
            * (rows["retention"] ** (-1 / 0.1542) - 1)
            / (0.9 ** (-1 / 0.1542) - 1)
        )
        assert rows["days"].tolist() == days.round().clip(1).tolist()


def test_days_turn_as_in_the_fitted_log_unless_told_otherwise(written):
    model = written(fsrs=USUAL, fit={"day_starts": 2, "timezone": "Asia/Tokyo"})
    plan = jaxteach.schedule(model, cards=10)
    log = {"card": [1], "time": ["2024-05-01T18:00:00Z"], "grade": [3]}
    for options, day in ({}, "02"), ({"day_starts": 4}, "01"), ({"timezone": "UTC"}, "01"):
        assert plan.next_reviews(log, **options)["last_review"][0] == f"2024-05-{day}"
    assert len(plan.next_reviews(LOG)) == 3


def test_a_log_is_matched_to_the_learners_of_a_model(two):
    plan = jaxteach.schedule(two(goal_stability=2), cards=10)
    due = plan.next_reviews(LOG | {"learner": [*"bbbbbbb"]})
    assert due.set_index("card")["learnt"]["seen once"]
    with pytest.raises(InputError, match="no learner 'c'"):
        plan.next_reviews(LOG | {"learner": [*"aaaaccc"]})
    with pytest.raises(InputError, match="2 learners, and the log has no learner column"):
        plan.next_reviews(LOG)


def test_a_floor_on_retention_is_kept_and_costs_time():
    plan = jaxteach.schedule(MODEL, least_retention=0.93, cards=20_000)
    assert plan.policy.query("stability > 20")["retention"].min() > 0.925
    assert plan.costs["retention"][1] == 0.93
    assert 175 < plan.costs["seconds"][0] < plan.costs["seconds"][1]


def test_the_command_saves_its_tables_and_says_what_it_assumes(cli, tmp_path):
    pd.DataFrame(LOG).to_csv(tmp_path / "log.csv")
    out = tmp_path / "new/folder"
    ran = cli("schedule", MODEL, "--log", tmp_path / "log.csv", "--out", out, "--cards", 2000)
    assert all(text in ran.out for text in ("only if the model does", "7 rows read", "=lapsed"))
    assert pd.read_csv(out / "next_reviews.csv")["card"][0] == "'=lapsed"
    assert [len(pd.read_csv(out / name)) for name in ("costs.csv", "policy.csv")] == [2, 19 * 160]
    assert (out / "policy.png").read_bytes().startswith(b"\x89PNG")
    assert "from an earlier run" in cli("schedule", MODEL, "--out", out, "--cards", 10).err


def test_a_grade_that_costs_next_to_nothing_changes_no_limit(written):
    plan = jaxteach.schedule(written(fsrs=USUAL, cost_by_grade=[23, 12, 7, 1e-3]), cards=10 * LANES)
    assert plan.costs["cards"].tolist() == [10 * LANES] * 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--least-retention", 90), "least_retention must be at most 0.99"),
        (("--cards", 0), "cards must be at least 1"),
        (("--seed", -1), "seed must be at least 0"),
        (("--columns", "card=id"), "--log, which was not given"),
        (("--log", "absent.csv"), "absent.csv"),
    ],
)
def test_bad_options_are_named(cli, options, cause):
    ran = cli("schedule", MODEL, *options)
    assert (ran.status, cause in ran.err) == (2, True)

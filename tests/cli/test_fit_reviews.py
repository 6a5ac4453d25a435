import json

import numpy as np
import pandas as pd
import pytest

import jaxteach
from jaxteach.workflows.logs.reading import table
from tests.helpers import ROOT


@pytest.fixture
def revlog(tmp_path):
    """Forty cards, each reviewed on five evenings from 2024-05-01 on, and one reschedule."""
    card, day = np.repeat(np.arange(40), 5), np.tile([0, 1, 4, 11, 30], 40)
    grade = np.random.default_rng(0).choice([1, 2, 3, 4], len(card), p=[0.3, 0.1, 0.5, 0.1])
    times = pd.Timestamp("2024-05-01 18:00Z").value // 10**6 + day * 86_400_000 + card * 9001
    log = pd.DataFrame({"card_id": card, "review_time": times, "review_rating": grade})
    log.loc[len(log)] = 0, times[-1], 0
    log.assign(review_duration=8000).to_csv(path := tmp_path / "revlog.csv", index=False)
    return path


def test_an_export_is_read_once_and_saved_with_its_plot(cli, revlog, tmp_path, monkeypatch):
    reads, read = [], table.read_unpacked
    monkeypatch.setattr(table, "read_unpacked", lambda *given: reads.append(1) or read(*given))
    out = tmp_path / "new/model.json"
    flags = "--timezone", "Asia/Tokyo", "--day-starts", 5, "--goal-stability", 90
    found = cli("fit", revlog, "--out", out, "--test-from", "2024-05-20", *flags, "--json").json
    assert len(reads) == 1
    account = {"read": 201, "used": 200, "dropped": {"reschedule": 1}}
    assert found["rows"] == account | {"scored": 160, "held_out": 40, "fitted": 120}
    assert found["test_from"] == "2024-05-20"
    assert all(-2 < found["heldout_loglik_per_row"][key] < 0 for key in ("model", "default"))
    assert json.loads(out.read_bytes())["fsrs"] == found["fsrs"]
    model = jaxteach.load_memory_model(out)
    assert vars(model.calendar) == {"day_starts": 5, "timezone": "Asia/Tokyo"}
    assert model.reviewers.goal_stability.tolist() == [90]
    assert out.with_name("model-calibration.png").read_bytes().startswith(b"\x89PNG")


def test_the_report_says_what_was_assumed_and_what_comes_next(cli, revlog, tmp_path):
    ran = cli("fit", revlog, "--out", out := tmp_path / "my model.json")
    assert "1 dropped (reschedule)" in ran.out
    assert "from 2024-05-01 to 2024-05-31" in ran.out
    assert "my model-calibration.png" in ran.out
    assert ran.out.endswith(f"jaxteach schedule '{out}'\n")
    assert ran.err.count("counted in UTC") == 1


def test_several_learners_weights_go_by_name(cli, revlog):
    log = pd.read_csv(revlog)
    log.assign(learner=np.where(log["card_id"] % 2, "007", "NA")).to_csv(revlog, index=False)
    weights = cli("fit", revlog, "--json").json["fsrs"]
    assert {name: len(row) for name, row in weights.items()} == {"007": 21, "NA": 21}
    assert cli("fit", revlog).out.endswith("jaxteach schedule MODEL\n")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--types", 2], "a review log, so --types does not apply"),
        (["--threshold", 3], "--threshold does not apply"),
        (["--goal", 365], "--goal does not apply"),
        (["--knowledge-tracing"], "--knowledge-tracing does not apply"),
        (["--goal-stability", 0], "goal_stability must be above 0.1"),
        (["--timezone", "Berlin"], "did you mean 'Europe/Berlin'"),
        (["--test-from", "May"], "test_from must be a date"),
    ],
)
def test_bad_options_write_nothing(cli, revlog, tmp_path, flags, message):
    ran = cli("fit", revlog, "--out", tmp_path / "model.json", *flags)
    assert (ran.status, ran.out, list(tmp_path.iterdir())) == (2, "", [revlog])
    assert message in ran.err


@pytest.mark.parametrize("flag", ["--test-from", "--day-starts", "--timezone", "--goal-stability"])
def test_other_logs_refuse_the_options_of_reviews(cli, flag):
    ran = cli("fit", ROOT / "examples/simulated_log.csv", flag, 4)
    assert (ran.status, f"not a review log, so {flag} does not apply" in ran.err) == (2, True)


def test_a_plot_that_cannot_be_saved_is_refused_before_the_model_is(cli, revlog, tmp_path):
    (tmp_path / "model-calibration.png").mkdir()
    assert cli("fit", revlog, "--out", tmp_path / "model.json").status == 2
    assert not (tmp_path / "model.json").exists()

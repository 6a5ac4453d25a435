import numpy as np
import pandas as pd
import pytest

import jaxteach
from tests.helpers import ROOT

LOG = ROOT / "examples/simulated_log.csv"


def test_compare_leads_with_the_advice_and_ends_with_a_verdict(cli, tmp_path):
    lines = cli("compare", LOG, "--types", 3, "--repeats", 5, "--out", tmp_path).out.splitlines()
    for kind, style in enumerate(("diagram", "exercise", "story")):  # as they were simulated
        assert lines[1 + kind].startswith(f"- For type {kind}: give '{style}' in every state")
    assert lines[-1].startswith("Adaptive teaching would help")
    assert len(list(tmp_path.glob("*.png"))) == 3
    assert len(pd.read_csv(tmp_path / "advice.csv")) == 4 * 8
    assert lines[-1] in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not any(b"sim-1" in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.optimised
def test_an_answer_log_gets_rules_and_no_figure_of_a_saving(cli, tmp_path):
    random, log = np.random.default_rng(0), tmp_path / "learners.csv"
    learnt = np.arange(1, 11) >= random.geometric(0.3, (60, 1))
    right = random.random(learnt.shape) < np.where(learnt, 0.9, 0.2)
    rows = {"learner": [f"=p{row // 10}" for row in range(600)], "skill": "\x1b[2Jsums"}
    pd.DataFrame(rows | {"correct": right.ravel()}).to_csv(log, index=False)
    given = "compare", log, "--types", 1

    text = cli(*given).out
    assert text.startswith("When to stop\n- For '\\x1b[2Jsums': stop ")
    assert "No verdict: an answer log cannot show a gain" in text
    assert [word for word in ("0.0%", "would save", "=p1") if word in text] == []

    usual = cli(*given, "--json").json
    found = cli(*given, "--json", "--learners", "--penalty", 20, "--out", tmp_path / "out").json
    assert (found["gain"], found["ceiling"], found["savings"][0]["saving"]) == (False, 0, 0)
    assert ("learners" in usual, len(found["learners"])) == (False, 60)
    assert f"Right {right.mean():.0%} of the time" in found["types"][0]["description"]
    for penalty, result in ((200, usual), (20, found)):
        (best,) = jaxteach.trace_knowledge(log, penalty=penalty).stop_at
        assert result["stopping"][0]["stop_at"] == pytest.approx(best)
    assert pd.read_csv(tmp_path / "out/learners.csv").learner[0] == "'=p0"
    assert "would overwrite" in cli(*given, "--learners", "--out", tmp_path).err

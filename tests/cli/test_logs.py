import io
import json
import os
import subprocess
import sys

import pytest

from tests.helpers import ROOT

LOG = ROOT / "examples/simulated_log.csv"


def test_a_fitted_model_goes_to_solve_run_and_teach_as_it_is(cli, tmp_path, monkeypatch):
    model = tmp_path / "model.json"
    fitted = cli("fit", LOG, "--out", model, "--types", 3, "--json").json
    assert fitted["rows"] == {"read": 4268, "used": 4268, "dropped": {}}
    assert fitted["theta0"] == pytest.approx([0.5, 0.3, 0.2], abs=0.02)
    assert fitted["heldout_loglik_per_row"]["model"] > fitted["heldout_loglik_per_row"]["pooled"]
    assert cli("solve", model, "--theta", "1,0,0", "--json").json["values"][0] == pytest.approx(
        10, 0.1
    )
    assert cli("solve", model, "--json").json["converged"]

    text = 'problem.file = "model.json"\nteacher.kind = "information-directed"'
    (tmp_path / "experiment.toml").write_text(text)
    (row,) = cli("run", tmp_path / "experiment.toml", "--json").json["results"]
    assert (row["episodes"], row["mean_cost"] < 15) == (150, True)

    lines = []
    for typed in ("level 1\n", ""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        lines += map(
            json.loads, cli("teach", model, "--lesson", tmp_path / "l.json").out.splitlines()
        )
    assert lines[0]["theta"] == pytest.approx(fitted["theta0"], abs=1e-6)
    assert lines[1] == lines[2] != lines[0]


def test_skills_are_literal_in_and_out(cli, tmp_path):
    skills = "=1+1", "007", "NA", "a, b"
    rows = (f'{who},"{skill}",{who % 2}' for who in range(6) for skill in skills)
    (tmp_path / "log.csv").write_text("\n".join(["who,skill,correct", *rows]))
    options = "--columns", "learner=who", "--skills", '007,"a, b",NA', "--knowledge-tracing"
    result = cli("fit", tmp_path / "log.csv", "--out", tmp_path / "m.json", *options, "--json").json
    assert set(result["knowledge_tracing"]) == set(skills)
    assert json.loads((tmp_path / "m.json").read_bytes())["actions"] == ["007", "a, b", "NA"]
    rules = cli("fit", tmp_path / "log.csv", *options[:4], "--penalty", 0, "--json").json
    assert {one["cost"] for one in rules["knowledge_tracing"].values()} == {0}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--columns", "learner"], "--columns must be like"),
        (["--columns", "learner=pupil"], "simulated_log.csv: no column 'pupil'"),
        (["--goal", "level\n9"], "unknown goal 'level 9'"),
        (["--problem", ROOT / "examples/fractions.json"], "row 2: unknown state 'level 0'"),
    ],
)
def test_bad_input_writes_nothing(cli, tmp_path, arguments, message):
    ran = cli("fit", LOG, "--out", tmp_path / "model.json", *arguments)
    assert (ran.status, ran.out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in ran.err


def test_the_log_is_never_overwritten(cli, tmp_path):
    (log := tmp_path / "log.csv").write_bytes(LOG.read_bytes())
    assert cli("fit", log, "--out", log).status == 2
    assert log.read_bytes() == LOG.read_bytes()


def test_a_terminal_without_greek_letters():
    line, plain = [sys.executable, "-m", "jaxteach", "list"], {"PYTHONIOENCODING": "ascii"}
    assert b"reveals about ?" in subprocess.check_output(line, env=os.environ | plain)

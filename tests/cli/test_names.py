import io
import json

import pytest

from jaxteach.host.checks.words import visible
from tests.helpers import ROOT

NAME = "a\x1b[2J\r\x07\n\x9b\u202e\u2066z"
SHOWN = r"a\x1b[2J\r\x07\n\x9b\u202e\u2066z"


def shows_the_name(text):
    return SHOWN in text and text.replace("\n", "").isprintable()


@pytest.fixture
def problem(tmp_path):
    text = (ROOT / "examples/fractions.json").read_text()
    text = text.replace('"halves"', json.dumps(NAME)).replace('"diagram"', json.dumps(f"do {NAME}"))
    (tmp_path / "p.json").write_text(text)
    return tmp_path / "p.json"


@pytest.mark.parametrize(
    "name", ["日本語", "עברית", "می\u200cخواهم", "👩\u200d🏫", "e\u0301\u3000\xa0", r"C:\x [b]"]
)
def test_ordinary_names_are_as_they_are(name):
    assert visible(name) == name


def test_tables(cli, problem):
    out = cli("solve", problem, "--theta", "1,0").out
    assert shows_the_name(out)
    assert out.count("\n") == 8  # a header, a rule, four states, a gap and the verdict


def test_errors_and_paths(cli, tmp_path):
    ran = cli("solve", tmp_path / NAME)
    assert (shows_the_name(ran.err), ran.err.count("\n")) == (True, 1)


def test_a_lesson_shows_names_and_takes_them_as_shown(cli, problem, tmp_path, monkeypatch):
    path = tmp_path / f"{NAME}.json"
    with monkeypatch.context() as terminal:
        terminal.setattr("sys.stdin", io.StringIO(f"{SHOWN}\n"))
        for stream in ("stdin", "stdout"):
            terminal.setattr(f"sys.{stream}.isatty", lambda: True)
        out = cli("teach", problem, "--lesson", path).out
    assert (shows_the_name(out), f"state {SHOWN};" in out, f"Give: do {SHOWN}" in out) == (
        True,
    ) * 3
    monkeypatch.setattr("sys.stdin", io.StringIO())
    again = cli("teach", problem, "--lesson", path, "--seed", 1)
    assert (again.json["state"], shows_the_name(again.err)) == (NAME, True)


def test_a_logs_skills_and_columns(cli, tmp_path):
    name = NAME.replace("\r", "").replace("\n", "")
    rows = (f"{who},{skill},{who % 2},{who}" for who in range(6) for skill in (name, "b", "c", "d"))
    (tmp_path / "log.csv").write_text("\n".join([f"learner,skill,correct,t{name}", *rows]))
    options = "--columns", f"order=t{name}", "--knowledge-tracing", "--out", tmp_path / name
    ran = cli("fit", tmp_path / "log.csv", *options)
    assert (ran.out + ran.err).replace("\n", "").isprintable()
    assert ran.out.count(visible(name)) == 3

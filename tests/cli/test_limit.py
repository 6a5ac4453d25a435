import json

import pytest

# Each learner reaches the goal under its own instruction. Under the other it stays, or is lost.
STAYS = [[[0, 0, 1], [1, 0, 0]], [[0, 1, 0]] * 2, [[0, 0, 1]] * 2]
IS_LOST = [[[0, 0, 1], [0, 1, 0]], *STAYS[1:]]


@pytest.fixture
def experiment(tmp_path):
    def experiment(rows, more=""):
        problem = {"components": [rows, [pairs[::-1] for pairs in rows]], "goal": [2]}
        (tmp_path / "guess.json").write_text(json.dumps(problem))
        tables = '[problem]\nfile = "guess.json"\n[learner]\ntheta = [[1, 0], [0, 1]]\n'
        (tmp_path / "guess.toml").write_text(f"{tables}[run]\nstarts = [0]\n{more}")
        return tmp_path / "guess.toml"

    return experiment


def test_json_and_table(cli, experiment):
    ran = cli("limit", experiment(STAYS), "--json")
    assert (ran.json, ran.err) == (pytest.approx({"optimal_cost": 1, "lower_bound": 1.5}), "")
    assert cli("limit", experiment(STAYS)).out.split()[-2:] == ["least", "1.5"]
    assert "still tightening" in cli("limit", experiment(STAYS), "--seconds", 0).out


def test_an_infinite_bound(cli, experiment):
    answer = cli("limit", experiment(IS_LOST), "--json").json
    assert answer == {"optimal_cost": 1, "lower_bound": None}
    assert "No teacher can be sure" in cli("limit", experiment(IS_LOST)).out


def test_repeats_get_a_warning(cli, experiment):
    ran = cli("limit", experiment(STAYS, "repeats = 3"), "--json")
    assert ran.json["lower_bound"] == pytest.approx(1.5)
    assert ran.err.startswith("warning: the bound is for a first episode. With repeats = 3")


@pytest.mark.parametrize(
    ("more", "flags", "message"),
    [
        ("seeds = 0", (), "guess.toml: [run]: seeds must be at least 1"),
        ("[", (), "guess.toml: not valid TOML"),
        ("", ("--seconds", -1), "--seconds must be at least 0"),
        ("", ("--seconds", "nan"), "--seconds must be a finite number"),
    ],
)
def test_bad_input_exits_with_one_message(cli, experiment, more, flags, message):
    ran = cli("limit", experiment(STAYS, more), "--json", *flags)
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err

import json

import pytest

from tests.helpers import ROOT


def test_a_file_gives_every_method_and_plots(cli, tmp_path):
    result = cli("apprentice", ROOT / "examples/ford.json", "--out", tmp_path, "--json").json
    assert [row["method"] for row in result["results"]] == ["apprentice", "r-max", "e3"]
    ours = result["results"][0]
    assert ours["utility"] == pytest.approx(result["demonstrator_utility"], rel=1e-5)
    assert (ours["within_alpha"], ours["crashes"]) == (1, 0)
    assert ours["trials"] >= 10
    assert {path.name for path in tmp_path.iterdir()} == {"apprentice.csv", "apprentice.png"}


def test_the_table_and_the_warning_at_the_cap(cli):
    ran = cli("apprentice", "cliff", "--methods", "apprentice", "--target", 30)
    assert (ran.status, "0/100" in ran.out, "reached the cap" in ran.err) == (0, True, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["clif"], "did you mean 'cliff'"),
        (["absent.json"], "absent.json: cannot read it"),
        (["cliff", "--seeds", 0], "seeds must be at least 1"),
        (["cliff", "--seeds", 2 * 10**9], "would need about"),
        (["plant", "--methods", "e3"], "continuous system"),
        (["cliff", "--unvisited", "loop"], "self-loop"),
    ],
)
def test_bad_input(cli, arguments, message):
    ran = cli("apprentice", *arguments)
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"reward": None}, "reward is missing"),
        ({"format": 2}, "upgrade"),
        ({"rewards": 1}, "'reward'"),
    ],
)
def test_bad_files(cli, tmp_path, changes, message):
    content = json.loads((ROOT / "examples/ford.json").read_text()) | changes
    (tmp_path / "system.json").write_text(json.dumps(content))
    ran = cli("apprentice", tmp_path / "system.json")
    assert (ran.status, "system.json" in ran.err, message in ran.err) == (2, True, True)

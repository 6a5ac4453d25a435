import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import jaxteach
from tests.helpers import ROOT

PROBLEM, EXPERIMENT = ROOT / "examples/fractions.json", ROOT / "examples/fractions.toml"


def test_solve(cli, tmp_path):
    rows = [[[0, 0.5, 0.5], [0, 0, 1]], [[0, 1, 0]] * 2, [[0, 0, 1]] * 2]
    content = {"transitions": rows, "cost": [[1, 5], [1, 1], [0, 0]], "goal": [2]}
    (tmp_path / "trap.json").write_text(json.dumps(content))
    answer = cli("solve", tmp_path / "trap.json", "--json").json
    assert (answer["values"], answer["policy"][0], answer["converged"]) == ([5, None, 0], 1, True)
    assert "not teachable" in cli("solve", tmp_path / "trap.json").out
    assert "diagram" in cli("solve", PROBLEM, "--theta", "0.8,0.2").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("solve", PROBLEM), "fractions.json: --theta: theta is needed"),
        (("solve", PROBLEM, "--theta", "a,b"), "--theta must be numbers"),
        (("solve", ROOT), "cannot read"),
        (("run", PROBLEM), "not valid TOML"),
        (("run", EXPERIMENT, "--out", PROBLEM), "cannot make the folder"),
        (("run", EXPERIMENT, "--devices", 0), "devices must be at least 1"),
        (("plot", PROBLEM), "not a whole results file"),
    ],
)
def test_bad_input_exits_with_one_message(cli, arguments, message):
    ran = cli(*arguments, "--json")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err


def test_run_resume_and_plot(cli, tmp_path):
    first = cli("run", EXPERIMENT, "--out", tmp_path, "--json").json
    assert [(row["teacher"], row["settings"]) for row in first["results"]] == [
        ("optimal", {}),
        ("optimistic", {"lam": 2}),
        ("optimistic", {"lam": 10}),
        ("prior", {}),
        ("random", {}),
    ]
    assert first["results"][0].keys() >= {
        "episodes",
        "reached",
        "mean_cost",
        "stderr",
        "adjusted_cost",
        "adjusted_stderr",
    }
    assert (first["episodes_resumed"], first["seconds"].keys()) == (0, {"compile", "run"})
    assert pd.read_csv(tmp_path / "summary.csv").mean_cost.tolist() == pytest.approx(
        [row["mean_cost"] for row in first["results"]]
    )
    saved = jaxteach.load_results(tmp_path)
    assert saved.experiment_file == EXPERIMENT.read_text(encoding="utf-8")
    assert "jaxlib" in json.loads(saved.versions)

    second = cli("run", EXPERIMENT, "--out", tmp_path, "--json").json
    assert second["results"] == first["results"]
    assert second["episodes_resumed"] == sum(row["episodes"] for row in first["results"])

    plots = sorted(tmp_path.glob("*.png"))
    assert [path.stem for path in plots] == [
        "cost_by_lam",
        "cost_by_learner",
        "costs",
        "distribution",
    ]
    for path in plots:
        path.unlink()
    assert cli("plot", tmp_path).status == 0
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in plots)


def test_truncated_episodes_are_marked_everywhere(cli, tmp_path):
    (tmp_path / "short.toml").write_text(
        f'[problem]\nfile = "{PROBLEM.as_posix()}"\n[learner]\ntheta = [0.8, 0.2]\n'
        "[run]\nmax_steps = 2\n"
        '[[teacher]]\nkind = "random"\nname = "_$1+$"'
    )
    ran = cli("run", tmp_path / "short.toml", "--out", tmp_path)
    assert "≥" in ran.out
    assert "truncated" in ran.err
    assert pd.read_csv(tmp_path / "summary.csv").lower_bound.all()
    results = jaxteach.load_results(tmp_path)
    assert "truncated" in jaxteach.plots.mean_costs(results).texts[0].get_text()
    for ax in (jaxteach.plots.cost_distribution(results), jaxteach.plots.cost_by(results, "start")):
        assert "truncated" in ax.get_legend().texts[0].get_text()


@pytest.mark.optimised
def test_demo_runs_anywhere(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = cli("demo", "--json").json
    optimal, black_box, random = printed["results"]
    likelihood, published, directed = (row["cumulative_regret"] for row in printed["regret"])
    assert directed < likelihood < published / 500
    least, adaptive, chance = (row["mean_cost"] for row in printed["adaptive"])
    assert least < printed["lower_bound"] < 1.05 * adaptive < chance
    assert optimal["episodes"] == black_box["reached"] == 4950
    assert optimal["adjusted_cost"] < black_box["adjusted_cost"] < 0.5 * random["adjusted_cost"]
    assert (tmp_path / "out/demo.png").exists()


def test_commands_keep_their_programs_in_the_users_cache(tmp_path):
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    del environment["JAX_COMPILATION_CACHE_DIR"]
    options = PROBLEM, "--teacher", "random", "--lesson", tmp_path / "lesson.json"
    command = [sys.executable, "-m", "jaxteach", "teach", *options]
    subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, check=True)
    assert any((tmp_path / "jaxteach").iterdir())


def test_list(cli):
    listed = cli("list", "--json").json
    assert listed["learners"]["regression"]["options"]["states"] == 100
    assert listed["teachers"]["optimistic"]["options"]["planner"] == "fast"
    assert "radius_scale=1.0" in cli("list").out


def test_bench(cli, tmp_path):
    path, options = tmp_path / "b.json", ("--runs", 1, "--seconds", 0, "--json")
    report = cli("bench", "sparse-solve", "paper", "backups", "--out", path, *options).json
    assert report == json.loads(path.read_text())
    assert list(report["workloads"]) == ["sparse-solve", "paper", "backups"]
    assert (
        report["workloads"]["paper"]["agrees"]
        is report["workloads"]["sparse-solve"]["agrees"]
        is True
    )
    assert report["workloads"]["paper"]["peak_bytes"] > 10**8
    assert path.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    same = cli("bench", "--compare", path, path, "--json").json
    assert [row["times_faster"] for row in same["workloads"].values()] == [1, 1, 1]
    assert "did you mean 'paper'" in cli("bench", "papr").err


def test_a_small_sample_is_warned_of_once(cli, tmp_path):
    (tmp_path / "few.toml").write_text(
        f'[problem]\nfile = "{PROBLEM.as_posix()}"\n[learner]\ntheta = [0.8, 0.2]\n'
        '[run]\nseeds = 3\n[[teacher]]\nkind = "random"\n[[teacher]]\nkind = "optimal"'
    )
    ran = cli("run", tmp_path / "few.toml", "--out", tmp_path / "out")
    assert (ran.status, ran.err.count("too small to trust")) == (0, 1)

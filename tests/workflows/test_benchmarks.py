import json
from dataclasses import replace

import pytest

from jaxteach.workflows.benchmarks import workloads


def on_a_device(monkeypatch, seconds_of, cost=None):
    """Stand in for the timer, so that growth can be checked without timing anything."""
    paper = workloads.WORKLOADS["paper"]

    def timed(scenario, teacher, seeds, runs):
        figures = {"episodes": seeds, "seconds": seconds_of(seeds), "compile_seconds": seeds}
        figures |= {"adjusted_cost": cost or paper.reference[0], "adjusted_stderr": 0.01}
        return figures | {
            "episodes_a_second": seeds / seconds_of(seeds),
            "truncated": 0,
            "not_converged": 0,
        }

    monkeypatch.setattr(workloads, "time_sweep", timed)
    return replace(paper, seeds=1)


def test_a_sweep_grows_until_the_device_is_full_or_a_run_is_too_long(monkeypatch):
    sweep = on_a_device(monkeypatch, lambda seeds: max(seeds, 64) / 1000)
    full, short = sweep(workloads.Effort(seconds=99)), sweep(workloads.Effort(seconds=1))
    assert [size["episodes"] for size in full["sizes"]] == [1, 4, 16, 64, 256, 1024]
    assert (full["stopped_by"], full["episodes_a_second"], full["agrees"]) == ("device", 1000, True)
    assert (short["stopped_by"], short["sizes"][-1]["episodes"]) == ("seconds", 256)


def test_a_wrong_cost_is_caught(monkeypatch):
    assert not on_a_device(monkeypatch, float, cost=29.5)(workloads.Effort())["agrees"]


def report(path, **rows):
    path.write_text(json.dumps({"device": "[bold]1 × GPU", "workloads": rows}))
    return path


def test_two_reports_are_compared_by_rate(cli, tmp_path):
    old = {"paper": {"seconds": 1, "episodes_a_second": 100}, "solve": {"seconds": 2}}
    new = {"paper": {"seconds": 4, "episodes_a_second": 300}, "solve": {"seconds": 4}}
    paths = report(tmp_path / "a", **old), report(tmp_path / "b", **new, more={"gflops": 9})
    found = cli("bench", "--compare", *paths, "--json").json
    assert [row["times_faster"] for row in found["workloads"].values()] == [3, 0.5]
    assert found["unmatched"] == ["more"]
    assert "[bold]1 × GPU" in cli("bench", "--compare", *paths).out


@pytest.mark.parametrize(
    ("rows", "message"),
    [({"paper": {"seconds": 0}}, "workload 'paper'"), ({"other": {"seconds": 1}}, "in common")],
)
def test_reports_that_cannot_be_compared_are_refused(rows, message, cli, tmp_path):
    good = report(tmp_path / "a", paper={"seconds": 1})
    ran = cli("bench", "--compare", good, report(tmp_path / "b", **rows))
    assert (ran.status, message in ran.err) == (2, True)

"""The scripts in experiments/ and bench/ run to their ends, on tiny sizes: `make smoke`."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.smoke


@pytest.mark.parametrize(
    "script", sorted(ROOT.glob("experiments/[a-z]*.py")), ids=lambda script: script.stem
)
def test_an_experiment_writes_its_table_and_its_plot(script, tmp_path):
    subprocess.run([sys.executable, script, "--quick"], cwd=tmp_path, check=True)
    saved = tmp_path / "out/quick" / script.stem
    figures = pd.read_csv(saved.with_suffix(".csv")).select_dtypes("number")
    assert figures.size
    assert np.isfinite(figures).any().all()
    assert saved.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.optimised
@pytest.mark.parametrize(
    ("section", "rows"),
    [
        ("paper", 17),
        ("solving", 2),
        ("apprenticeship", 1),
        ("against", 2),
        ("commands", 5),
        ("functions", 5),
        ("logs", 4),
    ],
)
def test_a_benchmark_agrees_with_its_baselines(section, rows, tmp_path):
    options = section, "--quick", "--out", tmp_path / "bench.json"
    subprocess.run([sys.executable, "-m", "bench.run", *options], cwd=ROOT, check=True)
    report = json.loads((tmp_path / "bench.json").read_bytes())
    assert len(report.keys() - {"cores", "versions"}) == rows


@pytest.mark.optimised
@pytest.mark.parametrize("name", ["pomdp", "reviews", "schedules"])
def test_a_benchmark_of_its_own_runs(name):
    command = sys.executable, "-m", f"bench.{name}", "--quick"
    assert subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout

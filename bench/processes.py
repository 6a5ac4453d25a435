"""Work timed in a new process, with an empty cache, on this tree or on another commit's."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from jaxteach.workflows.benchmarks.timing import MAX_STEPS

ROOT = Path(__file__).parents[1]

# A child's `ru_maxrss` starts from its parent's, so the child reads its own peak. Linux only.
_REPORTS_MEMORY = """
import sys
from jaxteach.cli.main import main
try:
    main()
finally:
    print(open("/proc/self/status").read(), file=sys.stderr)
"""


def checkout(commit, folder):
    """Unpack a commit's package into `folder`, and return that."""
    archive = subprocess.check_output(["git", "archive", commit, "jaxteach"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def _python(*arguments, folder, tree):
    environment = os.environ | {
        "XDG_CACHE_HOME": tempfile.mkdtemp(dir=folder),
        "PYTHONPATH": str(tree),
    }
    ran = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    if ran.returncode:
        sys.exit(ran.stderr)
    return ran


def command(*arguments, folder, tree=ROOT):
    """Run the command line, and return its wall time and memory."""
    began = time.perf_counter()
    ran = _python("-c", _REPORTS_MEMORY, *arguments, "--json", folder=folder, tree=tree)
    seconds = json.loads(ran.stdout).get("seconds", {})
    megabytes = int(ran.stderr.split("VmHWM:")[1].split()[0]) / 1000
    figures = {"seconds": time.perf_counter() - began, "megabytes": megabytes}
    return figures | ({"run_seconds": seconds["run"]} if seconds else {})


def sweep(workload, seeds, runs, *, folder, tree=ROOT):
    """Time one of the sweeps of `jaxteach bench`."""
    scenario = workload.scenario()
    teacher, path = workload.teacher(scenario), Path(folder, "problem.npz")
    problem, features = scenario.problem, scenario.problem.features
    arrays = {name: getattr(problem, name) for name in ("cost", "allowed", "discount")}
    arrays |= {
        name: getattr(features, name)
        for name in ("components", "successors")
        if hasattr(features, name)
    }
    np.savez(path, goal=np.flatnonzero(problem.goal), **arrays)
    prior = {name: getattr(scenario, name) for name in ("starts", "theta0", "delta0", "pure_types")}
    options = {
        name: getattr(teacher, name)
        for name in ("value_bound", "radius_scale")
        if hasattr(teacher, name)
    }
    job = {
        "problem": str(path),
        "scenario": {"learner": scenario.learner.theta} | prior,
        "teacher": type(teacher).__name__,
        "options": options,
        "run": {"seeds": seeds, "max_steps": MAX_STEPS},
        "runs": runs,
    }
    text = json.dumps(job, default=np.ndarray.tolist)
    return json.loads(_python(ROOT / "bench/one_sweep.py", text, folder=folder, tree=tree).stdout)

"""Time the library beside its baselines, in one run: `python -m bench.run [SECTION ...]`.

Run it on an otherwise idle machine. It fails if two implementations disagree on cost.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import jaxteach
from bench import baselines, simulated_logs
from jaxteach.workflows.benchmarks import problems
from jaxteach.workflows.benchmarks.timing import (
    TOLERANCE,
    time_apprentice,
    time_solving,
    time_sweep,
)
from jaxteach.workflows.benchmarks.workloads import WORKLOADS
from jaxteach.workflows.sweeps.fingerprints import versions

QUICK = "--quick" in sys.argv
SEEDS, RUNS = (2, 1) if QUICK else (50, 5)


def beside(ours, theirs):
    """Compare two runs of Algorithm 1, episode for episode."""
    # Planning further than Algorithm 2 does lowers the cost by up to 0.04.
    allowed = 0.05 + 4 * np.hypot(ours["adjusted_stderr"], theirs["adjusted_stderr"])
    if abs(ours["adjusted_cost"] - theirs["adjusted_cost"]) > allowed:
        sys.exit(f"the implementations disagree: {ours} against {theirs}")
    ratio = theirs["seconds"] / theirs["episodes"] * ours["episodes"] / ours["seconds"]
    return {"times_faster": ratio, "ours": ours, "theirs": theirs}


def paper(options):
    """The paper's experiment, with each saving on and off."""
    scenario = jaxteach.builtin("regression")
    features = scenario.problem.features.replace(constant=())
    plain = scenario.replace(
        problem=scenario.problem.replace(features=features), learner=scenario.learner.theta
    )
    for scale in (1.0, 0.01):
        printed = baselines.numpy_as_printed(
            scenario,
            problems.algorithm_1(scenario, radius_scale=scale),
            1 if QUICK else options.numpy_seeds,
        )
        for savings, instance, settings in (
            ("both savings", scenario, {}),
            ("constant component alone", scenario, {"share_plans": False}),
            ("shared plans alone", plain, {}),
            ("no saving", plain, {"share_plans": False}),
        ):
            teacher = problems.algorithm_1(instance, radius_scale=scale, **settings)
            ours = time_sweep(instance, teacher, SEEDS, RUNS)
            yield f"radius × {scale:g}, {savings}, NumPy", beside(ours, printed)
            yield (
                f"radius × {scale:g}, {savings}, Numba",
                beside(ours, baselines.numba_accelerated(instance, teacher, SEEDS, RUNS)),
            )


def solving(_):
    """Exact planning beside QuantEcon."""
    for name, problem, peer in (
        (
            "1,000 dense problems",
            problems.dense_batch(4 if QUICK else 1000),
            baselines.quantecon_dense,
        ),
        ("one sparse problem", problems.sparse_problem(), baselines.quantecon_sparse),
    ):
        (ours, values), (theirs, expected) = time_solving(problem, RUNS), peer(problem, RUNS)
        exact = expected if problem.cost.ndim == 3 else jaxteach.solve(problem).values
        errors = {
            "our_error": np.abs(values - exact).max(),
            "their_error": np.abs(expected - exact).max(),
        }
        if max(errors.values()) > TOLERANCE:
            sys.exit(f"{name}: an error is over the tolerance: {errors}")
        yield (
            name,
            {"times_faster": theirs["seconds"] / ours["seconds"], "ours": ours, "theirs": theirs}
            | errors,
        )


def apprenticeship(_):
    """1,000 seeds of `cliff`, beside a NumPy loop over seeds whose trials are vectorised."""
    system = jaxteach.builtin_system("cliff")
    ours, theirs = time_apprentice(system, 1000, RUNS), baselines.numpy_apprentice(system, 1000)
    for name in ("utility", "trials", "crashes"):
        if abs(ours[name] - theirs[name]) > 4 * 2**0.5 * ours[f"{name}_stderr"]:
            sys.exit(f"the implementations disagree: {ours} against {theirs}")
    ratio = theirs["seconds"] / ours["seconds"]
    yield "cliff, NumPy", {"times_faster": ratio, "ours": ours, "theirs": theirs}


def alone(_):
    """The workloads that have no peer."""
    for name, workload in WORKLOADS.items():
        if not name.startswith(("paper", "cliff")) and "solve" not in name:
            yield name, workload(min(RUNS, 3), 1)


def command(*arguments, folder):
    """Run the command line with an empty cache, and return its wall time, memory and output."""
    began = time.perf_counter()
    environment = os.environ | {"XDG_CACHE_HOME": tempfile.mkdtemp(dir=folder)}
    line = [sys.executable, "-c", _REPORTS_MEMORY, *arguments, "--json"]
    ran = subprocess.run(
        line, cwd=folder, env=environment, capture_output=True, text=True, check=True
    )
    seconds = json.loads(ran.stdout).get("seconds", {})
    megabytes = int(ran.stderr.split("VmHWM:")[1].split()[0]) / 1000
    return {
        "seconds": time.perf_counter() - began,
        "megabytes": megabytes,
    } | ({"run_seconds": seconds["run"]} if seconds else {})


# A child's `ru_maxrss` starts from its parent's, so the child reads its own peak. Linux only.
_REPORTS_MEMORY = """
import sys
from jaxteach.cli.main import main
try:
    main()
finally:
    print(open("/proc/self/status").read(), file=sys.stderr)
"""


def commands(_):
    """Whole commands, from start to exit, compilation and files included."""
    with tempfile.TemporaryDirectory() as folder:
        yield "jaxteach demo", command("demo", folder=folder)
        yield "jaxteach apprentice plant", command("apprentice", "plant", folder=folder)
        runs = []
        for seeds in (1, 2) if QUICK else (1010, 10_102):
            text = f'problem.builtin = "regression"\nrun.seeds = {seeds}\n'
            text += 'teacher.kind = "optimistic"'
            Path(folder, "sweep.toml").write_text(text)
            runs.append(command("run", "sweep.toml", "--out", str(seeds), folder=folder))
            yield f"jaxteach run, {99 * seeds:,} episodes", runs[-1]
        yield "a million over 100,000", {name: runs[1][name] / runs[0][name] for name in runs[0]}


def logs(_):
    """`jaxteach fit` from start to exit, choosing K itself, on simulated logs."""
    with tempfile.TemporaryDirectory() as folder:
        for name, build, *options in (
            ("answers in 10 skills", partial(simulated_logs.answers, skills=10)),
            ("answers in 1,000 skills", partial(simulated_logs.answers, skills=1000)),
            ("transitions", simulated_logs.transitions),
            ("known features", simulated_logs.transitions, "--problem", "styles.npz"),
        ):
            simulated_logs.save_styles(Path(folder, "styles.npz"))
            runs = []
            for rows in (2000, 4000) if QUICK else (10**5, 10**6):
                build(rows).to_csv(Path(folder, "log.csv"), index=False)
                runs.append(
                    command("fit", "log.csv", "--out", "model.json", *options, folder=folder)
                )
            ratio = runs[1]["seconds"] / runs[0]["seconds"]
            yield f"a million rows, {name}", runs[1] | {"times_100,000": ratio}


SECTIONS = {
    section.__name__: section for section in (paper, solving, apprenticeship, alone, commands, logs)
}


def brief(figures):
    """Write the figures that matter on one line."""
    seconds = {side: figures[side]["seconds"] for side in ("ours", "theirs") if side in figures}
    return ", ".join(f"{name} {value:.4g}" for name, value in (figures | seconds).items())


def main():
    """Run the sections asked for, and save every figure."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}")
    parser.add_argument(
        "--numpy-seeds", type=int, default=5, help="of the 50; its time is compared per episode"
    )
    parser.add_argument(
        "--quick", action="store_true", help="only show that it runs, on tiny sizes"
    )
    parser.add_argument("--out", type=Path, default=Path("out", "quick" * QUICK, "bench.json"))
    options = parser.parse_args()
    report = {"cores": jaxteach.use_all_cores(), "versions": versions()}
    options.out.parent.mkdir(parents=True, exist_ok=True)
    for section in options.sections or SECTIONS:
        for name, figures in SECTIONS[section](options):
            print(f"{name}: {brief(figures)}", flush=True)
            report[name] = figures
            options.out.write_text(json.dumps(report, indent=2, ensure_ascii=False))


if __name__ == "__main__":
    main()

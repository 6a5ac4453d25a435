"""Fits to simulated review logs, beside `fsrs-rs-python`: `python -m bench.reviews`.

Both fit the same rows on the same cores, and are scored on the same later ones. Run it on an
otherwise idle machine. It fails if one of our fits does not converge.
"""

import argparse
import json
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import fsrs_rs_python as rust
import numpy as np

import jaxteach
from bench import processes
from bench.schedules import varied
from examples.simulate_reviews import exported, simulate
from jaxteach.workflows.logs.likelihoods.reviews import FIRST, Reviews
from jaxteach.workflows.logs.memory.batch import fit_weights
from jaxteach.workflows.logs.memory.heldout import tested
from jaxteach.workflows.logs.memory.lanes import gaps_of
from jaxteach.workflows.logs.reading.reviews import read_reviews

# A learner with this many cards has a little over 1,000 rows.
CARDS, TEST_FROM = 90, 270


def ours(rows, learner):
    """Return the weights and the seconds. Compiling is what the first of two fits takes more."""
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        weights, converged = fit_weights(rows, learner, learner.max() + 1)
        seconds.append(time.perf_counter() - began)
    if not converged.all():
        sys.exit(f"{np.count_nonzero(~converged)} fits did not converge")
    return weights, {"compile": max(seconds[0] - seconds[1], 0), "prepare": 0, "fit": seconds[1]}


def rust_items(gaps, grades):
    """Return the history up to each scored row, and its card, without which the fit is slower."""
    items, cards, card = [], [], 0
    for gap, grade in zip(gaps.tolist(), grades.tolist(), strict=True):
        if gap == FIRST:
            history, card = [], card + 1
        history.append(rust.FSRSReview(grade, max(gap, 0)))
        if gap > 0:
            items.append(rust.FSRSItem(history))
            cards.append(card)
    return items, cards


def rust_fits(learners):
    """Fit some learners in turn. Returns their weights, and the seconds to prepare and to fit."""
    weights, seconds = [], np.zeros(2)
    for rows in learners:
        began = time.perf_counter()
        items = rust_items(*rows)
        prepared = time.perf_counter()
        weights.append(rust.FSRS([]).compute_parameters(*items))
        seconds += prepared - began, time.perf_counter() - prepared
    return weights, seconds


def theirs(rows, learner, cores):
    """As `ours`, with a process on each core. Their work counts as if it were shared evenly."""
    cuts = np.flatnonzero(np.diff(learner)) + 1
    learners = list(zip(*(np.split(column, cuts) for column in rows), strict=True))
    shares = np.array_split(np.arange(len(learners)), min(cores, len(learners)))
    with ProcessPoolExecutor(len(shares), get_context("spawn")) as pool:
        done = pool.map(rust_fits, [[learners[one] for one in share] for share in shares])
        weights, seconds = zip(*done, strict=True)
    prepare, fit = np.mean(seconds, axis=0)
    return np.vstack(weights), {"compile": 0, "prepare": prepare, "fit": fit}


def compare(table, true, cores):
    """Return each fitter's seconds and held-out loss, and the loss of the true weights."""
    log = read_reviews(table)
    gap, early = gaps_of(log.card, log.day), log.day < TEST_FROM
    given = Reviews(gap[early], log.grade[early]), log.learner[early]
    found = {"jaxteach": ours(*given), "fsrs-rs": theirs(*given, cores), "true": (true, {})}
    report = {}
    for name, (weights, seconds) in found.items():
        scores = tested(weights, log, ~early & (gap > 0))[0]
        report[name] = seconds | {"loss": -scores["model"]}
    return report | {"default": {"loss": -scores["default"]}}, int(early.sum())


def command(table):
    """Return the rows, seconds and peak memory of `jaxteach fit`, with nothing compiled before."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "log.csv"), index=False)
        figures = processes.command("fit", "log.csv", "--out", "model.json", folder=folder)
    return {"rows": len(table)} | figures


def main():
    """Time the fitters, and then the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", type=int, help="by default 1,000, with a million reviews")
    parser.add_argument("--quick", action="store_true", help="4 learners, and one command")
    parser.add_argument("--out", type=Path, help="a JSON file for the figures")
    options = parser.parse_args()
    count, cores = options.learners or (4 if options.quick else 1000), jaxteach.use_all_cores()
    true = varied(count).memory.weights
    table = simulate(true, CARDS)
    fits, rows = compare(table, true, cores)
    print(f"{count:,} learners, fitted to {rows:,} rows on {cores} cores")
    print(f"{'':10} {'compile':>8} {'prepare':>8} {'fit, s':>8} {'held-out loss':>14}")
    for name, row in fits.items():
        seconds = " ".join(f"{row[key]:8.2f}" for key in row if key != "loss")
        print(f"{name:10} {seconds:26} {row['loss']:14.4f}")

    logs = {"one learner": exported(simulate([jaxteach.Fsrs().weights], CARDS * count))}
    logs |= {} if options.quick else {f"{count:,} learners": table}
    commands = {name: command(log) for name, log in logs.items()}
    for name, row in commands.items():
        line = "{rows:,} rows in {seconds:.1f} s and {megabytes:,.0f} MB".format(**row)
        print(f"jaxteach fit, {name}: {line}")
    if options.out:
        report = {"cores": cores, "learners": count, "rows": rows}
        options.out.write_text(json.dumps(report | {"fits": fits, "commands": commands}, indent=2))


if __name__ == "__main__":
    main()

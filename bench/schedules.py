"""Many learners' schedules, beside `solve` in a loop: `python -m bench.schedules`.

Run it on an otherwise idle machine. It fails if a plan does not converge, or if the two disagree.
"""

import argparse
import json
import time
from operator import itemgetter
from pathlib import Path

import jax
import numpy as np
from threadpoolctl import threadpool_limits

import jaxteach
from jaxteach.core.planning.schedules.grid import Grid
from jaxteach.core.planning.schedules.plan import RETENTIONS, plan_schedule
from jaxteach.host.runtime.batching import map_on_devices
from jaxteach.host.runtime.machine import cores
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.host.scenarios.reviewer import WEIGHT_BOUNDS, make_reviewers
from jaxteach.workflows.logs.memory.model import MemoryModel


def varied(count, spread=0.3, seed=0):
    """Return reviewers whose weights and costs are the defaults times log-normal factors."""
    random, usual = np.random.default_rng(seed), make_reviewers()
    weights = usual.memory.weights * random.lognormal(0, spread, (count, 21))
    costs = usual.cost_by_grade * random.lognormal(0, spread, (count, 4))
    return make_reviewers(np.clip(weights, *WEIGHT_BOUNDS), cost_by_grade=costs)


def grid_problem(reviewer, grid, retentions=RETENTIONS):
    """Return the same grid as a sparse table. Its states are `[D, S]` flattened, then the goal."""
    logs, difficulties = np.log(np.asarray(grid.stabilities)), np.asarray(grid.difficulties)
    shape = len(retentions), len(difficulties), len(logs)
    goal = shape[1] * shape[2]

    def neighbours(values, points):
        place = np.interp(values, points, np.arange(len(points)))
        below = np.minimum(place.astype(int), len(points) - 2)
        return (below, below + 1 - place), (below + 1, place - below)

    def table(slots):
        rows = np.stack([np.broadcast_to(slot, shape).reshape(-1, goal).T for slot in slots], -1)
        return np.vstack([rows, rows[:1]])

    days = reviewer.days(grid.cards, retentions[:, None, None])
    chances, successors, weights = np.asarray(reviewer.chances(grid.cards, days)), [], []
    for grade, chance in zip(reviewer.grades, chances, strict=True):
        card = reviewer.review(grid.cards, days, grade)
        learnt = np.asarray(reviewer.learnt(card))
        for row, down in neighbours(card.difficulty, difficulties):
            for column, across in neighbours(np.log(card.stability), logs):
                successors.append(np.where(learnt, goal, row * len(logs) + column))
                weights.append(chance * down * across)
    cost = table([np.tensordot(reviewer.cost_by_grade, chances, 1)])[..., 0]
    return jaxteach.make_problem(
        transitions=table(weights), successors=table(successors), cost=cost, goal=[goal]
    )


def _plan(retentions, reviewer):
    plan = plan_schedule(reviewer, retentions)
    return plan, plan.value_of_new_card(reviewer)


def _timed(function, *arguments, **options):
    began, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments, **options)
    return result, np.array([time.perf_counter() - began, time.process_time() - cpu])


def compare(count, looped):
    """Plan for `count` learners at once, and for the first `looped` through `solve`."""
    reviewers, watch = varied(count), Stopwatch()
    how = {"devices": jax.local_devices(), "width": 1, "phase": "plans", "watch": watch}
    map_on_devices(_plan, RETENTIONS, reviewers, **how)
    (plans, costs), ours = _timed(map_on_devices, _plan, RETENTIONS, reviewers, **how)
    if not plans.converged.all():
        raise SystemExit(f"{np.sum(~plans.converged)} plans did not converge")
    building, solving, gaps = [], [], []
    for learner in range(looped):
        reviewer, plan = jax.tree.map(itemgetter(learner), (reviewers, plans))
        problem, built = _timed(grid_problem, reviewer, Grid.of(reviewer))
        with threadpool_limits(1, "blas"):  # more threads only slow it
            solution, solved = _timed(jaxteach.solve, problem)
        building.append(built)
        solving.append(solved)
        gaps.append(np.abs(plan.values.ravel() / solution.values[:-1] - 1).max())
    if max(gaps) > 2e-6:
        raise SystemExit(f"the values differ by {max(gaps):.2g} of themselves")
    ours, solving = ours / count, np.mean(solving, axis=0)
    return {
        "learners": count,
        "seconds_a_card": dict(
            zip(("least", "median", "most"), np.quantile(costs, [0, 0.5, 1]), strict=True)
        ),
        "compiling": watch.compile,
        "seconds_each": {
            "ours": ours[0],
            "solve": solving[0],
            "building": np.median(building, axis=0)[0],
        },
        "times_faster": dict(zip(("wall", "cpu"), solving / ours, strict=True)),
        "largest_gap": max(gaps),
    }


def whole_call(count):
    """Time `schedule`, which also ranks 30 fixed retentions and simulates two schedules."""
    model = MemoryModel([*map(str, range(count))], varied(count))
    found, (seconds, _) = _timed(jaxteach.schedule, model)
    costs = found.costs["seconds"].to_numpy().reshape(-1, 2)
    savings = np.nanquantile(1 - costs[:, 0] / costs[:, 1], [0.05, 0.5, 0.95])
    return {"seconds": seconds, "saving_5_50_95": savings.tolist(), "notes": found.notes}


def main():
    """Print the figures as JSON."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="4 learners, and planning alone")
    parser.add_argument("--out", type=Path, help="a JSON file for the figures")
    options = parser.parse_args()
    jaxteach.use_all_cores()
    with jax.enable_x64(True):
        report = {"cores": cores()} | (compare(4, 2) if options.quick else compare(1000, 100))
    if not options.quick:
        report["schedule"] = whole_call(1000)
    print(text := json.dumps(report, indent=2))
    if options.out:
        options.out.write_text(text)


if __name__ == "__main__":
    main()

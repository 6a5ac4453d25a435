"""How often `compare` is right, on logs simulated from `styles`, with 100 learners by default."""

from collections import defaultdict

import numpy as np
import pandas as pd
from _common import report, sized
from scipy.stats import binomtest

import jaxteach
from jaxteach.plots.style import bars, styled

strong = jaxteach.builtin("styles", levels=8)
slight = jaxteach.builtin("styles", levels=8, matched=(0.5, 0.5, 0), other=(0.42, 0.58, 0))
weak = jaxteach.builtin("styles", levels=8, matched=(0.7, 0.3, 0), other=(0.25, 0.75, 0))
# A quick run keeps to one shape of log, and so compiles little.
slight, weak, few = sized((slight, weak, 60), (strong, strong, 100))
types, even = strong.learner.theta, np.full((1, 3), 1 / 3)
# For each thing that is counted, and each case, whether it happened.
found = defaultdict(list)


def compared(scenario, thetas, size, seed, learners=100):
    """Compare a log in which instructions were given at random."""
    results = jaxteach.sweep(
        scenario.replace(learner=thetas),
        jaxteach.RandomTeacher(),
        seeds=learners // len(thetas),
        root_seed=seed,
        max_steps=500,
        trajectories=True,
    )
    log = jaxteach.transition_log(results)
    result = jaxteach.compare(log, types=size, goal=["8"], repeats=sized(20, 2))
    found["a check fails", "all logs"].append(not result.checks.passed.all())
    return result


# The learners, the K that `compare` is told to fit, and how many logs.
CASES = {
    "three types": (types, None, 10),
    "identical": (even, None, 40),
    "identical, K forced to 3": (even, 3, 40),
    "identical with a favourite, K forced to 3": (types[:1], 3, 40),
}
for name, (thetas, size, logs) in CASES.items():
    for seed in range(sized(logs, 1)):
        result = compared(strong, thetas, size, seed)
        found["a gain is claimed", name].append(result.gain)
        if thetas is even:
            clear = result.advice.evidence == "clear"
            found["a choice among equals is clear", name].append(clear.any())

for seed in range(sized(30, 1)):
    for row in compared(slight, types[:1], 1, seed).advice.itertuples():
        band = "under 60%" if row.sure < 0.6 else "60% to 90%" if row.sure < 0.9 else "90% or more"
        found["the choice is right", f"sure {band}"].append(row.instruction == "0")

for seed in range(sized(15, 1)):
    result = compared(weak, types, 3, seed, few)
    found["a gain is claimed", f"weak types, {few} learners"].append(result.gain)
    print(result.outlook)
    if needed := result.learners_needed:
        again = compared(weak, types, 3, 1000 + seed, few + sized(needed, 0))
        found["a gain is claimed", "weak types, with the learners asked for"].append(again.gain)

rows = []
for key, events in sorted(found.items()):
    test = binomtest(int(sum(events)), len(events))
    rows.append((*key, test.n, test.k, test.statistic, *test.proportion_ci()))
table = pd.DataFrame(rows, columns=["event", "case", "tries", "times", "share", "low", "high"])
with report(__file__, table, size=(9, 5)) as (ax,):
    styled(ax, xlabel="share, with 95% interval")
    notes = [f"{row.times} of {row.tries}" for row in table.itertuples()]
    labels = list(table.event + ": " + table.case)
    bars(ax, labels, table.share, table.low, table.high, notes, list(table.event))

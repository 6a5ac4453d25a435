"""Hunziker et al.'s teachers of many items, and what a window adds to the greedy one."""

import numpy as np
import pandas as pd
from _common import report, sized

import jaxteach
from jaxteach.plots.style import legend, look, styled

EASY_AND_HARD = (10, 5, 0), (3, 1.5, 0)
# Items, steps, θ and seeds.
CASES = [
    (15, 40, (6, 2, 0), sized(20_000, 8)),
    (3, 8, (2, 1, 0), 100_000),
    (3, 8, (*EASY_AND_HARD, (1, 0.5, 0)), 100_000),
    (60, 500, EASY_AND_HARD, 256),
    (500, 5000, EASY_AND_HARD, 16),
]


def measure(case, items, steps, theta, seeds):
    """Return each teacher's mean recall, and the time that an episode takes on one device."""
    scenario = jaxteach.builtin("forgetful", items=items, steps=steps, theta=theta)
    teachers = {
        "greedy": jaxteach.GreedyRecallTeacher(),
        "greedy with a window": jaxteach.GreedyRecallTeacher(window=items),
        "lowest recall": jaxteach.LowestRecallTeacher(),
        "in turn": jaxteach.CycleTeacher(),
        "random": jaxteach.RandomTeacher(),
    }
    for name, teacher in teachers.items():
        results = jaxteach.sweep(scenario, teacher, seeds=seeds, max_steps=steps, devices=1)
        row = jaxteach.summarize(results).iloc[0]
        yield case, items, steps, name, 1 - row.mean_cost, row.stderr, results.seconds_run / seeds


def random_case(seed):
    """Draw 1, 2 or 4 groups of items, and a session of 1.5 to 20 steps for each item."""
    random = np.random.default_rng([1, seed])
    items, groups = sized(random.choice([16, 40]), 15), sized(random.choice([1, 2, 4]), 1)
    right = 10 ** random.uniform(0, 1, groups)
    theta = np.stack([right, right * random.uniform(0, 0.7, groups), random.uniform(0, 2, groups)])
    return items, round(items * np.exp(random.uniform(*np.log([1.5, 20])))), theta.T, sized(256, 8)


cases = {f"fixed {number}": case for number, case in enumerate(sized(CASES, CASES[:1]))}
cases |= {f"random {seed}": random_case(seed) for seed in range(sized(40, 2))}
table = pd.DataFrame(
    [row for name, case in cases.items() for row in measure(name, *case)],
    columns=["case", "items", "steps", "teacher", "recall", "stderr", "seconds"],
)
greedy = table[table.teacher == "greedy"].set_index("case").recall
table["gain"] = table.recall - table.case.map(greedy)
drawn = table[table.case.str.startswith("random") & (table.teacher != "greedy")]
with report(__file__, table) as (ax,):
    styled(ax, xlabel="steps for each item", ylabel="mean recall, less the greedy teacher's")
    ax.axhline(0, color="0.6", linewidth=1)
    for index, (name, rows) in enumerate(drawn.groupby("teacher", sort=False)):
        ax.scatter(rows.steps / rows["items"], rows.gain, s=16, label=name, **look(index))
    legend(ax, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, columnspacing=0.5)
print("Gains on the random cases:")
print(drawn.groupby("teacher", sort=False).gain.agg(["mean", "min", "max"]).round(4))

"""What teachers lose in 200 lessons with one learner, and how often the likelihood set holds θ."""

import numpy as np
import pandas as pd
import xarray as xr
from _common import report, sized

import jaxteach

LESSONS, WATCHED = sized(200, 3), sized(20, 3)
LIKELIHOOD = jaxteach.OptimisticTeacher(confidence="likelihood")
# With their seeds. Algorithm 1 loses so much that a few tell it well.
TEACHERS = {
    "likelihood set": (LIKELIHOOD, 200),
    "Algorithm 1": (jaxteach.OptimisticTeacher(), 10),
    "information-directed": (jaxteach.InformationDirectedTeacher(), 200),
    "Thompson": (jaxteach.ThompsonTeacher(), 200),
}


def coverage(scenario):
    """Return the share of runs whose set holds θ after every step."""
    sizes = {"seeds": sized(100, 5), "repeats": WATCHED, "max_steps": 200}
    results = jaxteach.sweep(scenario, LIKELIHOOD, trajectories=True, **sizes)
    gaps = (results.estimate - results.theta).values
    squares = np.einsum("...i,...ij,...j", gaps, results.teacher_precision.values, gaps)
    return float(1 - (squares > results.teacher_radius**2).any(("repeat", "step")).mean())


def measure(name):
    """Return all the lessons, and a row for each teacher."""
    scenario = jaxteach.builtin(name)
    runs = [
        jaxteach.sweep(scenario, {label: teacher}, seeds=sized(seeds, 5), repeats=LESSONS)
        for label, (teacher, seeds) in sized(TEACHERS.items(), [*TEACHERS.items()][:1])
    ]
    results = xr.concat(runs, "teacher", join="outer", data_vars="all")
    regret = jaxteach.regret(results).groupby("teacher", sort=False)
    first, last, limit = regret.first(), regret.last(), jaxteach.limit(scenario, seconds=15)
    columns = {
        "learner": name,
        "first_over_optimal": 1 + first.regret / limit.optimal_cost,
        "first_stderr": first.stderr / limit.optimal_cost,
        "first_regret": first.regret,
        "cumulative_regret": last.cumulative_regret,
        "cumulative_stderr": last.cumulative_stderr,
        "least_regret": limit.lower_bound - limit.optimal_cost,
        "coverage": pd.Series({"likelihood set": coverage(scenario)}),
    }
    return results, pd.DataFrame(columns, first.index).reset_index()


measured = [*map(measure, sized(["styles", "prerequisites", "drill"], ["styles"]))]
table = pd.concat(rows for _, rows in measured)
with report(__file__, table, columns=len(measured), size=(4.5, 4)) as axes:
    for ax, (results, rows) in zip(axes, measured, strict=True):
        least = rows.least_regret[0]
        ax.axhline(least, color="black", linewidth=1, label=f"proven limit: {least:.3g}")
        jaxteach.plots.cumulative_regret(results, ax).set_title(rows.learner[0])

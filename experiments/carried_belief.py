"""One learner taught ten times, by a teacher that keeps what it has learnt."""

import pandas as pd
from _common import band, costs, report, sized

import jaxteach
from jaxteach.plots.style import series, styled

teachers = [jaxteach.InformationDirectedTeacher(), jaxteach.ThompsonTeacher()]
parts = []
for name in ("styles", "prerequisites", "drill"):
    results = jaxteach.sweep(jaxteach.builtin(name), teachers, seeds=sized(400, 4), repeats=10)
    parts.append(costs(results, "repeat", learner=name, optimal=float(results.optimal_cost.mean())))

table = pd.concat(parts)
with report(__file__, table, columns=3, size=(4, 3.4)) as axes:
    for ax, (name, part) in zip(axes, table.groupby("learner", sort=False), strict=True):
        styled(ax, title=name, xlabel="episode", ylabel="mean adjusted cost")
        for index, (teacher, rows) in enumerate(part.groupby("teacher", sort=False)):
            series(ax, index, teacher, rows["repeat"] + 1, *band(rows))
        ax.axhline(part.optimal.iloc[0], color="black", linestyle="--", label="optimal")
    axes[0].legend(frameon=False)

"""Between the papers: demonstrations on a teaching problem give θ0 and δ0 to its teachers.

The demonstrator teaches one learner of `drill` at random. Each count is repeated on fresh
demonstrations, and those repeats are the units of the intervals.
"""

import pandas as pd
from _common import costs, report, sized

import jaxteach
from jaxteach.plots.style import series, styled

REPEATS = sized(20, 2)
scenario = jaxteach.builtin("drill").replace(learner=[0.4, 0.25, 0.15, 0.1, 0.1])
teachers = [
    jaxteach.InformationDirectedTeacher(),
    jaxteach.PriorTeacher(),
    jaxteach.OptimisticTeacher(),
]


def informed(count, repeat):
    """Return the scenario with the prior that `count` demonstrations give."""
    if not count:
        return scenario
    shown = jaxteach.sweep(
        scenario,
        jaxteach.RandomTeacher(),
        seeds=count,
        root_seed=1 + repeat,
        max_steps=1000,
        trajectories=True,
    )
    model = jaxteach.fit(jaxteach.transition_log(shown), problem=scenario.problem)
    return scenario.replace(theta0=model.theta0, delta0=model.delta0)


parts = []
for count in sized((0, 1, 2, 4, 8, 16, 64), (0, 4)):
    instances = [informed(count, repeat) for repeat in range(REPEATS)]
    results = jaxteach.sweep(instances, teachers, seeds=50)
    delta0 = sum(instance.delta0 for instance in instances) / REPEATS
    parts.append(costs(results, demonstrations=count, mean_delta0=delta0))

table = pd.concat(parts)
with report(__file__, table) as (ax,):
    styled(ax, xlabel="demonstrations", ylabel="mean adjusted cost").set_xscale(
        "symlog", base=2, linthresh=1
    )
    for index, (teacher, rows) in enumerate(table.groupby("teacher", sort=False)):
        interval = rows.adjusted_low, rows.adjusted_high
        series(ax, index, teacher, rows.demonstrations, rows.adjusted_cost, *interval)
    ax.axhline(float(results.optimal_cost.mean()), color="black", linestyle="--", label="optimal")
    ax.set_xticks(rows.demonstrations, rows.demonstrations)
    ax.legend(frameon=False)

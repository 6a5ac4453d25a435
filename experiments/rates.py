"""Algorithm 1's cost against δ0, d and γ, beside the rates of Theorems 1 and 2."""

import numpy as np
import pandas as pd
from _common import band, costs, report, sized

import jaxteach
from jaxteach import bounds
from jaxteach.plots.style import look, series, styled
from jaxteach.workflows.benchmarks.problems import many_components

DELTA = 0.1


def measure(axis, value, scenario):
    """Return the cost, the optimum and the theorem's rate."""
    problem = scenario.problem
    largest = jaxteach.solve(problem, scenario.learner).max_cost[0]
    settings = {"size": problem.num_components, "delta0": scenario.delta0, "delta": DELTA}
    if problem.discount < 1:
        rate = bounds.epiphany_rate(largest, **settings, discount=problem.discount)
    else:
        rate = bounds.undiscounted_rate(largest, **settings, least_cost=1)
    results = jaxteach.sweep(scenario, jaxteach.OptimisticTeacher(delta=DELTA), seeds=sized(20, 2))
    return costs(
        results, axis=axis, value=value, optimal=float(results.optimal_cost.mean()), rate=rate
    )


def off_by(delta0):
    """Return the paper's experiment with θ0 exactly δ0 from θ."""
    shift = delta0 / np.sqrt(2)
    return jaxteach.builtin("regression").replace(theta0=[0.8 - shift, 0.2 + shift], delta0=delta0)


table = pd.concat(
    [measure("δ0", delta0, off_by(delta0)) for delta0 in (0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)]
    + [measure("d", size, many_components(size)) for size in sized((2, 3, 5, 8), (2,))]
    + [
        measure("γ", gamma, jaxteach.builtin("regression", discount=gamma))
        for gamma in (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
    ]
)
table["over_optimal"] = table.adjusted_cost - table.optimal
with report(__file__, table, columns=3, rows=2, size=(4, 3.2)) as axes:
    for column, (axis, rows) in enumerate(table.groupby("axis", sort=False)):
        top = styled(axes[column], xlabel=axis, ylabel="cost")
        series(top, 0, "Algorithm 1", rows.value, *band(rows))
        top.plot(rows.value, rows.rate, label=f"Theorem {1 + (axis == 'γ')}'s rate", **look(1))
        top.set_yscale("log")
        top.legend(frameon=False)
        bottom = styled(axes[column + 3], xlabel=axis, ylabel="cost over the optimum")
        series(bottom, 0, "Algorithm 1", rows.value, *band(rows, "over_optimal"))

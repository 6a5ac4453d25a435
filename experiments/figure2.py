"""Figure 2: what it costs to trust the closest linear model, against ε and γ."""

import numpy as np
import pandas as pd
from _common import band, costs, report, sized

import jaxteach
from jaxteach import bounds
from jaxteach.plots.style import look, series, styled


def measure(epsilon, discount):
    """Return the teachers' costs, with C as Theorem 3 has it."""
    scenario = jaxteach.builtin("misspecified", epsilon=epsilon, discount=discount)
    theta, distance = jaxteach.closest_linear_model(scenario.problem, scenario.learner)
    optimum = jaxteach.solve(scenario.problem, scenario.learner)
    bound = bounds.misspecified_value_bound(
        optimum.max_cost[0], epsilon=distance, discount=discount, greatest_cost=1
    )
    teachers = {
        "closest linear model": jaxteach.PriorTeacher(theta0=theta),
        "Algorithm 1": jaxteach.OptimisticTeacher(theta0=theta, value_bound=bound),
        "information-directed": jaxteach.InformationDirectedTeacher(theta0=theta, num_particles=64),
    }
    results = jaxteach.sweep(scenario, teachers, seeds=sized(10_000, 100))
    exact = 1 + discount * epsilon / (2 * (1 - discount))
    return costs(
        results, epsilon=epsilon, discount=discount, optimal=optimum.values[0, 0], closed_form=exact
    )


table = pd.concat(
    measure(epsilon, discount) for discount in (0.9, 0.97, 0.99) for epsilon in np.arange(1, 7) / 20
)
with report(__file__, table, columns=3, size=(4, 4)) as axes:
    for ax, (discount, part) in zip(axes, table.groupby("discount"), strict=True):
        styled(ax, xlabel="ε", ylabel="mean cost from h0", title=f"γ = {discount}")
        for index, (teacher, rows) in enumerate(part.groupby("teacher", sort=False)):
            series(ax, index, teacher, rows.epsilon, *band(rows, "mean_cost", "stderr"))
        ax.plot(rows.epsilon, rows.closed_form, "k--", label="1 + γε / 2(1 − γ)")
        ax.plot(rows.epsilon, rows.optimal, label="optimal", **look(3))
    axes[0].legend(frameon=False)

"""Figure 3, right: cost against λ, from the first 10 starts with 50 seeds, on five instances."""

import numpy as np
from _common import band, costs, report, sized

import jaxteach
from jaxteach.plots.style import series, styled

scenarios = [
    jaxteach.builtin("regression", seed=seed).replace(starts=range(10))
    for seed in range(sized(5, 2))
]
penalties = sized(np.arange(1, 10.5, 0.5), (1.0, 2.0))
teachers = [jaxteach.OptimisticTeacher(lam=lam, planner="paper") for lam in penalties]
results = jaxteach.sweep(scenarios, teachers, seeds=sized(50, 2))
table = costs(results, "instance")
optimum = results.optimal_cost.mean(["learner", "start"]).values
table["over_optimal"] = table.adjusted_cost - optimum[table.instance]

with report(__file__, table, columns=2, size=(5.5, 4)) as (plain, adjusted):
    styled(plain, xlabel="λ", ylabel="mean cost", title="Plain cost, as in the paper")
    styled(adjusted, xlabel="λ", ylabel="adjusted cost over the optimum", title="Adjusted cost")
    for instance, rows in table.groupby("instance"):
        series(
            plain, instance, f"instance {instance}", rows.lam, *band(rows, "mean_cost", "stderr")
        )
        series(adjusted, instance, f"instance {instance}", rows.lam, *band(rows, "over_optimal"))
    for ax in (plain, adjusted):
        ax.axvline(1 / scenarios[0].delta0 ** 2, color="black", linestyle="--", label="1/δ0²")
    adjusted.set_yscale("log")
    adjusted.legend(frameon=False, ncols=2)
print(
    "The best λ of each instance:",
    table.lam[table.groupby("instance").over_optimal.idxmin()].tolist(),
)

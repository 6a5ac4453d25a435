"""The apprentice on `cliff` against N_T, under each rule for unvisited pairs."""

import pandas as pd
from _common import band, report, sized

import jaxteach
from jaxteach.plots.style import series, styled

cliff = jaxteach.builtin_system("cliff")
table = pd.concat(
    jaxteach.apprentice(
        cliff, seeds=sized(1000, 4), methods="apprentice", demonstrations=count, unvisited=rule
    )
    .summary()
    .assign(unvisited=rule, demonstrations=count)
    for rule in ("self-loop", "failure", "uniform")
    for count in sized((1, 2, 5, 10, 20, 50, 200), (2,))
)
figures = "iterations", "crashes", "within_alpha"
with report(__file__, table, columns=3, size=(4, 3.6)) as axes:
    for ax, name in zip(axes, figures, strict=True):
        styled(ax, xlabel="demonstrations", ylabel=name.replace("_alpha", " α")).set_xscale("log")
        for index, (rule, rows) in enumerate(table.groupby("unvisited", sort=False)):
            series(ax, index, rule, rows.demonstrations, *band(rows, name, f"{name}_stderr"))
    axes[0].legend(frameon=False)

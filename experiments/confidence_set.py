"""Lemma 1's set over an episode: how often it holds θ, and how much of the simplex it covers."""

import numpy as np
import pandas as pd
from _common import band, report, sized

import jaxteach
from jaxteach.plots.style import series, styled

STEPS = 80
scenario = jaxteach.builtin("regression")
scales = 1, 0.1, 0.03, 0.01
teachers = [jaxteach.OptimisticTeacher(radius_scale=scale) for scale in scales]
results = jaxteach.sweep(
    scenario, teachers, seeds=sized(40, 1), max_steps=STEPS, dtype="float64", trajectories=True
)


def measure(episodes, scale):
    """Return a row for each step, over the episodes still running."""
    center, precision, radius = (
        episodes[f"teacher_{name}"].values.reshape(-1, STEPS, *shape)
        for name, shape in (("estimate", [2]), ("precision", [2, 2]), ("radius", []))
    )

    def holds(theta):
        return np.einsum("nti,ntij,ntj->nt", theta - center, precision, theta - center) <= radius**2

    grid = np.mean(
        [holds(np.array([share, 1 - share])) for share in np.linspace(0, 1, 101)], axis=0
    )
    columns = {
        "radius_scale": scale,
        "step": np.arange(1, STEPS + 1),
        "running": np.isfinite(radius).sum(axis=0),
    }
    for name, sample in (("coverage", holds(scenario.learner.theta[0])), ("size", grid)):
        running = pd.DataFrame(np.where(np.isfinite(radius), sample, np.nan))
        columns |= {name: running.mean(), f"{name}_stderr": running.sem()}
    return pd.DataFrame(columns)


table = pd.concat(measure(results.isel(teacher=row), scale) for row, scale in enumerate(scales))
with report(__file__, table, columns=2, size=(5, 4)) as axes:
    for ax, name, label in zip(
        axes,
        ("coverage", "size"),
        ("share of sets that hold θ", "share of the simplex in the set"),
        strict=True,
    ):
        styled(ax, xlabel="step", ylabel=label).set_ylim(0, 1.03)
        for index, (scale, rows) in enumerate(table.groupby("radius_scale", sort=False)):
            series(ax, index, f"radius × {scale:g}", rows.step, *band(rows, name, f"{name}_stderr"))
    axes[0].axhline(0.9, color="black", linestyle="--", label="1 − δ")
    axes[0].legend(frameon=False)

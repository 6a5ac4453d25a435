"""How often `compare` claims a gain, on logs simulated from `styles` with 100 learners each."""

import numpy as np
import pandas as pd
from _common import report, sized
from scipy.stats import binomtest

import jaxteach
from jaxteach.plots.style import bars, styled

styles = jaxteach.builtin("styles", levels=8)
# The learners, the K that `compare` is told to fit, and how many logs.
CASES = {
    "three types": (styles.learner.theta, None, 10),
    "identical": (np.full((1, 3), 1 / 3), None, 40),
    "identical, K forced to 3": (np.full((1, 3), 1 / 3), 3, 40),
    "identical with a favourite, K forced to 3": (styles.learner.theta[:1], 3, 40),
}
rows = []
for name, (thetas, types, logs) in CASES.items():
    claims, logs = 0, sized(logs, 1)
    for seed in range(logs):
        results = jaxteach.sweep(
            styles.replace(learner=thetas),
            jaxteach.RandomTeacher(),
            seeds=100 // len(thetas),
            root_seed=seed,
            max_steps=500,
            trajectories=True,
        )
        claims += jaxteach.compare(jaxteach.transition_log(results), types=types).gain
    rows.append((name, logs, claims, claims / logs, *binomtest(claims, logs).proportion_ci()))

table = pd.DataFrame(rows, columns=["learners", "logs", "claims", "share", "low", "high"])
with report(__file__, table, size=(7, 2.8)) as (ax,):
    styled(ax, xlabel="share of logs with a claimed gain, with 95% interval")
    notes = [f"{row.claims} of {row.logs}" for row in table.itertuples()]
    bars(ax, list(CASES), table.share, table.low, table.high, notes, list(CASES))

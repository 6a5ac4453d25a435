"""What it costs not to know how a person forgets, on their first card and as cards go by.

The adaptive teacher knows five candidate types. It meets each of them, and two people who are none
of them. Every figure is a paired difference in adjusted cost, in seconds a card.
"""

import sys

import numpy as np
import pandas as pd
from _common import band, report, sized

import jaxteach
from jaxteach.plots.style import legend, series, styled


def changed(first=1.0, gain=1.0, relearnt=1.0, decay=None):
    """Return FSRS's default weights, with some of their effects multiplied, or another decay."""
    weights = jaxteach.Fsrs().weights
    weights[:4] *= first
    weights[8] += np.log(gain)
    weights[11] *= relearnt
    weights[20] = decay or weights[20]
    return weights


CANDIDATES = {
    "default": changed(),
    "slow": changed(first=1 / 2, gain=1 / 1.5),
    "quick": changed(first=2, gain=1.5),
    "steep": changed(decay=0.35),
    "resilient": changed(relearnt=2),
}
OUTSIDERS = {
    "half quick": changed(first=2**0.5, gain=1.5**0.5),
    "slow and steep": changed(first=1 / 2, gain=1 / 1.5, decay=0.35),
}
LEARNERS = sized(CANDIDATES | OUTSIDERS, {"quick": CANDIDATES["quick"]})
RETENTIONS = sized(np.arange(78, 96) / 100, [0.9])
# The seeds of each sweep, and the runs of cards that it reports on.
SWEEPS = sized({4000: [(1, 1)], 256: [(2, 3), (4, 10), (11, 30), (31, 60)]}, {8: [(1, 1), (2, 2)]})
BASELINES = sized({"known type": jaxteach.KnownTypeTeacher()}, {}) | {
    "default weights": jaxteach.ScheduleTeacher()
}


def compare(number, name):
    """Yield a row for each baseline and run of cards."""
    types = {"weights": LEARNERS[name], "candidates": [*CANDIDATES.values()]}
    scenario, retentions = jaxteach.builtin("spaced-repetition", **types), RETENTIONS
    for seeds, runs in SWEEPS.items():
        fixed = {f"retention {one}": jaxteach.FixedRetentionTeacher(one) for one in retentions}
        teachers = {"adaptive": jaxteach.AdaptiveScheduleTeacher()} | BASELINES | fixed
        size = {"seeds": seeds, "repeats": runs[-1][1], "root_seed": number}
        results = jaxteach.sweep(scenario, teachers, **size)
        if not (results.status == jaxteach.Status.REACHED).all():
            raise SystemExit(f"some cards of the learner {name!r} did not reach the goal")
        costs = jaxteach.summarize(results).set_index("teacher").adjusted_cost
        best = costs[[*fixed]].idxmin()
        retentions = [fixed[best].retention]
        for first, last in runs:
            cards = results.isel(repeat=slice(first - 1, last), missing_dims="ignore")
            paired = jaxteach.paired_differences(cards, "adaptive").set_index("teacher")
            for label in *BASELINES, best:
                yield {
                    "learner": name,
                    "baseline": "best fixed retention" if label == best else label,
                    "first_card": first,
                    "last_card": last,
                    "retention": retentions[0],
                    "baseline_cost": float(cards.adjusted_cost.sel(teacher=label).mean()),
                    "adaptive_more": -paired.adjusted_difference[label],
                    "stderr": paired.adjusted_stderr[label],
                }
    print(f"{name} is done", file=sys.stderr)


table = pd.DataFrame([row for learner in enumerate(LEARNERS) for row in compare(*learner)])
# Each learner has draws of its own, so their errors add in squares.
groups = table[table.learner.isin([*CANDIDATES])].groupby(
    ["baseline", "first_card", "last_card"], sort=False
)
means = groups[["baseline_cost", "adaptive_more"]].mean()
means["stderr"] = groups.stderr.agg(lambda errors: np.linalg.norm(errors) / len(errors))
table = pd.concat([means.reset_index().assign(learner="the candidates"), table])[table.columns]

panels = table[~table.learner.isin([*CANDIDATES])].groupby("learner", sort=False)
with report(__file__, table, columns=len(panels), size=(4.6, 3.8)) as axes:
    for ax, (name, rows) in zip(axes, panels, strict=True):
        styled(ax, title=name, xlabel="card", ylabel="adaptive less baseline, seconds a card")
        ax.set_xscale("log")
        ax.set_xticks(ticks := [1, 3, 10, 30], ticks)
        ax.axhline(0, color="0.5", linewidth=0.8)
        for index, (baseline, own) in enumerate(rows.groupby("baseline", sort=False)):
            middles = np.sqrt(own.first_card * own.last_card)
            series(ax, index, baseline, middles, *band(own, "adaptive_more", "stderr"))
    legend(axes[-1], loc="center left", bbox_to_anchor=(0, 0.38))

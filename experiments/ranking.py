"""Every teacher, and the limit, on the built-ins: `python experiments/ranking.py [NAME ...]`.

Intervals are on paired differences from the information-directed teacher. The prior and random
teachers keep to one policy, so they also get an exact cost. Each learner compiles its own programs,
so all of them take half an hour of CPU time.
"""

import math
import sys

import numpy as np
import pandas as pd
from _common import costs, report, sized

import jaxteach
from jaxteach.plots.style import bars, styled

EPISODES = sized(1000, 10)
MOST_ERROR = sized(0.01, math.inf)  # a standard error, as a share of its mean
BEST = "information-directed"


def forgetful():
    """Return `styles`, with learners that slip back far more than any component does."""
    truth = jaxteach.builtin("styles", matched=(0.6, 0.15, 0.25), other=(0.15, 0.6, 0.25))
    return jaxteach.builtin("styles").replace(learner=truth.learner)


NAMES = (
    "styles",
    "prerequisites",
    "drill",
    "regression",
    "version-space",
    "gradient",
    "skills",
    "memory",
    "signed",
)
SCENARIOS = {name: lambda name=name: jaxteach.builtin(name) for name in NAMES} | {
    "misspecified": lambda: jaxteach.builtin("misspecified", discount=0.99),
    "wrong-prior": lambda: jaxteach.builtin("styles").replace(
        learner=[0.04, 0.03, 0.93], theta0=[0.8, 0.1, 0.1], delta0=0.15
    ),
    "forgetful": forgetful,
}


def precise_sweep(scenario, teachers, exact):
    """Add seeds until each mean that is not `exact` is precise. A rare, dear episode needs many."""
    seeds = max(math.ceil(EPISODES / len(scenario.starts) / len(scenario.learner.theta)), 2)
    for factor in (1, 10, 100):
        results = jaxteach.sweep(scenario, teachers, seeds=factor * seeds, max_steps=2000)
        table = jaxteach.summarize(results.drop_sel(teacher=list(exact)))
        if not (table.adjusted_stderr / table.adjusted_cost > MOST_ERROR).any():
            break
    return results


def exact_costs(scenario):
    """Return the mean costs of the teachers who choose evenly from a fixed set of instructions."""
    problem = scenario.problem
    theta0 = problem.feasible.base_point() if scenario.theta0 is None else scenario.theta0
    q = jaxteach.solve(problem, theta0).q
    best = problem.allowed & np.isclose(q, q.min(axis=1, keepdims=True), rtol=1e-9, atol=0)
    found = {}
    for teacher, choices in {"prior": best, "random": problem.allowed}.items():
        policy = choices / choices.sum(axis=1, keepdims=True)
        values = jaxteach.evaluate(problem, policy, scenario.learner)
        found[teacher] = values[:, scenario.starts].mean()
    return found


def rank(name):
    """Return each teacher's cost, and its difference from the information-directed teacher's."""
    scenario = SCENARIOS[name]()
    teachers = {
        "optimal": jaxteach.OptimalTeacher(),
        BEST: jaxteach.InformationDirectedTeacher(),
        "thompson": jaxteach.ThompsonTeacher(),
        "certainty-equivalent": jaxteach.CertaintyEquivalentTeacher(),
        "likelihood set": jaxteach.OptimisticTeacher(confidence="likelihood"),
        "optimistic": jaxteach.OptimisticTeacher(),
        "prior": jaxteach.PriorTeacher(),
        "random": jaxteach.RandomTeacher(),
    } | {rule: jaxteach.ClassicalTeacher(rule=rule) for rule in scenario.rules}
    exact = exact_costs(scenario)
    results = precise_sweep(scenario, teachers, exact)
    table = costs(results, learner=name).drop(columns=["rule", "confidence"], errors="ignore")
    gaps = (
        jaxteach.paired_differences(results, BEST)
        .set_index("teacher")
        .select_dtypes("number")
        .reindex(table.teacher, fill_value=0)
    )
    optimum = table.adjusted_cost[0]
    print(f"{name} is done", file=sys.stderr)
    return table.assign(
        over_optimal=table.adjusted_cost / optimum,
        exact=table.teacher.map(exact) / optimum,
        limit=jaxteach.limit(scenario, seconds=sized(15, 1)).lower_bound / optimum,
        difference=gaps.adjusted_difference.values,
        low=gaps.adjusted_low.values,
        high=gaps.adjusted_high.values,
    )


names = sized(sys.argv[1:] or list(SCENARIOS), ["version-space", "forgetful"])
table = pd.concat(map(rank, names))
columns = min(len(names), 3)
with report(
    __file__, table, columns=columns, rows=math.ceil(len(names) / columns), size=(5.5, 3.3)
) as axes:
    for ax, (name, rows) in zip(axes, table.groupby("learner", sort=False), strict=False):
        least = rows.limit.iloc[0]
        title = f"{name}; the proven limit, dashed, is {least:.2f}"
        styled(ax, title=title, xlabel="cost over the optimal; paired 95% intervals")
        ratio, optimum = rows.over_optimal, rows.adjusted_cost.iloc[0]
        reach = np.nan_to_num((rows.high - rows.low) / 2 / optimum)
        notes = [
            f"≥ {value:.2f} ({count} truncated)" if count else f"{value:.2f}"
            for value, count in zip(ratio, rows.truncated, strict=True)
        ]
        bars(ax, list(rows.teacher), ratio, ratio - reach, ratio + reach, notes, list(rows.teacher))
        ax.axvline(least, color="0.4", linestyle="--", linewidth=1)
    for ax in axes[len(names) :]:
        ax.remove()

"""Plots in one style. Each takes an optional `ax`, and returns the axes that it drew on."""

from jaxteach.plots.apprenticeship import crashes_by_iteration, utility_by_iteration
from jaxteach.plots.comparison import calibration, learning_curves, savings
from jaxteach.plots.costs import cost_distribution, mean_costs
from jaxteach.plots.regret import cumulative_regret
from jaxteach.plots.schedules import review_policy
from jaxteach.plots.sweeps import save_all
from jaxteach.plots.trends import cost_by

__all__ = [
    "calibration",
    "cost_by",
    "cost_distribution",
    "crashes_by_iteration",
    "cumulative_regret",
    "learning_curves",
    "mean_costs",
    "review_policy",
    "save_all",
    "savings",
    "utility_by_iteration",
]

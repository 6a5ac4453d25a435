"""Plots in one style. Each takes an optional `ax`, and returns the axes that it drew on."""

from jaxteach.plots.apprenticeship import crashes_by_iteration, utility_by_iteration
from jaxteach.plots.comparison import calibration, learning_curves, savings
from jaxteach.plots.sweeps import cost_by, cost_distribution, mean_costs, save_all

__all__ = [
    "calibration",
    "cost_by",
    "cost_distribution",
    "crashes_by_iteration",
    "learning_curves",
    "mean_costs",
    "save_all",
    "savings",
    "utility_by_iteration",
]

"""Plots in one style. Each takes an optional `ax`, and returns the axes that it drew on."""

from jaxteach.plots.sweeps import cost_by, cost_distribution, mean_costs, save_all

__all__ = ["cost_by", "cost_distribution", "mean_costs", "save_all"]

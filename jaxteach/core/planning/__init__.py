"""Exact solution and evaluation, finite horizons, and extended value iteration."""

"""Apprenticeship learning, after Abbeel and Ng."""

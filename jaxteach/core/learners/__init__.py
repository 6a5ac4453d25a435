"""Learners as the engine runs them."""

"""Checks on single values, and on a builder's options."""

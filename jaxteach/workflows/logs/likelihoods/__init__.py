"""Likelihoods and their maxima, from arrays."""

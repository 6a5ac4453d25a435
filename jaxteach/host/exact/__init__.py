"""Exact answers on the host: in float64, or an error."""

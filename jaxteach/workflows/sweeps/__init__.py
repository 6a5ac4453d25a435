"""Sweeps: experiments, the devices that run them, resuming, and summaries."""

"""Arithmetic, loops and pytrees that behave alike on every device."""

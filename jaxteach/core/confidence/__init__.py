"""The confidence set: Σ and μ, and the minimum of a linear function over ellipsoid ∩ B."""

"""Systems for apprenticeship learning: building them, and running the methods on them."""

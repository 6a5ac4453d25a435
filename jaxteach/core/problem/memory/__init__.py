"""How one card is forgotten, and what studying it costs."""

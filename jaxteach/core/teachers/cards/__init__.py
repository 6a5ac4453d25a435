"""Teachers that choose when a card is next reviewed."""

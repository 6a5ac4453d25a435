"""The cheapest intervals at which to review a card."""

"""From a review log to a memory model, and from that to a schedule."""

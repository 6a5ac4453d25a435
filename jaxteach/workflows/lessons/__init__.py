"""Teaching a real learner, one step at a time."""

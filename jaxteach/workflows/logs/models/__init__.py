"""From a log to a model of its learners, and to a verdict on adaptive teaching."""

"""The limit: a proven lower bound on the cost of a teacher who does not know its learner."""

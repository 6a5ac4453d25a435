"""The set B of parameters that a learner can have."""

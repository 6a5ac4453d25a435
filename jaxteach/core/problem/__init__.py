"""What a teacher knows: the features φ, the set B, the costs and the goal."""

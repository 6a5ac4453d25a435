"""The engine: one episode, and the pool of lanes that runs many."""

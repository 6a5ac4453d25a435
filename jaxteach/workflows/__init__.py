"""A package for each task of a user's."""

"""The built-in learners, a file each."""

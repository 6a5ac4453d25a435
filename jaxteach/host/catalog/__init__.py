"""The learners and teachers that a file can name."""

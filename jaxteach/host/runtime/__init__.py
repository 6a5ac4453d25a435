"""The machine: its devices and memory, compiled programs, and time."""

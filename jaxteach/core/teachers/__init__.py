"""The teacher protocol, and a file for each teacher."""

"""Files: reading what people bring, and writing so that a crash loses nothing."""

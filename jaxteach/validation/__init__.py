"""Host-side constructors, which check their input and name what is wrong with it."""

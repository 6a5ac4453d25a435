"""Services that the workflows share. They run outside JAX, and check their input."""

"""Pure JAX functions over pytrees. They return a status where the host raises or warns."""

"""Which of two forms a program takes. Both compute the same, up to rounding."""

import jax

as_on_gpu = jax.make_user_context(default_value=None)
"""Within `with as_on_gpu(True)`, any device gets a GPU's programs, so they can be tested."""


def on_gpu() -> bool:
    """Return whether work should go side by side, in loops of fixed length.

    A CPU does better with narrow blocks that stay in its cache, and loops that end early.
    """
    return jax.default_backend() != "cpu" if as_on_gpu.value is None else bool(as_on_gpu.value)

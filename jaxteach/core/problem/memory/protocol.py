"""What every model of memory offers."""

from typing import Any, ClassVar, NamedTuple

from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.arrays import as_floats
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.errors import InputError

LAPSE = 1
"""The grade of a card that was forgotten. Higher grades are ever easier recalls."""


class Card(NamedTuple):
    """The state of one memory: its `stability` in days, and its `difficulty`."""

    stability: Array
    difficulty: Array


class Memory(PyTree):
    """One person's forgetting. The methods are pure, and broadcast over cards, days and grades."""

    difficulties: ClassVar[tuple[float, ...] | None] = None
    """If its state is a `Card`: the difficulties at which to plan, from least to greatest."""

    shape: ClassVar[tuple[int, ...]]
    """That of one person's `weights`. Any further axes broadcast with the cards."""

    weights: Any

    def first(self, grade: ArrayLike) -> Any:
        """Return a card's state after it is first studied."""
        raise NotImplementedError

    def recall(self, card: Any, days: ArrayLike) -> Array:
        """Return the chance of recall, `days` after the last review."""
        raise NotImplementedError

    def interval(self, card: Any, retention: ArrayLike) -> Array:
        """Return the days, not rounded, after which that chance has fallen to `retention`."""
        raise NotImplementedError

    def review(self, card: Any, days: ArrayLike, grade: ArrayLike) -> Any:
        """Return the state after a review that came `days` after the last."""
        raise NotImplementedError

    def stability(self, card: Any) -> Array:
        """Return the model's measure of how long the card lasts, in days."""
        stability: Array = card.stability
        return stability

    @property
    def _w(self) -> Array:
        """The weights, checked: JAX would take an index that is out of range for the last one."""
        (weights,) = as_floats(self.weights)
        if weights.shape[: len(self.shape)] != self.shape:
            raise InputError(
                f"{type(self).__name__} needs weights of shape {self.shape}, not {weights.shape}; "
                "for several people, use `vmap`"
            )
        return weights

"""Arrays of twice their dtype's precision, as a rounded part and the rest (Dekker, 1971)."""

from typing import NamedTuple

import numpy as np
from jax import Array, lax


class Twofold(NamedTuple):
    """The number `rounded` + `rest`."""

    rounded: Array
    rest: Array

    @classmethod
    def of(cls, first: Array, second: Array) -> "Twofold":
        """Return the exact sum."""
        rounded = first + second
        taken = rounded - first
        return cls(rounded, (first - (rounded - taken)) + (second - taken))

    def add(self, term: Array) -> "Twofold":
        """Return this plus `term`, with no more error than the rounding of `term` itself."""
        return Twofold.of(self.rounded, self.rest + term)

    def plus(self, factor: Array, other: "Twofold") -> "Twofold":
        """Return this plus `factor` times `other`."""
        # Products of halves are exact, so a compiler that fuses them with sums changes nothing.
        (a, b), (c, d) = _halves(factor), _halves(other.rounded)
        summed, rest = self.rounded, self.rest + factor * other.rest + b * d
        for term in (a * c, a * d, b * c):
            summed, lost = Twofold.of(summed, term)
            rest += lost
        return Twofold.of(summed, rest)


def _halves(number: Array) -> tuple[Array, Array]:
    kind = np.finfo(number.dtype)
    bits, dropped = lax.stop_gradient(number).view(f"int{kind.bits}"), kind.nmant // 2 + 1
    upper = (bits >> dropped << dropped).view(number.dtype)
    return upper, number - upper

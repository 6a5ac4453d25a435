"""φ, laid out for drawing a row's slot by inverse CDF."""

from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxteach.core.numerics.arrays import gather, weighted_sum
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.problem.features import Features

# A search compares whole short rows, which costs one cache miss each where bisection costs several.
_ROOT, _BRANCHES = 16, 8


class SumTree(PyTree):
    """Each component's running sums along each row, as a search tree.

    Attributes:
        totals: `[d, S·A]`, the last of them.
        levels: From the root, `[d, S·A, nodes, width]`: the running sum at the end of each branch.
    """

    totals: Array
    levels: tuple[Array, ...]

    @classmethod
    def of(cls, components: Array) -> Self:
        """Lay out `components`, `[d, S, A, K]`, which are not negative."""
        xp: Any = components.__array_namespace__()
        size, slots, stride = len(components), components.shape[-1], 1
        while slots > stride * _ROOT:
            stride *= _BRANCHES
        sums = running_sums(components).reshape(size, -1, slots)
        width = 1 << (-(-slots // stride) - 1).bit_length()
        levels, ends = [], np.zeros(1, int)
        while stride:
            # Branches past the end repeat the last sum, so no draw falls in them.
            ends = (ends[:, None] + stride * np.arange(width)).ravel()
            taken = xp.take(sums, np.minimum(ends + stride, slots) - 1, axis=-1)
            levels.append(taken.reshape(size, len(sums[0]), -1, width))
            ends, stride, width = ends[ends < slots], stride // _BRANCHES, _BRANCHES
        return cls(sums[..., -1], tuple(levels))

    def search(self, theta: Array, row: Array, draw: Array) -> Array:
        """Return the first slot whose running sum exceeds the share `draw` of the last one."""

        def mixed(sums: Array, *place: Array) -> Array:
            # A gather for each component fuses with the sum; one for all is written out first.
            return weighted_sum(theta, [gather(sums, k, row, *place) for k in range(len(theta))])

        level = draw * mixed(self.totals)
        node: Array = jnp.int32(0)
        for sums in self.levels:
            passed = mixed(sums, node) <= level
            node = node * len(passed) + jnp.sum(passed, dtype=jnp.int32)
        return node


def search_signed(features: Features, theta: Array, weights: Array, draw: Array) -> Array:
    """As `SumTree.search`, for one row of signed `weights`, which must be mixed first."""
    sums = running_sums(features.weigh(theta, weights))
    return jnp.sum(sums[:-1] <= draw * sums[-1], dtype=jnp.int32)


def running_sums(weights: Array) -> Array:
    """Sum along the last axis, so that a slot of weight 0 adds exactly nothing."""
    if isinstance(weights, np.ndarray):
        return weights.cumsum(axis=-1)
    # XLA sums in a tree, whose rounding differs from one slot to the next.
    return lax.cummax(jnp.where(weights > 0, weights.cumsum(axis=-1), 0), axis=weights.ndim - 1)

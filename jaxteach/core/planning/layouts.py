"""φ, laid out to give φ_V, `[d, A, S]`, quickly. One copy serves all lanes."""

import math
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import custom_vmap

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import contract, gather, weighted_sum
from jaxteach.core.numerics.pytree import PyTree, static
from jaxteach.core.problem.features import DenseFeatures, SparseFeatures, sum_over_slots
from jaxteach.core.problem.problem import Problem

# What this many pairs gather for a batch of lanes stays in a CPU's cache.
_PAIRS_A_BLOCK = 512


class DenseLayout(PyTree):
    """Under `vmap`, φ_V is a single matrix product.

    Attributes:
        table: `[S′, components that vary, A, S]`.
        rows: `[S′, d]`: one playable pair's row, which is all there is to a `constant` component.
    """

    table: Array
    rows: Array
    constant: tuple[int, ...] = static()

    @classmethod
    def of(cls, problem: Problem, source: DenseFeatures) -> Self:
        """Lay out the problem's features."""
        varying = [k for k in range(problem.num_components) if k not in source.constant] or [0]
        state, action = jnp.divmod(jnp.argmax(problem.playable), problem.num_actions)
        table = source.components[np.array(varying)].transpose(3, 0, 2, 1)
        return cls(table, source.row(state, action)[0].T, source.constant)

    def expect(self, values: Array) -> Array:
        """Return φ_V."""
        varying = contract(values, self.table)
        if not self.constant:
            return varying
        shared, parts = contract(values, self.rows), iter(varying)
        return jnp.stack(
            [
                jnp.broadcast_to(shared[k], varying.shape[1:])
                if k in self.constant
                else next(parts)
                for k in range(len(shared))
            ]
        )


class SparseLayout(PyTree):
    """Slots first: `weights`, `[K, d, A, S]`, and `successors`, `[K, A, S]`."""

    weights: Array
    successors: Array

    @classmethod
    def of(cls, source: SparseFeatures) -> Self:
        """Lay out the features."""
        return cls(source.components.transpose(3, 0, 2, 1), source.successors.T)

    def expect(self, values: Array) -> Array:
        """Return φ_V."""
        return sum_over_slots(self.weights, self.successors, values)


def _least_of_two(layout: SparseLayout, ends: Array, values: Array) -> Array:
    objectives = layout.expect(values)
    return jnp.minimum(*(weighted_sum(end, objectives) for end in ends))


least_of_two = custom_vmap(_least_of_two)
"""Return the lesser ⟨θ, φ_V⟩, `[A, S]`, of two `ends`, `[2, d]`. It batches well on a CPU."""


@least_of_two.def_vmap
def _for_lanes(size: int, batched: Any, layout: SparseLayout, ends: Array, values: Array) -> Any:
    """With the lanes last, one gather reads a successor's value in all, and φ is read once."""
    if size == 1 or any(jax.tree.leaves(batched[0])) or not all(batched[1:]):
        axes = jax.tree.map(lambda one: 0 if one else None, tuple(batched))
        return jax.vmap(_least_of_two, axes)(layout, ends, values), True
    slots, parts, *shape = layout.weights.shape
    pairs, by_state, by_end = math.prod(shape), values.T, ends.transpose(1, 2, 0)
    weights, successors = (
        layout.weights.reshape(slots, parts, -1),
        layout.successors.reshape(slots, -1),
    )
    width = min(_PAIRS_A_BLOCK, pairs)

    def block(number: Array, least: Array) -> Array:
        # The last block is moved back to fit.
        rows, states = (
            lax.dynamic_slice_in_dim(table, number * width, width, -1)
            for table in (weights, successors)
        )
        onward = [gather(by_state, slot) for slot in states]
        sums = [weighted_sum(rows[:, k, :, None], onward) for k in range(parts)]
        lesser = jnp.minimum(*(weighted_sum(end[:, None], sums) for end in by_end))
        return lax.dynamic_update_slice_in_dim(least, lesser, number * width, 0)

    least = lax.fori_loop(
        0, -(-pairs // width), block, loops.varying(lax.empty((pairs, size), values.dtype))
    )
    return least.T.reshape(size, *shape), True

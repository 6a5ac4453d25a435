"""The features φ of a linear mixture, stored dense or sparse behind one interface.

S is the number of states, A of instructions, d of components and K of slots in a row.
A transition kernel is the case d = 1.
"""

from typing import Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics.arrays import contract, gather, rounding, weighted_sum
from jaxteach.core.numerics.pytree import PyTree, static

_MOST_UNROLLED = 32


class Features(PyTree):
    """φ(h′ | h, x), with `components` of shape `[d, S, A, K]`.

    They are `signed` unless each component is a transition kernel by itself.
    """

    components: Array
    signed: bool = static(default=False, kw_only=True)

    @property
    def gains_from_batching(self) -> bool:
        """Whether a CPU backs up several value functions faster together than in turn."""
        return True

    def row(self, state: Array, action: Array) -> tuple[Array, Array | slice]:
        """Return one pair's weights, `[d, K]`, and an index that picks their K successors."""
        raise NotImplementedError

    def successor(self, state: Array, action: Array, slot: Array) -> Array:
        """Return the state that one slot of a row leads to."""
        raise NotImplementedError

    def towards(self, state: Array, action: Array, next_state: Array) -> Array:
        """Return φ(h′ | h, x), `[d]`."""
        slots = jnp.arange(self.components.shape[-1], dtype=jnp.int32)
        leads_there = self.successor(state, action, slots) == next_state
        return jnp.sum(jnp.where(leads_there[None], self.row(state, action)[0], 0), axis=1)

    def expect(self, values: Array) -> Array:
        """Return φ_V, `[d, S, A]`, for finite `values`, `[S]`."""
        raise NotImplementedError

    def mix(self, theta: Array) -> Self:
        """Return the transition kernel ⟨φ, θ⟩."""
        if len(self.components) == 1 and not self.signed:
            return self  # θ = 1, and a copy costs several backups
        return self.replace(components=self.weigh(theta, self.components)[None], signed=False)

    def weigh(self, theta: Array, weights: Array) -> Array:
        """Return the probabilities that θ gives to some of the components, `[d, ...]`."""
        mixed = contract(theta, weights)
        if not self.signed:
            return mixed
        # What cancellation leaves of a zero would make an impossible transition possible.
        noise = rounding(contract(jnp.abs(theta), jnp.abs(weights)))
        return mixed - lax.stop_gradient(jnp.where(mixed > noise, 0, mixed))

    def follow(self, policy: Array) -> Self:
        """Return the chain, with A = 1, of instructions `[S]` or their probabilities `[S, A]`."""
        raise NotImplementedError


class DenseFeatures(Features):
    """Slot k of every row leads to state k, so K = S.

    `constant` lists the components whose row is the same for every pair that can be played.
    Planning then computes one row of each, not S × A.
    """

    constant: tuple[int, ...] = static(default=())

    def row(self, state: Array, action: Array) -> tuple[Array, Array | slice]:
        return self.components[:, state, action], slice(None)

    def successor(self, state: Array, action: Array, slot: Array) -> Array:
        return slot

    def expect(self, values: Array) -> Array:
        return contract(self.components, values)

    def mix(self, theta: Array) -> Self:
        return super().mix(theta).replace(constant=())

    def follow(self, policy: Array) -> Self:
        if policy.ndim == 1:
            chain = _take(self.components, policy)
        else:
            chain = jnp.sum(self.components * policy[None, :, :, None], axis=2, keepdims=True)
        return self.replace(components=chain, constant=())


class SparseFeatures(Features):
    """Slot k of a row leads to `successors[h, x, k]`. Padding weighs 0, and repeats add."""

    successors: Array

    @property
    def gains_from_batching(self) -> bool:
        # Batched gathers cost up to six times as much each, which only a small table can hide.
        return self.successors.size < 2**12

    def row(self, state: Array, action: Array) -> tuple[Array, Array | slice]:
        return self.components[:, state, action], self.successors[state, action]

    def successor(self, state: Array, action: Array, slot: Array) -> Array:
        return self.successors[state, action, slot]

    def expect(self, values: Array) -> Array:
        # As plain matrices: XLA's CPU reduction is several times slower with more axes.
        slots = self.successors.shape[-1]
        onward = gather(values, self.successors.reshape(-1, slots))
        sums = [jnp.sum(weights.reshape(-1, slots) * onward, axis=1) for weights in self.components]
        return jnp.stack(sums).reshape(self.components.shape[:-1])

    def follow(self, policy: Array) -> Self:
        if policy.ndim == 1:
            chain = _take(self.components, policy)
            return self.replace(
                components=chain, successors=_take(self.successors[None], policy)[0]
            )
        size, states = self.components.shape[:2]
        chain = (self.components * policy[None, :, :, None]).reshape(size, states, 1, -1)
        return self.replace(components=chain, successors=self.successors.reshape(states, 1, -1))


def sum_over_slots(weights: Array, successors: Array, values: Array) -> Array:
    """Return Σₖ weightsₖ·V(successorsₖ). The slots come first; `weights` may add an axis next."""

    def onward(states: Array) -> Array:
        return jnp.expand_dims(gather(values, states), range(weights.ndim - successors.ndim))

    if len(weights) > _MOST_UNROLLED:
        return jnp.sum(weights * jax.vmap(onward)(successors), axis=0)
    # Written out, the sum is several times faster on a CPU.
    return weighted_sum(weights, [onward(slot) for slot in successors])


def _take(table: Array, actions: Array) -> Array:
    return table[:, jnp.arange(len(actions)), actions][:, :, None]

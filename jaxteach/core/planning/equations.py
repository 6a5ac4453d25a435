"""The linear equations for a policy's cost, and their solution to within the tolerance."""

from functools import partial
from typing import Any, Self

import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics import linalg, loops
from jaxteach.core.numerics.arrays import contract, gather, spread, total
from jaxteach.core.numerics.pytree import PyTree, static
from jaxteach.core.numerics.twofold import Twofold
from jaxteach.core.planning.accuracy import allowed_error, may_gain, tolerance
from jaxteach.core.planning.krylov import Linear, iterate, settled
from jaxteach.core.problem.features import Features, SparseFeatures

_MOST_ROUNDS = 6
# Elimination is many times slower than LAPACK, and holds S² numbers in each lane of a `vmap`.
_MOST_DENSE, _MOST_SPARSE = 1024, 128


class Costs(PyTree):
    """A policy's cost, V = `values` + `rest`, of which `rest` is what rounding drops.

    Attributes:
        sound: Whether the solver met its own test.
        eliminated: Whether it took elimination, which leaves `rest` unknown.
    """

    values: Array
    rest: Array
    sound: Array
    eliminated: Array

    @classmethod
    def none(cls, like: Array) -> Self:
        """Return zeros that vouch for nothing."""
        return cls(jnp.zeros_like(like), jnp.zeros_like(like), jnp.bool_(False), jnp.bool_(False))


class Equations(PyTree):
    """V = cost + Σ moves·V(successors), in which a step is a whole stay in one state.

    With `stopping`, each row of `moves`, `[S, K]`, sums to 1. V is 0 in a state that is not `live`.
    """

    moves: Array
    successors: Array
    stopping: Array
    cost: Array
    live: Array
    sparse: bool = static()

    @classmethod
    def of(cls, chain: Features, cost: Array, discount: Array, live: Array) -> Self:
        """The chain must leave the live states sooner or later, or the discount be below 1."""
        successors = successors_of(chain)[:, 0]
        elsewhere = successors != jnp.arange(len(cost), dtype=successors.dtype)[:, None]
        moves = discount * jnp.where(elsewhere & live[:, None], chain.components[0, :, 0], 0)
        # The chance of leaving is summed from its parts, since 1 − P(stay) cancels when small.
        stopping = jnp.where(live, 1 - discount, 1)
        leaving = stopping + jnp.sum(moves, axis=1)
        shares = stopping / leaving, jnp.where(live, cost, 0) / leaving
        sparse = isinstance(chain, SparseFeatures)
        return cls(moves / leaving[:, None], successors, *shares, live, sparse)

    def residual(self, *parts: Array) -> Array:
        """Return what V = Σ `parts` falls short by. It rounds as V's steps do, and not as V."""
        onward = jnp.sum(self.moves * rises(self.successors, *parts), axis=1)
        return self.cost + onward - self.stopping * sum(parts)

    def solve(self, guess: Array, least: Array, careful: Array) -> Costs:
        """Solve, from `guess`. Only if `careful` does `sound` vouch for the tolerance.

        Care means solving again for the residual until V stands still, even beside the `least`
        cost. That fails at about 1/ε steps, and elimination then takes over.
        """

        def correct(carry: tuple[Costs, Array, Array]) -> tuple[Costs, Array, Array]:
            last, rounds, _ = carry
            right, first = self.residual(last.values, last.rest), rounds == 0
            # A system that is singular to rounding would leave any guess much as it is.
            start = jnp.where(first & self.live & ~careful, guess, 0)
            step = self._solve(self._apply, right, start)
            values, rest = Twofold.of(last.values, last.rest + jnp.where(self.live, step, 0))
            # A value well below 0 betrays a singular system.
            solved = jnp.all(jnp.isfinite(values) & (values >= -1e-3 * jnp.max(jnp.abs(values))))
            if self.sparse:
                # Fused otherwise than in the solver's own test, this may round a little otherwise.
                solved &= settled(right - self._apply(step), 2 * step)
            missed = jnp.abs(self.cost - self._apply(values))
            proved = ~jnp.any(may_gain(-missed, values, self.cost))
            near = ~first & jnp.all(4 * jnp.abs(step) <= allowed_error(values, least))
            still = near & jnp.all(jnp.abs(step) <= tolerance(step.dtype) * least)
            sound = solved & (proved | near | ~careful)
            going = solved & careful & ~still & (rounds + 1 < _MOST_ROUNDS)
            return Costs(values, rest, sound, last.eliminated), rounds + 1, going

        first = Costs.none(self.cost), jnp.int32(0), jnp.bool_(True)
        costs = loops.while_loop(lambda carry: carry[2], correct, first)[0]
        if not self._can_eliminate:
            return costs
        return loops.when(careful & ~costs.sound, self._eliminated, costs)

    def tangent_solve(self, eliminated: Array, slope: Linear, right: Array) -> Array:
        """Solve `slope`(x) = `right`, for the derivative of `residual`, as V was solved for."""

        def solve(apply: Linear, right: Array, transposed: bool = False) -> Array:
            zeros = jnp.zeros_like(right)
            found = self._solve(apply, jnp.where(eliminated, 0, right), zeros, transposed)
            if not self._can_eliminate:
                return found
            axes = int(not transposed), 0
            return loops.when(eliminated, lambda: contract(self._visits(), right, axes), found)

        both = solve, partial(solve, transposed=True)
        solution: Array = lax.custom_linear_solve(lambda x: -slope(x), loops.varying(-right), *both)
        return solution

    @property
    def _can_eliminate(self) -> bool:
        return len(self.cost) <= (_MOST_SPARSE if self.sparse else _MOST_DENSE)

    def _apply(self, values: Array) -> Array:
        return values - jnp.sum(self.moves * gather(values, self.successors), axis=1)

    def _solve(self, apply: Linear, right: Array, guess: Array, transposed: bool = False) -> Array:
        if self.sparse:
            return iterate(apply, right, guess)
        moves = self.moves.T if transposed else self.moves
        return linalg.solve(jnp.eye(len(right), dtype=right.dtype) - moves, right)

    def _eliminated(self) -> Costs:
        values = contract(self._visits(), self.cost)
        return Costs(values, jnp.zeros_like(values), jnp.isfinite(values).all(), jnp.bool_(True))

    def _visits(self) -> Array:
        """Invert the equations with no subtraction, after Grassmann, Taksar and Heyman.

        A pivot is the sum of the chances of going elsewhere, so each entry keeps its precision.
        """
        states = jnp.arange(len(self.cost), dtype=jnp.int32)

        def eliminate(carry: tuple[Array, Array], state: Array) -> tuple[Any, None]:
            table, stopping = carry
            own = states == state
            leaving = stopping[state] + jnp.sum(table[state], where=states > state)
            row, stops = jnp.where(own, 1, table[state]) / leaving, stopping[state] / leaving
            others = jnp.where(own[None], 0, table) + table[:, state, None] * row[None]
            stopping = jnp.where(own, stops, stopping + table[:, state] * stops)
            return (jnp.where(own[:, None], row[None], others), stopping), None

        table = self.moves
        if self.sparse:
            table = jnp.zeros((len(states),) * 2, table.dtype)
            table = table.at[states[:, None], self.successors].add(self.moves)
        visits: Array = loops.scan(eliminate, (table, self.stopping), states)[0][0]
        return visits


def successors_of(kernel: Features) -> Array:
    """Return the state that each slot leads to, as an array that broadcasts to `[S, A, K]`."""
    slots = jnp.arange(kernel.components.shape[-1], dtype=jnp.int32)
    return getattr(kernel, "successors", slots[None, None])


def rises(successors: Array, *parts: Array) -> Array:
    """Return V(h′) − V(h), `[S, ...]`, for V = Σ `parts`. Each part's differences are exact."""
    return total([gather(part, successors) - spread(part, successors) for part in parts])

"""The true learners, as the simulator samples and scores them."""

from collections.abc import Callable
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import weighted_sum
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.numerics.sampling import uniforms
from jaxteach.core.planning.bellman import Solution
from jaxteach.core.problem.features import Features
from jaxteach.core.problem.problem import Learner, Problem, Transition


class Population(PyTree):
    """L learners and the rules that they play by.

    Attributes:
        rows: φ, which all learners share; unless it is signed, as running sums along each row.
        theta: `[L, d]`.
    """

    rows: Features
    theta: Array
    cost: Array
    goal: Array
    allowed: Array
    discount: Array
    jump_target: Array

    @classmethod
    def of(cls, problem: Problem, learner: Learner, **more: Any) -> Self:
        """Gather the parts."""
        rows = learner.features
        if not rows.signed:
            rows = rows.replace(components=_running_sums(rows.components))
        rules = problem.cost, problem.goal, problem.allowed, problem.discount, problem.jump_target
        return cls(rows, learner.theta, *rules, **more)

    def move(self, key: Array, learner: Array, position: Array, action: Array) -> Transition:
        """Draw the learner's answer to an instruction, by inverse CDF from float32 uniforms."""
        draw, jump = uniforms(key).astype(self.theta.dtype)
        theta, slots = self.theta[learner], self.rows.components.shape[-1]
        if self.rows.signed:
            cdf = _running_sums(self.rows.weigh(theta, self.rows.row(position, action)[0]))
            slot = _search(lambda slot: cdf[slot], slots, draw)
        else:
            slot = _search(
                lambda slot: weighted_sum(theta, self.rows.components[:, position, action, slot]),
                slots,
                draw,
            )
        landing = self.rows.successor(position, action, slot)
        jumped = jump >= self.discount
        next_state = jnp.where(jumped, self.jump_target, landing)
        return Transition(position, action, next_state, jumped | self.goal[landing])


class World(Population):
    """A population with its optimal costs, `solution`, which have a leading axis L."""

    solution: Solution

    def regret(self, learner: Array, position: Array, action: Array) -> Array:
        """Return Q* − V*, the expected cost of this instruction over the best one."""
        q, values = self.solution.q[learner, position], self.solution.values[learner, position]
        best = q[self.solution.policy[learner, position]]
        return jnp.where(jnp.isfinite(values), jnp.maximum(q[action] - best, 0), 0)


def _search(cdf: Callable[[Array], Array], slots: int, draw: Array) -> Array:
    """Bisect for the first slot whose running sum exceeds the share `draw` of the last one."""
    last: Array = jnp.int32(slots - 1)
    level = draw * cdf(last)

    def halve(slot: Array, stride: Array) -> tuple[Array, None]:
        passed = (slot + stride <= last) & (cdf(jnp.minimum(slot + stride - 1, last)) <= level)
        return jnp.where(passed, slot + stride, slot), None

    strides = 2 ** np.arange((slots - 1).bit_length(), dtype=np.int32)[::-1]
    return loops.scan(halve, last * 0, jnp.asarray(strides))[0]


def _running_sums(weights: Array) -> Array:
    """Sum along the last axis, so that a slot of weight 0 adds exactly nothing."""
    if isinstance(weights, np.ndarray):
        return weights.cumsum(axis=-1)
    # XLA sums in a tree, whose rounding differs from one slot to the next.
    return lax.cummax(jnp.where(weights > 0, weights.cumsum(axis=-1), 0), axis=weights.ndim - 1)

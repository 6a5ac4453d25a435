"""What is recorded about an episode."""

from enum import IntFlag
from typing import Any, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.teachers.protocol import PlanInfo


class Status(IntFlag):
    """An episode's flags. Once it has ended, exactly one of the first three is set, or `FAILED`.

    Example:
        >>> results = jaxteach.sweep(scenario, jaxteach.RandomTeacher())
        >>> bool((results.status & jaxteach.Status.REACHED).all())
        True
    """

    REACHED = 1
    """The learner reached the goal."""
    TRUNCATED = 2
    """It had not within `max_steps`, so the cost is a lower bound."""
    NOT_ALLOWED = 4
    """The teacher gave an instruction that is not allowed."""
    NOT_CONVERGED = 8
    """A plan stopped at its cap."""
    SET_EMPTY = 16
    """A confidence set missed B, and the nearest point of B stood in for it."""
    BOUND_EXCEEDED = 32
    """A plan's values exceeded the teacher's `value_bound`."""
    FAILED = 64
    """The learner's own rules ended the episode short of the goal. Its cost counts in full."""


ENDED = Status.REACHED | Status.TRUNCATED | Status.NOT_ALLOWED | Status.FAILED


class Outcome(PyTree):
    """One episode's totals, or arrays of them.

    Attributes:
        cost: The cost paid.
        adjusted_cost: V*(h0) + Σ [Q*(h, x) − V*(h)]. It has the mean of `cost` and far less
            variance. It is `inf` if the start, or an instruction, made the goal uncertain.
            Where V* is not known, it is the cost.
        steps: The instructions given.
        plans: The plans made during the episode, shared ones included.
        cut_plans: Those whose set was smaller than B.
        empty_sets: Those whose set missed B.
        status: `Status` flags.
    """

    cost: Array
    adjusted_cost: Array
    steps: Array
    plans: Array
    cut_plans: Array
    empty_sets: Array
    status: Array

    @classmethod
    def start(cls, adjusted_cost: Array) -> Self:
        """Return the totals before the first step."""
        return cls(jnp.zeros_like(adjusted_cost), adjusted_cost, *[jnp.int32(0)] * 5)

    @property
    def reached(self) -> Array:
        """Whether the learner reached the goal."""
        return self.has(Status.REACHED)

    def has(self, flags: Status) -> Array:
        """Return whether any of `flags` is set."""
        return self.status & int(flags) != 0

    def flag(self, flag: Status, condition: ArrayLike) -> Self:
        """Set `flag` if `condition` holds."""
        return self.replace(status=jnp.where(condition, self.status | int(flag), self.status))

    def count(self, plan: PlanInfo) -> Self:
        """Add a plan."""
        counted = self.replace(
            plans=self.plans + 1,
            cut_plans=self.cut_plans + jnp.asarray(plan.cut, jnp.int32),
            empty_sets=self.empty_sets + jnp.asarray(plan.empty, jnp.int32),
        )
        counted = counted.flag(Status.NOT_CONVERGED, jnp.logical_not(plan.converged))
        return counted.flag(Status.SET_EMPTY, plan.empty).flag(Status.BOUND_EXCEEDED, plan.exceeded)


class Trajectory(PyTree):
    """One step of an episode, or arrays of them. After its end, integers are −1 and the rest 0.

    Attributes:
        state: Where the learner was; if that is hidden, what was last observed.
        action: The instruction given.
        next_state: Where it went.
        plans: How many plans had been made by then.
        teacher: What `Teacher.inspect` returned after the step.
    """

    state: Any
    action: Array
    next_state: Any
    plans: Array
    teacher: dict[str, Array]

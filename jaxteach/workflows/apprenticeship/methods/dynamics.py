"""What the loop asks of a system, whether its states are discrete or continuous."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxteach.core.numerics.pytree import PyTree, static


class Trials(PyTree):
    """N trials of H transitions.

    Attributes:
        states: `[N, H + 1, ...]`.
        actions: `[N, H, ...]`.
        sound: `[N, H]`; False from the transition at which a trial diverged.
    """

    states: Array
    actions: Array
    sound: Array


class Plan(PyTree):
    """A policy for a fitted model.

    Attributes:
        policy: In the form that the dynamics take.
        promised: Its utility in that model.
        sound: False if the data gave no model.
    """

    policy: Any
    promised: Array
    sound: Array


class Dynamics(PyTree):
    """The real system, and the statistics that a learner keeps about it."""

    horizon: int = static()

    def run(self, key: Array, policy: Any, count: int) -> Trials:
        """Run `count` trials."""
        raise NotImplementedError

    def returns(self, trials: Trials) -> Array:
        """Return each trial's sum of H + 1 rewards."""
        raise NotImplementedError

    def crashed(self, trials: Trials) -> Array:
        """Return whether each trial crashed."""
        return ~jnp.all(trials.sound, axis=1)

    def utility(self, policy: Any) -> Array:
        """Return a policy's true utility, which only the report may see."""
        raise NotImplementedError

    def idle(self) -> Any:
        """Return a policy to hold before the first plan."""
        raise NotImplementedError

    def statistics(self, demonstrations: Trials) -> Any:
        """Return what the first trials say about the dynamics."""
        raise NotImplementedError

    def updated(self, statistics: Any, trials: Trials) -> Any:
        """Add more trials."""
        raise NotImplementedError


class Planner(PyTree):
    """Steps 2 and 3 of the loop. It reads the rewards and the start, never the transitions."""

    def plan(self, key: Array, dynamics: Any, statistics: Any) -> Plan:
        """Fit a model and plan in it."""
        raise NotImplementedError

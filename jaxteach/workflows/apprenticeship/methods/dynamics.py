"""What the loop asks of a system, whether its states are discrete or continuous."""

from typing import Any, ClassVar

import jax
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
        undefined_gradient: True if the planner met a gradient that is not finite.
        flat_gradient: True if its gradient said nothing.
    """

    policy: Any
    promised: Array
    sound: Array
    undefined_gradient: Array | bool = False
    flat_gradient: Array | bool = False


class Dynamics(PyTree):
    """The real system, and the statistics that a learner keeps about it."""

    SAMPLE: ClassVar[int]

    horizon: int = static()

    def run(self, key: Array, policy: Any, count: int) -> Trials:
        """Run `count` trials."""
        raise NotImplementedError

    def sample(self, policy: Any) -> Trials:
        """Run `SAMPLE` trials. Every policy meets the same draws, which no method ever sees."""
        return self.run(jax.random.key(0, impl="threefry2x32"), policy, self.SAMPLE)

    def earnings(self, trials: Trials) -> Array:
        """Return each step's reward, `[N, H + 1]`."""
        raise NotImplementedError

    def returns(self, trials: Trials) -> Array:
        """Return each trial's sum of H + 1 rewards."""
        return jnp.sum(self.earnings(trials), axis=1)

    def crashed(self, trials: Trials) -> Array:
        """Return whether each trial crashed."""
        return ~jnp.all(trials.sound, axis=1)

    def undefined(self, trials: Trials) -> Array:
        """Return whether each trial ended at an input or a feature that is not finite."""
        return jnp.zeros(len(trials.sound), bool)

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

"""A finite learner whose state is hidden, and the exact filter of beliefs about that state."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.arrays import contract, gather
from jaxteach.core.numerics.pytree import static
from jaxteach.core.problem.spaces import Choices
from jaxteach.core.problem.task import Task


class Pomdp(Task):
    """A finite learner whose state is hidden. Build one with `make_pomdp` or `load_pomdp`.

    Attributes:
        transitions: `[A, S, S]`, the chance of each next state.
        emissions: `[A, S, O]`, the chance of each observation in the state just entered.
        cost: `[S, A]`, expected over what follows. A reward is a negative cost. It is 0 at a goal.
        start: `[S]`, the belief before the first instruction.
        goal: `[S]` booleans. Goals are absorbing, and the episode is seen to end there.
        discount: γ. In a simulation, each step ends the episode with probability 1 − γ.
        rewards: Whether values are reported as rewards, which are negated costs.
        state_names: A name for each state, or None.
        action_names: A name for each instruction, or None.
        observation_names: A name for each observation, or None.

    Example:
        >>> pomdp = jaxteach.builtin("knowledge-tracing").problem
        >>> pomdp
        <Pomdp: 5 states, 2 actions, 3 observations, with a goal>
        >>> belief, chance = pomdp.update(pomdp.start, action=0, observation=1)
        >>> print(f"{chance:.2f}, {belief[0]:.3f}")
        0.36, 0.675
    """

    noun = "a finite learner with a hidden state"

    transitions: Array
    emissions: Array
    cost: Array
    start: Array
    goal: Array
    discount: Array
    rewards: bool = static(default=False)
    state_names: tuple[str, ...] | None = static(default=None)
    action_names: tuple[str, ...] | None = static(default=None)
    observation_names: tuple[str, ...] | None = static(default=None)

    @property
    def instructions(self) -> Choices:
        return Choices(self.cost.shape[1], self.action_names)

    @property
    def observations(self) -> Choices:
        return Choices(self.emissions.shape[2], self.observation_names)

    def __repr__(self) -> str:
        actions, states, observations = self.emissions.shape
        sizes = {"state": states, "action": actions, "observation": observations}
        parts = [f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in sizes.items()]
        if isinstance(self.discount, np.ndarray):
            parts += [f"discount {self.discount:.6g}"] if self.discount < 1 else ["with a goal"]
        return f"<Pomdp: {', '.join(parts)}>"

    def first_belief(self) -> Array:
        """Return `start`, given that the episode did not end before its first instruction."""
        return _first_possible(jnp.where(self.goal, 0, self.start), jnp.asarray(self.start))

    def update(
        self, belief: ArrayLike, action: ArrayLike, observation: ArrayLike
    ) -> tuple[Array, Array]:
        """Apply Bayes' rule to one step that reached no goal. It is a pure JAX function.

        Returns:
            The new belief, and the chance of seeing `observation` and reaching no goal. If that is
            0, the belief starts afresh from the states that could emit `observation`; if there are
            none, the step only moves it.
        """
        transitions = jnp.asarray(self.transitions)
        belief = jnp.asarray(belief, transitions.dtype)
        # One product for all lanes and actions beats copying a matrix into each lane.
        moved = jnp.where(self.goal, 0, contract(belief, transitions, (0, 1))[action])
        emitted = gather(jnp.swapaxes(self.emissions, 1, 2), action, observation)
        likelihood = jnp.where(self.goal, 0, emitted)
        joint = moved * likelihood
        return _first_possible(joint, likelihood, moved, belief), jnp.sum(joint)

    def ends(self, action: Array, observation: Array) -> bool:
        """Return whether, of the states that `action` leads to, only goals emit `observation`."""
        goal = np.asarray(self.goal)
        entered = np.asarray(self.transitions)[action][~goal].any(axis=0)
        emitting = entered & (np.asarray(self.emissions)[action, :, observation] > 0)
        return bool(emitting.any() and goal[emitting].all())


def _first_possible(*weights: Array) -> Array:
    """Normalise the first of `weights` that is not all zeros."""
    chosen = weights[-1]
    for earlier in reversed(weights[:-1]):
        chosen = jnp.where(jnp.sum(earlier) > 0, earlier, chosen)
    return chosen / jnp.sum(chosen)

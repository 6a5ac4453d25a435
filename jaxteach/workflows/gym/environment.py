"""`Environment`'s episodes behind Gymnasium's interface.

Nothing here computes with JAX, which hangs in a process forked from one that has used it.
"""

from typing import Any

import gymnasium
import jax
import numpy as np

from jaxteach.core.numerics.arrays import ULPS, epsilon, weighted_sum
from jaxteach.core.problem.features import SparseFeatures
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.scenarios.scenario import Scenario, require_scenario
from jaxteach.workflows.gym import draws


class LearnerEnv(gymnasium.Env[Any, Any]):
    """See `make_gym_environment`."""

    def __init__(self, scenario: Scenario, max_steps: int) -> None:
        require_scenario(scenario)
        self._max_steps = values.whole("max_steps", max_steps, least=1)
        problem, learner = jax.tree.map(np.asarray, (scenario.problem, scenario.learner))
        self._problem, self._features, self._starts = problem, learner.features, scenario.starts
        self._float = jax.dtypes.canonicalize_dtype(float).type
        self._thetas, self._cost = self._float(learner.theta), self._float(problem.cost)
        self._steps: int | None = None
        self.action_space = gymnasium.spaces.Discrete(problem.num_actions)
        # With no goal, an epiphany leads to one more state.
        self._goal = np.append(problem.goal, True)
        states = problem.num_states + (not problem.goal.any())
        self.observation_space = gymnasium.spaces.Discrete(states)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        learner, start = draws.integers(self._key(), (len(self._thetas), len(self._starts)))
        self._theta, self._position = self._thetas[learner], int(self._starts[start])
        self._steps, self._legal = 0, True
        return self._position, self._info()

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._steps is None:
            raise InputError("call reset before step")
        action = values.whole("action", action, most=self._problem.num_actions - 1)
        key, cost = self._key(), 0.0
        if not self._goal[self._position] and self._steps < self._max_steps:
            self._steps += 1
            self._legal = bool(self._problem.allowed[self._position, action])
            cost = float(self._cost[self._position, action] if self._legal else self._cost.max())
            if self._legal:
                self._position = self._landing(action, *draws.uniforms(key))
        done = bool(self._goal[self._position])
        truncated = not done and self._steps >= self._max_steps
        return self._position, 0.0 - cost, done, truncated, self._info()

    def _landing(self, action: int, draw: float, jump: float) -> int:
        """Draw the next state by inverse CDF, rounding as `TableLearner` does."""
        if jump >= self._float(self._problem.discount):
            return int(self._problem.jump_target)
        features, pair = self._features, (self._position, action)
        weights = features.components[:, *pair]
        if features.signed:
            mixed = self._theta @ self._float(weights)
            noise = ULPS * epsilon(self._float) * (abs(self._theta) @ abs(weights))
            sums = np.where(mixed > noise, mixed, 0).cumsum()
        else:
            sums = np.asarray(weighted_sum(self._theta, self._float(weights.cumsum(axis=1))))
        slot = np.count_nonzero(sums[:-1] <= draw * sums[-1])
        return int(
            features.successors[*pair, slot] if isinstance(features, SparseFeatures) else slot
        )

    def _key(self) -> draws.Key:
        first, second = self.np_random.integers(2**32, size=2, dtype=np.uint32).tolist()
        return first, second

    def _info(self) -> dict[str, Any]:
        allowed = self._problem.allowed[min(self._position, self._problem.num_states - 1)]
        return {"action_mask": allowed.astype(np.int8), "legal": self._legal}

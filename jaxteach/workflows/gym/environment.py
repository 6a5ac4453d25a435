"""The pure environment behind Gymnasium's interface."""

from typing import Any

import gymnasium
import jax
import numpy as np

from jaxteach.core.engine.environment import Environment, EnvironmentState
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.scenarios.environment import make_environment
from jaxteach.host.scenarios.scenario import Scenario


@jax.jit
def _advance(
    environment: Environment, bits: Any, state: EnvironmentState | None, action: int
) -> EnvironmentState:
    key = jax.random.wrap_key_data(bits, impl="threefry2x32")
    return environment.reset(key) if state is None else environment.step(key, state, action)


class LearnerEnv(gymnasium.Env[Any, Any]):
    """See `make_gym_environment`."""

    def __init__(self, scenario: Scenario, max_steps: int) -> None:
        self._environment = make_environment(scenario, max_steps=max_steps)
        self._state: EnvironmentState | None = None
        problem = scenario.problem
        self._actions = problem.num_actions
        self.action_space = gymnasium.spaces.Discrete(problem.num_actions)
        # With no goal, an epiphany leads to one more state.
        states = problem.num_states + (not problem.goal.any())
        self.observation_space = gymnasium.spaces.Discrete(states)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        state = self._move(None, 0)
        return int(state.position), _info(state)

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise InputError("call reset before step")
        state = self._move(self._state, values.whole("action", action, most=self._actions - 1))
        ended = bool(state.terminated), bool(state.truncated)
        return int(state.position), 0.0 - float(state.cost), *ended, _info(state)

    def _move(self, state: EnvironmentState | None, action: int) -> EnvironmentState:
        bits = self.np_random.integers(2**32, size=2, dtype=np.uint32)
        moved: EnvironmentState = _advance(self._environment, bits, state, action)
        self._state = moved
        return moved


def _info(state: EnvironmentState) -> dict[str, Any]:
    return {"action_mask": np.array(state.allowed, np.int8), "legal": bool(state.legal)}

"""To and from Gymnasium, which is an optional dependency."""

from typing import TYPE_CHECKING, Any

from jaxteach.host.scenarios.scenario import Scenario

if TYPE_CHECKING:
    import gymnasium


def make_gym_environment(
    scenario: Scenario, *, max_steps: int = 10_000
) -> "gymnasium.Env[Any, Any]":
    """Return `make_environment` as a Gymnasium environment. It needs the extra `gym`.

    The observation is the learner's state and the reward is minus the cost. `info` holds the
    `action_mask`, `[A]`, and whether the last instruction was `legal`. It runs in NumPy, so a
    forked process, as in `AsyncVectorEnv`, can use it.

    Example:
        >>> environment = jaxteach.make_gym_environment(scenario)
        >>> observation, info = environment.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = environment.step(0)
        >>> reward
        -1.0
    """
    try:
        from jaxteach.workflows.gym.environment import LearnerEnv
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f'{error}; install jaxteach with its extra, ".[gym]"') from error
    return LearnerEnv(scenario, max_steps)

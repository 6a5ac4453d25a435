"""`make_environment`."""

from typing import Any

import jax
import numpy as np

from jaxteach.core.engine.environment import Environment
from jaxteach.core.learners.table import TableLearner
from jaxteach.host.checks import values
from jaxteach.host.scenarios.scenario import Scenario, require_scenario


def make_environment(scenario: Scenario, *, max_steps: int = 10_000) -> Environment:
    """Return a scenario's learners and starts as an `Environment`, in JAX's default float type.

    Example:
        >>> environment = jaxteach.make_environment(scenario, max_steps=50)
        >>> state = environment.reset(jax.random.key(0))
        >>> float(environment.step(jax.random.key(1), state, 0).cost)
        1.0
    """
    require_scenario(scenario)
    rules: Any = (
        np.array(scenario.starts, np.int32),
        np.int32(values.whole("max_steps", max_steps, least=1)),
    )
    dtype = jax.dtypes.canonicalize_dtype(float)
    learners = TableLearner.of(scenario.problem, scenario.learner, dtype)
    placed: Environment = jax.device_put(Environment(learners, *rules))
    return placed

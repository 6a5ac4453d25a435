"""Figure 2 of Wang et al.: a learner that its features describe only to within ε."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from jaxteach.host.scenarios.learner import make_learner
from jaxteach.host.scenarios.problem import make_problem
from jaxteach.host.scenarios.scenario import Scenario, make_scenario


def misspecified(*, epsilon: Annotated[float, Meta(gt=0, le=2 / 3)] = 0.1) -> Scenario:
    """Figure 2: the closest linear model gives the instruction that traps the real learner.

    The instance is ours, made to fit the figure's caption. θ0 is the closest model.
    """

    def kernel(*from_h2: float) -> Any:
        arrives = np.array([[1 - epsilon / 2, 0], epsilon * np.array(from_h2), [1, 1]])
        return np.stack([np.zeros_like(arrives), 1 - arrives, arrives], axis=-1)

    rules: dict[str, Any] = {"goal": [2], "states": ["h0", "h2", "goal"], "actions": ["x1", "x2"]}
    problem = make_problem(components=[kernel(1.5, 1), kernel(0.5, 0)], **rules)
    truth = make_learner(make_problem(transitions=kernel(0, 1.5), **rules))
    return make_scenario(problem, truth, starts=[0], theta0=[0.5, 0.5])

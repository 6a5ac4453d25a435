"""Section 5 of Wang et al.: a linear regressor that takes noisy gradient steps."""

import numpy as np

from jaxteach.core.problem.problem import Problem
from jaxteach.host.checks.options import Count, Positive, Seed, Several, Spread
from jaxteach.host.checks.values import Floats
from jaxteach.host.scenarios.mixture import require_room
from jaxteach.host.scenarios.problem import make_problem
from jaxteach.host.scenarios.scenario import Scenario, make_scenario


def regression(
    *,
    states: Several = 100,
    instructions: Count = 20,
    dimension: Count = 2,
    extent: Positive = 3.0,
    noise: Spread = 1.0,
    learning_rate: Spread = 1.0,
    seed: Seed = 0,
) -> Scenario:
    """The paper's experiment: teach a linear regressor by labelled examples.

    States are weights drawn from [−extent, extent], and the last is the goal. The paper gives only
    δ0² = 0.18; θ = (0.8, 0.2) and θ0 = (0.5, 0.5) are our choice that fits it.
    """
    require_room(states, instructions, max(2, dimension), states)
    random = np.random.default_rng(seed)
    weights = random.uniform(-extent, extent, (states, dimension))
    inputs = random.standard_normal((instructions, dimension))
    labels = inputs @ weights[-1] + noise * random.standard_normal(instructions)
    problem = regression_problem(weights, inputs, labels, states - 1, learning_rate)
    return make_scenario(problem, [0.8, 0.2], theta0=[0.5, 0.5], delta0=0.18**0.5)


def regression_problem(
    weights: Floats, inputs: Floats, labels: Floats, goal: int, learning_rate: float
) -> Problem:
    """One component lands near the gradient step on the squared loss, the other anywhere."""
    errors = weights @ inputs.T - labels
    stepped = weights[:, None] - learning_rate * errors[..., None] * inputs
    # A step that lands exactly on a state goes there.
    closeness = 1 / np.maximum(np.linalg.norm(stepped[:, :, None] - weights, axis=-1), 1e-100)
    attentive = closeness / closeness.sum(axis=-1, keepdims=True)
    return make_problem(
        components=[attentive, np.full_like(attentive, 1 / len(weights))], goal=[goal]
    )

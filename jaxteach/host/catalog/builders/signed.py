"""Features that are not kernels, with θ in a box."""

import itertools

import numpy as np

from jaxteach.errors import InputError
from jaxteach.host.checks.options import Count, Open
from jaxteach.host.scenarios.problem import make_problem
from jaxteach.host.scenarios.scenario import Scenario, make_scenario


def signed(*, dimension: Count = 4, base: Open = 0.25, edge: Open = 1 / 48) -> Scenario:
    """One step from the goal, with signed features and θ in a box.

    An instruction a in {−1, 1}ⁿ reaches the goal with probability `base` + ⟨a, θ⟩. The learners are
    the box's corners, (±edge, …, ±edge, 1).
    """
    if dimension > 12:
        raise InputError(
            f"this gives 2^{dimension} instructions and corners, and the limit is 2^12"
        )
    signs = np.array(list(itertools.product([-1.0, 1.0], repeat=dimension)))
    components = np.zeros((dimension + 1, 2, len(signs), 2))
    components[:-1, 0] = signs.T[..., None] * [-1, 1]
    components[-1, 0] = 1 - base, base
    axes = np.eye(dimension + 1)
    box = {
        "A": np.vstack([axes[:-1], -axes[:-1]]),
        "b": np.full(2 * dimension, edge),
        "A_eq": axes[-1:],
        "b_eq": np.ones(1),
    }
    problem = make_problem(
        components=components, constraints=box, goal=[1], states=["start", "goal"]
    )
    corners = np.column_stack([edge * signs, np.ones(len(signs))])
    return make_scenario(problem, corners, theta0=axes[-1], delta0=edge * dimension**0.5)

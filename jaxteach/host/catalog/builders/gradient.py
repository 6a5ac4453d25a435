"""The gradient-descent learner of Table 2, whose learning rate the teacher does not know."""

import itertools
from typing import Annotated

import numpy as np
from msgspec import Meta

from jaxteach.core.teachers.classical import Rule
from jaxteach.errors import InputError
from jaxteach.host.catalog.builders.building import one_learner_a_type
from jaxteach.host.checks.options import Chance, Count, Positive, Several
from jaxteach.host.checks.values import Floats
from jaxteach.host.scenarios.mixture import make_mixture, require_room
from jaxteach.host.scenarios.scenario import Scenario

Positives = Annotated[tuple[Positive, ...], Meta(min_length=1)]


def gradient(
    *,
    grid: Several = 41,
    learning_rates: Positives = (0.1, 0.3, 0.9),
    directions: Count = 4,
    squared_lengths: Positives = (1.0, 3.0, 9.0),
    tolerance: Positive = 0.125,
    purity: Chance = 0.9,
) -> Scenario:
    """Takes a gradient step on each example's squared loss, at a rate of its own.

    A state is the error w − w* of two weights, kept within [−1, 1]² and on a grid; a step is shared
    between the four nearest grid points so that its mean is exact. An instruction is an input, with
    one of the directions and lengths, and its true label. The goal is an error within `tolerance`.
    Episodes start on the grid's edge. The classical rule is `closest`.
    """
    require_room(
        grid**2, directions * len(squared_lengths), len(learning_rates), 4 * len(learning_rates)
    )
    errors = np.stack(np.meshgrid(*[np.linspace(-1, 1, grid)] * 2, indexing="ij"), axis=-1).reshape(
        -1, 2
    )
    distances = np.linalg.norm(errors, axis=1)
    if distances.min() > tolerance:
        raise InputError(f"no grid point is within the tolerance {tolerance:g} of the target")
    angles = np.pi * (np.arange(directions) + 0.25) / directions
    examples = list(itertools.product(angles, squared_lengths))
    inputs = np.array(
        [np.sqrt(length) * np.array([np.cos(angle), np.sin(angle)]) for angle, length in examples]
    )
    slopes = (errors @ inputs.T)[..., None] * inputs
    problem = make_mixture(
        [_on_grid(errors[:, None] - rate * slopes, grid) for rate in learning_rates],
        goal=distances <= tolerance,
        actions=[
            f"{number}: {np.degrees(angle):.0f}°, |z|² = {length:g}"
            for number, (angle, length) in enumerate(examples)
        ],
    )
    edge = np.flatnonzero(np.abs(errors).max(axis=1) == 1)
    return one_learner_a_type(
        problem, edge[:: max(len(edge) // 16, 1)], purity, {"closest": Rule(potential=distances**2)}
    )


def _on_grid(points: Floats, grid: int) -> tuple[Floats, Floats]:
    places = (np.clip(points, -1, 1) + 1) / 2 * (grid - 1)
    below = np.minimum(np.floor(places), grid - 2)[..., None, :]
    corners = below + np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    return corners @ [grid, 1], np.prod(1 - np.abs(corners - places[..., None, :]), axis=-1)

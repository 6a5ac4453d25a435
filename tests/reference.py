"""Algorithms 1 and 2 of Wang et al. as printed, in plain float64 NumPy.

It shares no code with the library: raw Σ and μ, determinants, and the inner minimum by trying every
face of the simplex. The tests follow it step for step, and the benchmarks time it.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np

TIE = 8 * np.finfo(float).eps


def faces(center, precision):
    """For each face: its plane's point nearest `center`, the squared distance, and Σ⁻¹."""
    size = len(center)
    for count in range(1, size + 1):
        for face in itertools.combinations(range(size), count):
            corners = np.eye(size)[list(face)]
            edges = (corners[1:] - corners[0]).T
            inverse = edges @ np.linalg.solve(edges.T @ precision @ edges, edges.T)
            nearest = corners[0] + inverse @ precision @ (center - corners[0])
            yield nearest, (nearest - center) @ precision @ (nearest - center), inverse


def inner_minimum(center, precision, radius):
    """Return min ⟨θ, ·⟩ over ellipsoid ∩ simplex as a function of `[d, n]`, and (cut, empty)."""
    found = list(faces(center, precision))
    cut = any(distance > radius**2 * (1 + TIE) for _, distance, _ in found[: len(center)])
    nearest, distance, _ = min((f for f in found if f[0].min() >= -1e-12), key=lambda f: f[1])
    if distance > radius**2:
        return (lambda objectives: nearest @ objectives), (True, True)
    if len(center) == 2:
        middle, distance, inverse = found[-1]
        ends = np.clip(
            middle[0] + np.array([-1, 1]) * np.sqrt((radius**2 - distance) * inverse[0, 0]), 0, 1
        )
        points = np.column_stack([ends, 1 - ends])
        return (lambda objectives: (points @ objectives).min(axis=0)), (cut, False)

    within = [face for face in found if face[1] <= radius**2]
    points, distances, inverses = map(np.array, zip(*within, strict=True))

    def minimum(objectives):
        lowest = objectives.min(axis=0)
        objectives = objectives - lowest
        push = inverses @ objectives  # [faces, d, n]
        length = np.sqrt(np.maximum(np.sum(push * objectives, axis=1, keepdims=True), 1e-300))
        theta = points[..., None] - np.sqrt(radius**2 - distances)[:, None, None] * push / length
        inside = (theta.min(axis=1) >= -1e-12) & (np.abs(theta.sum(axis=1) - 1) < 1e-9)
        best = np.sum(theta * objectives, axis=1).min(axis=0, where=inside, initial=np.inf)
        return lowest + np.minimum(best, nearest @ objectives)

    return minimum, (cut, False)


def backup(phi, cost, goal, minimum, nu, values):
    """Line 7 of Algorithm 2."""
    expected = (phi.reshape(-1, len(values)) @ values).reshape(len(phi), -1)
    q = cost + nu * minimum(expected).reshape(cost.shape)
    q[goal] = 0
    return q


def extended_value_iteration(phi, cost, goal, minimum, xi, nu):
    """Algorithm 2."""
    values, previous = np.zeros(len(cost)), np.inf
    while np.max(np.abs(values - previous)) >= xi:
        q = backup(phi, cost, goal, minimum, nu, values)
        values, previous = q.min(axis=1), values
    return q, values


@dataclass
class Log:
    cost: float = 0.0
    actions: list = field(default_factory=list)
    states: list = field(default_factory=list)
    replanned_at: list = field(default_factory=list)
    precisions: list = field(default_factory=list)
    estimates: list = field(default_factory=list)
    cut: int = 0
    empty: int = 0


def teach(
    phi,
    cost,
    goal,
    theta,
    start,
    draws,
    *,
    theta0,
    delta0,
    lam,
    delta,
    bound,
    scale=1.0,
    gamma=1.0,
    max_steps=10_000,
):
    """Algorithm 1. `draws(t)` gives three uniforms: for ties, for the move, and for an epiphany."""
    size, log, state, t, planned_at = len(phi), Log(), start, 0, 0
    precision, moment = lam * np.eye(size), lam * np.asarray(theta0)
    planned_determinant = np.linalg.det(precision)

    def plan(center, shape, radius, xi, nu):
        minimum, (cut, empty) = inner_minimum(center, shape, radius)
        log.cut, log.empty = log.cut + cut, log.empty + empty
        log.replanned_at.append(t)
        return extended_value_iteration(phi, cost, goal, minimum, xi, nu)

    q, values = plan(np.asarray(theta0), np.eye(size), delta0, 1 / lam, 1 / lam)
    while True:
        tie, move, jump = draws(t)
        best = np.flatnonzero(q[state] <= q[state].min() * (1 + TIE))
        action = best[int(tie * len(best))]
        cdf = np.cumsum(theta @ phi[:, state, action])
        landed = np.argmax(goal) if jump >= gamma else np.searchsorted(cdf, move * cdf[-1], "right")
        feature = gamma * phi[:, state, action] @ values
        precision = precision + np.outer(feature, feature)
        moment = moment + feature * values[landed]
        estimate = np.linalg.solve(precision, moment)
        log.cost += cost[state, action]
        log.states.append(state)
        log.actions.append(action)
        log.precisions.append(precision)
        log.estimates.append(estimate)
        state, t = landed, t + 1
        if goal[state] or t == max_steps:
            return log
        if np.linalg.det(precision) >= 2 * planned_determinant or t >= 2 * planned_at + lam:
            planned_at, planned_determinant = t, np.linalg.det(precision)
            noise = bound * np.sqrt(size * np.log(4 * (t**2 + t**3 * bound**2 / lam) / delta))
            nu = gamma if gamma < 1 else 1 - 1 / (lam * t)
            q, values = plan(
                estimate, precision, scale * noise + np.sqrt(lam) * delta0, 1 / (lam * t), nu
            )

"""Tiny random cases, and their least cost in plain NumPy, with no grid and no product code."""

import warnings
from typing import NamedTuple

import numpy as np

import jaxteach

LOST = 1e30  # the cost of a dead end, for sums that cannot hold inf


class Case(NamedTuple):
    """The last state is a goal, and the one before it a goal or a dead end."""

    components: np.ndarray
    thetas: np.ndarray
    shares: np.ndarray
    cost: np.ndarray
    allowed: np.ndarray
    goal: list[int]
    discount: float
    starts: list[int]
    sparse: bool

    @property
    def kernels(self):
        return np.tensordot(self.thetas, self.components, 1)

    def scenario(self):
        tables = {"components": self.components}
        if self.sparse:  # each successor has two slots
            successors = np.tile(np.arange(len(self.cost)), (*self.cost.shape, 2))
            parts = np.concatenate([0.25 * self.components, 0.75 * self.components], axis=-1)
            tables = {"components": parts, "successors": successors}
        rules = {name: getattr(self, name) for name in ("cost", "allowed", "goal", "discount")}
        with warnings.catch_warnings(action="ignore", category=jaxteach.TeachingWarning):
            problem = jaxteach.make_problem(**tables, **rules)
        return jaxteach.make_scenario(problem, self.thetas, starts=self.starts, shares=self.shares)


def random_case(seed, learners, *, loops, states=5, actions=3):
    """Without `loops` every move is to a later state. With them, instruction 0 gives up, dearly."""
    random = np.random.default_rng(seed)
    shape, inner = (learners, states, actions, states), np.arange(states - 2)
    weights = random.gamma(0.5, size=shape) * (random.random(shape) < random.choice([0.6, 1]))
    weights[..., -2] *= random.random(shape[:3]) < 0.15
    weights[..., -1] *= 0.3
    if not loops:
        weights *= np.arange(states) > np.arange(states)[:, None, None]
    weights[..., -1] += weights.sum(axis=-1) == 0
    silent = random.random((states, actions)) < 0.2
    weights[:, silent] = weights[0, silent]
    cost = random.uniform(0.2, 2, (states, actions)) * (random.random((states, actions)) < 0.85)
    allowed = random.random((states, actions)) < 0.9
    allowed[:, 0], cost[-2] = True, 1
    if loops:
        weights[:, inner, 0], cost[inner, 0] = np.eye(states)[-1], 12
    weights[:, -2:] = np.eye(states)[-2:, None]
    mixed = random.choice([0, 0.2])
    return Case(
        components=weights / weights.sum(axis=-1, keepdims=True),
        thetas=(1 - mixed) * np.eye(learners) + mixed * random.dirichlet([1] * learners, learners),
        shares=random.dirichlet([2] * learners),
        cost=cost * 10.0 ** random.integers(-9, 9),
        allowed=allowed,
        goal=[states - 1] + [states - 2] * (random.random() < 0.3),
        discount=random.choice([1, 1, 0.9]),
        starts=[0, *(1 + np.flatnonzero(random.random(states - 3) < 0.4)).tolist()],
        sparse=random.random() < 0.5,
    )


def exact_optimum(case):
    """Search the whole tree of histories of a case with no loops."""
    kernels, trap = case.kernels, len(case.cost) - 2

    def least(state, belief):
        if state in case.goal or not belief.any():
            return 0.0
        if state == trap:
            return belief.sum() * _cost_of_trap(case, np.inf)
        return min(
            case.cost[state, action] * belief.sum()
            + sum(
                least(landing, belief * case.discount * kernels[:, state, action, landing])
                for landing in range(state + 1, len(case.cost))
            )
            for action in np.flatnonzero(case.allowed[state])
        )

    return np.mean([least(start, case.shares) for start in case.starts])


def cost_of_a_good_teacher(case, beliefs=150, steps=60):
    """Point-based iteration on a case with loops. Each vector is a real plan's cost by learner."""
    kernels, states = case.discount * case.kernels, len(case.cost)
    random = np.random.default_rng(0)
    points = np.vstack([case.shares, random.dirichlet([0.4] * len(kernels), beliefs)])
    points[1 : 1 + len(kernels)] = np.eye(len(kernels))
    points[-beliefs // 5 :] *= random.random(points[-beliefs // 5 :].shape) < 0.7
    plans = np.zeros((states, *points.shape))
    plans[:-2] = case.cost[:-2, :1, None]
    plans[-2] = 0 if states - 2 in case.goal else _cost_of_trap(case, LOST * case.cost.max())
    for _, state in np.ndindex(steps, states - 2):
        for action in np.flatnonzero(case.allowed[state]):
            onward = plans * kernels[:, state, action].T[:, None]
            chosen = (points @ onward.swapaxes(1, 2)).argmin(axis=2)
            new = case.cost[state, action] + onward[np.arange(states)[:, None], chosen].sum(axis=0)
            better = np.sum(new * points, axis=1) < np.sum(plans[state] * points, axis=1)
            plans[state, better] = new[better]
    return np.mean([(plans[start] @ case.shares).min() for start in case.starts])


def _cost_of_trap(case, lost):
    return lost if case.discount == 1 else case.cost[-2, 0] / (1 - case.discount)

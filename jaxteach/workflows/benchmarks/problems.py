"""Seeded problems for timing."""

import math
from typing import Any

import numpy as np

from jaxteach.core.numerics.pytree import cast, stack
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.optimistic import OptimisticTeacher
from jaxteach.host.catalog.builders.regression import regression
from jaxteach.host.exact.solve import solve
from jaxteach.host.scenarios.problem import make_problem
from jaxteach.host.scenarios.scenario import Scenario, make_scenario

DISCOUNT = 0.999


def algorithm_1(scenario: Scenario, **settings: Any) -> OptimisticTeacher:
    """Return Algorithm 1 with C just above the true C*, for every implementation alike."""
    largest = float(solve(scenario.problem, scenario.learner).max_cost.max())
    return OptimisticTeacher(value_bound=math.ceil(largest), **settings)


def many_components(size: int = 8) -> Scenario:
    """Return the paper's experiment with a component for each of `size` learning rates."""
    rates = np.linspace(0.2, 1.6, size)
    kernels = [regression(learning_rate=rate).problem.features.components[0] for rate in rates]
    return _with_peaked_learner(make_problem(components=kernels, goal=[99]), "all")


def random_components(size: int = 8) -> Scenario:
    """Return `size` random, peaked components on 100 states and 20 instructions."""
    components = np.random.default_rng(0).dirichlet(np.full(100, 0.1), (size, 100, 20))
    return _with_peaked_learner(make_problem(components=components, goal=[99]), "all")


def slow_learner(levels: int = 20) -> Scenario:
    """Return a ladder on which one episode takes about 100,000 steps."""
    rates = np.array([[2e-4, 1e-4], [1e-4, 2e-4]])[:, None, :, None]
    stay, climb = np.eye(levels)[:, None], np.eye(levels, k=1)[:, None]
    problem = make_problem(components=(1 - rates) * stay + rates * climb, goal=[levels - 1])
    return make_scenario(problem, [0.8, 0.2], starts=[0])


def many_states(states: int = 10_000) -> Scenario:
    """Return a sparse learner: 10 instructions, 10 successors each, and 1% goals."""
    random = np.random.default_rng(0)
    problem = make_problem(
        components=random.dirichlet(np.ones(10), (2, states, 10)),
        successors=random.integers(states, size=(states, 10, 10)),
        goal=range(0, states, 100),
    )
    return _with_peaked_learner(problem, range(1, 100))


def dense_batch(count: int, states: int = 100, actions: int = 20) -> Problem:
    """Return random discounted problems in float32, stacked on a leading axis."""
    problems = (
        _random(np.random.default_rng(seed), states, actions, None) for seed in range(count)
    )
    return stack(cast(problem, np.float32) for problem in problems)


def sparse_problem(states: int = 10_000, actions: int = 10, slots: int = 10) -> Problem:
    """Return one random, sparse, discounted problem in float32."""
    return cast(_random(np.random.default_rng(0), states, actions, slots), np.float32)


def _random(random: np.random.Generator, states: int, actions: int, slots: int | None) -> Problem:
    weights = random.random((states, actions, slots or states))
    return make_problem(
        transitions=weights / weights.sum(axis=-1, keepdims=True),
        successors=random.integers(states, size=weights.shape) if slots else None,
        cost=random.random((states, actions)),
        discount=DISCOUNT,
    )


def _with_peaked_learner(problem: Problem, starts: Any) -> Scenario:
    middle = problem.feasible.base_point()
    theta = 0.6 * problem.feasible.vertices()[0] + 0.4 * middle
    return make_scenario(
        problem, theta, starts=starts, theta0=middle, delta0=float(np.linalg.norm(theta - middle))
    )

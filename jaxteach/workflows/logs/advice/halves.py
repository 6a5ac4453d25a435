"""Fits to random halves of the learners, and what a teacher fitted on one costs on the other.

A saving inside one fitted model mostly reflects that model's noise. So the teacher is fitted on
half of the learners, and the world in which it is scored on the other half.
"""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from jaxteach.core.engine.outcome import Status
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.cycle import CycleTeacher
from jaxteach.core.teachers.information_directed import InformationDirectedTeacher
from jaxteach.errors import TeachingWarning
from jaxteach.host.checks.values import Floats, Mask
from jaxteach.host.exact.solve import evaluate, solve
from jaxteach.host.scenarios.learner import make_learner
from jaxteach.host.scenarios.scenario import make_scenario
from jaxteach.workflows.logs.likelihoods.types import Types
from jaxteach.workflows.logs.models.cells import Tabular
from jaxteach.workflows.sweeps.sweep import sweep

_SEEDS = 200


def split(learners: int, repeats: int, seed: int) -> Mask:
    """Return who is in each random half, and then in each one's other half, `[learners, 2R]`."""
    random = np.random.default_rng([seed, 3])
    first = np.stack([random.permutation(learners) < learners // 2 for _ in range(repeats)], axis=1)
    return np.hstack([first, ~first])


def memberships(cells: Tabular, fit: Any) -> Floats:
    """Return each learner's chance of each type, `[learners, K]`."""
    return np.asarray(softmax(cells.joint(fit.tables, fit.shares), axis=1))


def aligned(cells: Tabular, fit: Types, members: Floats) -> Types:
    """Number a fit's types as those of the whole log, by the learners that they share."""
    _, order = linear_sum_assignment(members.T @ memberships(cells, fit), maximize=True)
    return fit.replace(tables=fit.tables[:, order], shares=fit.shares[order])


def teaching_costs(cells: Tabular, teacher: Types, world: Types, seed: int) -> tuple[Floats, Any]:
    """Return the cost of adaptive teaching and of each baseline, `[4, K]`, and the truncations."""
    believed, start = cells.problem(np.asarray(teacher.tables))
    truth = cells.problem(np.asarray(world.tables))[0]
    learner = make_learner(truth, np.eye(len(world.shares)))
    scenario = make_scenario(
        believed, learner, starts=[start], theta0=teacher.shares, pure_types=True
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TeachingWarning)  # `compare` reports their total
        teachers = [InformationDirectedTeacher(), CycleTeacher()]
        results = sweep(scenario, teachers, seeds=_SEEDS, root_seed=seed % 2**31)
    adaptive, in_turn = results["adjusted_cost"].values.mean(axis=(1, 3, 4), dtype=float)
    random, pooled = fixed_costs(cells, teacher, truth, start)
    truncated = np.count_nonzero(
        results["status"].values & Status.TRUNCATED.value, axis=(1, 2, 3, 4)
    )
    return np.stack([adaptive, random, in_turn, pooled]), truncated


def fixed_costs(cells: Tabular, teacher: Types, truth: Problem, start: int) -> Floats:
    """Return the exact cost of random and of pooled teaching, `[2, K]`."""
    pooled, _ = cells.problem(np.asarray(teacher.pooled)[:, None])
    policies = truth.allowed / truth.allowed.sum(axis=1, keepdims=True), solve(pooled).policy
    types = np.eye(truth.num_components)
    return np.stack([evaluate(truth, policy, types)[:, start] for policy in policies])

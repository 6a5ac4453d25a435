"""Definition 2: how far a learner is from every linear one."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from jaxteach.core.problem.problem import Learner, Problem
from jaxteach.errors import ConvergenceError, InputError
from jaxteach.host.checks.values import Floats
from jaxteach.host.exact.kernel import kernel_matrix
from jaxteach.host.scenarios.learner import point_of
from jaxteach.host.scenarios.scenario import check_same_shape

_GAP = 1e-7
_CUTS_A_ROUND = 16
_MOST_ROUNDS = 2000


def closest_linear_model(problem: Problem, learner: Learner) -> tuple[Floats, float]:
    """Return the θ in B whose worst row is nearest the learner's in total variation, and that ε.

    Args:
        problem: The features.
        learner: One learner, with any features of its own.

    Example:
        >>> figure2 = jaxteach.builtin("misspecified", epsilon=0.1)
        >>> theta, epsilon = jaxteach.closest_linear_model(figure2.problem, figure2.learner)
        >>> theta.round(6), round(epsilon, 6)
        (array([0.5, 0.5]), 0.1)
    """
    check_same_shape(problem, learner)
    if len(thetas := np.atleast_2d(learner.theta)) != 1:
        raise InputError(f"give one learner, not {len(thetas)}")
    pairs, feasible = np.flatnonzero(problem.playable), problem.feasible
    truth = sparse.csr_array(kernel_matrix(learner.replace(theta=thetas[0])))[pairs]
    unclipped = problem.features.replace(signed=False)
    axes: Any = np.eye(problem.num_components)
    parts = [sparse.csr_array(kernel_matrix(Learner(unclipped, axis)))[pairs] for axis in axes]
    base, tangent = feasible.base_point(), feasible.basis()[:, : feasible.dimension]
    normals, offsets = feasible.inequalities()

    # Kelley's cutting planes, in (a step along B's plane, ε). The whole linear programme would have
    # a variable for each transition.
    rows = [np.column_stack([-normals @ tangent, np.zeros(len(offsets))])]
    limits = [normals @ base + offsets]
    theta, lower = base, 0.0
    for _ in range(_MOST_ROUNDS):
        gaps = sum(weight * part for weight, part in zip(theta, parts, strict=True)) - truth
        distances = abs(gaps).sum(axis=1) / 2
        if distances.max(initial=0) <= lower + _GAP:
            return point_of(problem, "theta", theta), float(distances.max(initial=0))
        worst = np.argsort(distances)[-_CUTS_A_ROUND:]
        signs = gaps[worst].sign() / 2
        slopes = np.column_stack([part[worst].multiply(signs).sum(axis=1) for part in parts])
        rows.append(np.column_stack([slopes @ tangent, -np.ones(len(worst))]))
        limits.append(slopes @ (theta - base) - distances[worst])
        tight = {"primal_feasibility_tolerance": 1e-10}
        step = linprog(
            np.eye(rows[0].shape[1])[-1],
            np.vstack(rows),
            np.concatenate(limits),
            bounds=(None, None),
            options=tight,
        ).x
        theta, lower = base + tangent @ step[:-1], step[-1]
    raise ConvergenceError(f"the closest linear model was not found in {_MOST_ROUNDS} rounds")

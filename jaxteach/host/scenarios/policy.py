"""Checks on a stationary policy."""

import numpy as np
from numpy.typing import ArrayLike

from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.scenarios.dust import warn_of_dust_in_policy
from jaxteach.host.scenarios.rows import SUM_TOLERANCE


def probabilities(problem: Problem, given: ArrayLike) -> Floats:
    """Return `[S, A]` probabilities, from those or from an instruction for each state."""
    policy = values.finite("policy", given)
    if policy.shape == problem.goal.shape:
        if (bad := values.first(~np.isin(policy, np.arange(problem.num_actions)))) is not None:
            raise InputError(f"policy: state {bad[0]}: {policy[bad]:g} is not an action")
        return np.asarray(np.take(np.eye(problem.num_actions), policy.astype(int), axis=0))
    if policy.shape != problem.cost.shape:
        wanted = " or ".join(
            map(values.shape_of, (np.asarray(problem.goal), np.asarray(problem.cost)))
        )
        raise InputError(f"policy must have the shape {wanted}, not {values.shape_of(policy)}")
    sums = policy.sum(axis=1)
    if (
        bad := values.first((policy < 0).any(axis=1) | (np.abs(sums - 1) > SUM_TOLERANCE))
    ) is not None:
        raise InputError(
            f"policy: state {bad[0]}: {values.shown(policy[bad])} are not probabilities"
        )
    warn_of_dust_in_policy(problem, policy)
    return np.asarray(policy / sums[:, None])

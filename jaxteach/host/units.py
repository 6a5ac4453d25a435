"""Where the size of a problem's numbers changes what a teacher does, and should not."""

from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jaxteach.core.numerics.arrays import ULPS, epsilon
from jaxteach.core.numerics.pytree import parts
from jaxteach.core.planning.accuracy import least_cost
from jaxteach.core.problem.problem import Problem
from jaxteach.core.problem.task import Task
from jaxteach.core.teachers import settings
from jaxteach.core.teachers.certainty_equivalent import CertaintyEquivalentTeacher
from jaxteach.core.teachers.optimistic import OptimisticTeacher
from jaxteach.core.teachers.optimistic_plans import MOST_SHARED
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.host.exact.solver import HostSolver

_NEAR_ONE = 0.2, 5
# An ulp of V may be this share of a step's cost: in a total, and in what a teacher regresses on.
_IN_TOTALS, _IN_REGRESSION = 0.25, 0.002
# The rounding that a row of signed chances may have.
_IN_CHANCES = 1e-3
# The planner allows for the rounding of terms up to this size.
_HARMLESS_TERMS = 32 * ULPS
# Plans begin to run to their cap where the bound on a backup's rounding is this many times ξ.
_STALLING = 8


def doubts_about_units(
    problem: Problem | Task, teachers: Sequence[Teacher], dtype: str
) -> Iterator[str]:
    """Yield a warning for each way in which the scale of the costs, or the origin of θ, matters."""
    if isinstance(problem, Task):
        return
    teachers = list(_at_any_depth(teachers))
    if problem.features.signed:
        yield from _doubts_about_chances(problem, teachers, dtype)
    yield from _doubts_about_costs(problem, teachers, dtype)


def _doubts_about_costs(problem: Problem, teachers: Sequence[Teacher], dtype: str) -> Iterator[str]:
    paid = np.where(problem.playable & (problem.cost > 0), problem.cost, np.inf).min(axis=1)
    if not (cheapest := paid[np.isfinite(paid)]).size:
        return
    # By the states' cheapest instructions, so that one dear or trifling cost decides nothing.
    small, usual = np.quantile(cheapest, [0.1, 0.5], method="lower")
    learning = [teacher for teacher in teachers if _regresses(teacher, problem)]
    optimistic = any(isinstance(teacher, OptimisticTeacher) for teacher in learning)
    if optimistic and not _NEAR_ONE[0] <= usual <= _NEAR_ONE[1]:
        yield (
            f"Algorithm 1's λ and ξ assume costs near 1, and a step here costs about {usual:.3g}, "
            "so its results depend on the units of cost; rescale the costs"
        )
    largest = small * (_IN_REGRESSION if learning else _IN_TOTALS) / epsilon(dtype)
    # Only unequal costs get there within any episode, and an instruction may be too dear to give.
    if problem.cost.max() > 100 * small:
        value = HostSolver(problem).largest_cost(problem.feasible.base_point())
        if value > largest:
            blurred = "Algorithm 1's and the certainty-equivalent teacher's plans"
            yield (
                f"in {dtype}, rounding at costs to go of {value:.3g} blurs a cost of {small:.3g} "
                f"in {blurred if learning else 'the totals'}; narrow the range of the costs"
                + ', or set dtype = "float64"'
                * (dtype != "float64")
            )


def _doubts_about_chances(
    problem: Problem, teachers: Sequence[Teacher], dtype: str
) -> Iterator[str]:
    """Where B is far from 0, a chance is a small difference of terms that round coarsely."""
    largest = np.abs(problem.feasible.vertices()).max(axis=0)
    rows = np.tensordot(largest, np.abs(problem.features.components).sum(axis=-1), 1)
    if (terms := rows.max(where=problem.playable, initial=0)) <= _HARMLESS_TERMS:
        return
    error = terms * epsilon(dtype)
    cause = (
        f"the chances are differences of terms as large as {terms:.2g}, as where the constraints "
        f"keep θ far from 0, so {dtype} rounds them by up to {error:.2g}"
    )
    remedy = "centre θ on 0" + ', or set dtype = "float64"' * (dtype != "float64")
    if optimistic := [one for one in teachers if isinstance(one, OptimisticTeacher)]:
        value = HostSolver(problem).largest_cost(problem.feasible.base_point())
        if error * value > _STALLING * min(_tolerance(one, problem) for one in optimistic):
            yield f"{cause}, and the optimistic teacher's plans may stall; {remedy}"
            return
    if error > _IN_CHANCES:
        yield f"{cause}; {remedy}"


def _tolerance(teacher: OptimisticTeacher, problem: Problem) -> float:
    """Return about the least ξ that even a short episode needs, which any shared plans set."""
    if teacher.confidence in (None, "ridge") and teacher.share_plans and teacher.inner == "exact":
        with jax.enable_x64(True):
            theta0 = settings.prior_center(problem, teacher.theta0)
            _, lam = settings.radius_and_penalty(problem, theta0, teacher.delta0, teacher.lam)
        return 1 / (float(lam) * MOST_SHARED)
    return float(least_cost(problem)) / 100


def _at_any_depth(teachers: Sequence[Teacher]) -> Iterator[Teacher]:
    for teacher in teachers:
        yield teacher
        yield from _at_any_depth(parts(teacher, Teacher))


def _regresses(teacher: Any, problem: Problem) -> bool:
    """Return whether a teacher learns θ from values."""
    regresses = isinstance(teacher, OptimisticTeacher | CertaintyEquivalentTeacher)
    regresses = regresses and getattr(teacher, "confidence", None) in (None, "ridge")
    return regresses and problem.feasible.dimension > 0 and teacher.delta0 != 0

"""Checked reviewers who forget by FSRS, and what is assumed of them when nothing is given."""

from typing import Any

import numpy as np

from jaxteach.core.problem.memory.fsrs import DEFAULT_WEIGHTS, Fsrs
from jaxteach.core.problem.memory.reviewer import LEAST_STABILITY, Reviewer
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats

GOAL_STABILITY = 365.0
COST_BY_GRADE = 23.0, 11.68, 7.33, 5.6
FIRST_GRADE_CHANCES = 0.24, 0.094, 0.495, 0.171
GRADE_CHANCES_GIVEN_RECALL = 0.224, 0.631, 0.145

WEIGHT_BOUNDS = np.array([
    *[(0.001, 100)] * 4, (1, 10), (0.001, 4), (0.001, 4), (0.001, 0.75), (0, 4.5), (0, 0.8),
    (0.001, 3.5), (0.001, 5), (0.001, 0.25), (0.001, 0.9), (0, 4), (0, 1), (1, 6), (0, 2), (0, 2),
    (0, 0.8), (0.1, 0.8),
]).T  # fmt: skip
"""`[2, 21]`: the least and the most that FSRS-6 allows each weight."""

_LONGEST_GOAL = 36_500
_OLDER_VERSIONS = {17: "FSRS-4.5", 19: "FSRS-5"}
# Four chances, each written to two places, can miss 1 by this much.
_SUM_TOLERANCE = 0.02 + 1e-9
# A bound that was stored in float32 can come back just outside itself.
_BOUND_TOLERANCE = 1e-6


def make_reviewers(
    fsrs: Any = DEFAULT_WEIGHTS,
    goal_stability: Any = GOAL_STABILITY,
    cost_by_grade: Any = COST_BY_GRADE,
    first_grade_chances: Any = FIRST_GRADE_CHANCES,
    grade_chances_given_recall: Any = GRADE_CHANCES_GIVEN_RECALL,
) -> Reviewer:
    """Return L reviewers, stacked in float64. Each argument is one for all, or one for each."""
    parts: dict[str, Any] = {
        "fsrs": _weights(fsrs),
        "goal_stability": _goals(goal_stability),
        "cost_by_grade": _costs(cost_by_grade),
        "first_grade_chances": _chances("first_grade_chances", first_grade_chances, 1),
        "grade_chances_given_recall": _chances(
            "grade_chances_given_recall", grade_chances_given_recall, 2
        ),
    }
    count = max(map(len, parts.values()))
    for name, part in parts.items():
        if len(part) not in (1, count):
            raise InputError(f"{name} is given for {len(part)} learners, and there are {count}")
        parts[name] = np.repeat(part, count // len(part), axis=0)
    return Reviewer(Fsrs(parts.pop("fsrs")), **parts)


def checked_goal(value: Any) -> float:
    """Return one goal stability, in days."""
    return values.number("goal_stability", value, above=LEAST_STABILITY, most=_LONGEST_GOAL)


def _goals(value: Any) -> Floats:
    several = values.is_list(value) and len(value)
    return np.array([checked_goal(one) for one in (value if several else [value])])


def _weights(value: Any) -> Floats:
    weights = values.finite("fsrs", value)
    if weights.ndim and (version := _OLDER_VERSIONS.get(weights.shape[-1])):
        raise InputError(
            f"fsrs has {weights.shape[-1]} weights, as {version} does, and FSRS-6 needs 21; "
            "optimise again in a newer Anki, or fit the review log"
        )
    rows, (least, most) = _rows("fsrs", weights, 21, "w0 to w20"), WEIGHT_BOUNDS
    inside = np.clip(weights, least, most)
    if (bad := values.first(abs(weights - inside) > _BOUND_TOLERANCE * inside)) is not None:
        raise InputError(
            f"fsrs{values.brackets(bad)} is {weights[bad]:.8g}, and FSRS-6 keeps that weight "
            f"between {least[bad[-1]]:g} and {most[bad[-1]]:g}"
        )
    return inside.reshape(rows.shape)


def _costs(value: Any) -> Floats:
    costs = values.finite("cost_by_grade", value)
    rows = _rows("cost_by_grade", costs, 4, "for the grades 1 to 4")
    if (bad := values.first(costs <= 0)) is not None:
        raise InputError(f"cost_by_grade{values.brackets(bad)} must be above 0, not {costs[bad]:g}")
    return rows


def _chances(name: str, value: Any, lowest_grade: int) -> Floats:
    chances = values.finite(name, value)
    rows = _rows(name, chances, 5 - lowest_grade, f"for the grades {lowest_grade} to 4")
    if (bad := values.first(chances < 0)) is not None:
        raise InputError(f"{name}{values.brackets(bad)} is {chances[bad]:g}, not a probability")
    sums = np.asarray(chances.sum(axis=-1))
    if (bad := values.first(abs(sums - 1) > _SUM_TOLERANCE)) is not None:
        raise InputError(f"{name}{values.brackets(bad)} sums to {sums[bad]:.6g}, not 1")
    # Chances that are already right stay as they are, so that saving and loading changes nothing.
    return np.asarray(rows / np.where(abs(sums - 1) > 1e-12, sums, 1).reshape(-1, 1))


def _rows(name: str, array: Floats, size: int, meaning: str) -> Floats:
    if array.ndim not in (1, 2) or array.shape[-1] != size or not array.size:
        found = len(array) if array.ndim == 1 else values.shape_of(array)
        raise InputError(f"{name} needs {size} numbers, {meaning}, not {found}")
    return array.reshape(-1, size)

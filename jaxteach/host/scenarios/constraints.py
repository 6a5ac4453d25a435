"""From Aθ ≤ b and A_eq·θ = b_eq to a `Polytope`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linprog

from jaxteach.core.problem.feasible.polytope import Polytope
from jaxteach.errors import InputError
from jaxteach.host.checks.values import Floats, brackets, finite, known_keys, shown

MOST_CONES = 4096
_FLAT = 1e-9  # a relative width that counts as none
_NUDGE = 1e-7  # moves each inequality apart, so that exactly `dimension` meet at each vertex

_EMPTY = "no θ meets them all"
_UNBOUNDED = "they leave θ unbounded; add limits such as θ ≥ 0 and a sum of 1"


def make_polytope(constraints: Any, size: int) -> Polytope:
    """Return the set of θ, `[size]`, that meet `constraints`: `A`, `b`, `A_eq` and `b_eq`."""
    if not isinstance(constraints, Mapping):
        raise InputError(f"expected a table of A, b, A_eq and b_eq, not {shown(constraints)}")
    known_keys(constraints, ("A", "b", "A_eq", "b_eq"))
    upper, equal = _system(constraints, "A", "b", size), _system(constraints, "A_eq", "b_eq", size)
    center, tangent, normals, slack = _interior(upper, equal)
    rank = tangent.shape[1]
    bases, nudges = _bases(normals, slack) if rank else (np.zeros((1, 0), int), slack)

    inverses = np.linalg.inv(normals[bases])
    points = -np.einsum("cij,cj->ci", inverses, slack[bases])
    touching = np.abs(points @ normals.T + slack) <= _FLAT * np.abs(points).max(initial=0)
    _, firsts, owners = np.unique(touching, axis=0, return_index=True, return_inverse=True)
    duals = np.zeros((len(bases), len(normals), rank))
    duals[np.arange(len(bases))[:, None], bases] = inverses.transpose(0, 2, 1)
    used = np.unique(bases)
    full_normals = normals[used] @ tangent.T
    parts: dict[str, Any] = {
        "corners": center + points[firsts] @ tangent.T,
        "axes": np.hstack([tangent, null_space(tangent.T) if rank else np.eye(size)]),
        "normals": full_normals,
        "offsets": slack[used] - full_normals @ center,
        "unslack": np.linalg.pinv(full_normals) if rank else full_normals.T,
        "owners": owners.reshape(-1).astype(np.int32),
        "tilts": -np.einsum("cij,cj->ci", inverses, nudges[bases]) @ tangent.T,
        "duals": duals[:, used] @ tangent.T,
    }
    return Polytope(**parts, rank=rank)


def _system(constraints: Mapping[str, Any], left: str, right: str, size: int) -> Floats:
    """Return rows (a, b), with a of unit length."""
    if (constraints.get(left) is None) != (constraints.get(right) is None):
        raise InputError(f"give {left} and {right} together")
    if constraints.get(left) is None:
        return np.zeros((0, size + 1))
    matrix, bound = finite(left, constraints[left]), finite(right, constraints[right]).reshape(-1)
    matrix = np.atleast_2d(matrix) if matrix.size else np.zeros((0, size))
    if matrix.shape != (len(bound), size):
        raise InputError(
            f"{left} must be {brackets((len(bound), size))}, a row for each entry of {right} and "
            f"a column for each component, not {brackets(matrix.shape)}"
        )
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return np.asarray(np.column_stack([matrix, bound]) / np.where(lengths > 0, lengths, 1))


def _interior(upper: Floats, equal: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return an inner point, B's tangent basis, and the normals and slack there, in that basis."""
    while True:
        point = np.linalg.lstsq(equal[:, :-1], equal[:, -1])[0]
        tangent = null_space(equal[:, :-1], rcond=_FLAT) if len(equal) else np.eye(len(point))
        normals, slack = -upper[:, :-1] @ tangent, upper[:, -1] - upper[:, :-1] @ point
        lengths = np.linalg.norm(normals, axis=1)
        tolerance = _FLAT * max(1, np.abs(point).max())
        missed = np.abs(equal[:, :-1] @ point - equal[:, -1]) > tolerance
        if missed.any() or np.any(slack[lengths <= _FLAT] < -tolerance):
            raise InputError(_EMPTY)
        kept = lengths > _FLAT
        upper = upper[kept]
        normals = normals[kept] / lengths[kept, None]
        slack = slack[kept] / lengths[kept]
        if tangent.shape[1] == 0:
            return point, tangent, normals, slack
        if len(normals) <= tangent.shape[1] or np.linalg.matrix_rank(normals) < tangent.shape[1]:
            raise InputError(_UNBOUNDED)
        # The centre of the largest ball inside.
        widen = np.append(np.zeros(tangent.shape[1]), -1)
        ball = linprog(
            widen, np.column_stack([-normals, np.ones(len(slack))]), slack, bounds=(None, None)
        )
        if ball.x is None or ball.x[-1] < -tolerance:
            raise InputError(_UNBOUNDED if ball.x is None else _EMPTY)
        if ball.x[-1] > tolerance:
            return point + tangent @ ball.x[:-1], tangent, normals, slack + normals @ ball.x[:-1]
        # No ball fits, so the inequalities that stop it are equalities in disguise.
        tight = ball.ineqlin.marginals < -_FLAT
        upper, equal = upper[~tight], np.vstack([equal, upper[tight]])


def _bases(normals: Floats, slack: Floats) -> tuple[Any, Floats]:
    """Walk the edges of the nudged polytope. Qhull would do, but cannot be stopped at a limit.

    Returns the inequalities that meet at each vertex, and how far each was nudged, in any unit.
    """
    nudges = np.random.default_rng(0).uniform(1, 2, len(slack))
    slack = slack + _NUDGE * slack.min() * nudges

    def blocker(point: Floats, direction: Floats) -> tuple[int, Floats]:
        rates = normals @ direction / np.linalg.norm(direction)
        if rates.min() > -_FLAT:
            raise InputError(_UNBOUNDED)
        reach = np.where(
            rates <= -_FLAT, (slack + normals @ point) / -np.minimum(rates, -_FLAT), np.inf
        )
        return int(reach.argmin()), point + reach.min() * direction / np.linalg.norm(direction)

    point: Floats = np.zeros(normals.shape[1])
    start: list[int] = []
    while len(start) < len(point):
        row, point = blocker(
            point, null_space(normals[start])[:, 0] if start else np.eye(len(point))[0]
        )
        start.append(row)
    found = [tuple(sorted(start))]
    seen = set(found)
    for basis in found:
        edges = np.linalg.inv(normals[list(basis)])
        for leaving in range(len(basis)):
            entering, _ = blocker(-edges @ slack[list(basis)], edges[:, leaving])
            neighbour = tuple(sorted((*basis[:leaving], entering, *basis[leaving + 1 :])))
            if neighbour not in seen:
                seen.add(neighbour)
                found.append(neighbour)
        if len(found) > MOST_CONES:
            raise InputError(f"the polytope has over {MOST_CONES:,} corners, which is the limit")
    return np.array(found), nudges

"""Warnings for a chance that rounding left, as in 1 − 0.7 − 0.3, where it makes a cost infinite.

The chance is kept, since it may be meant.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxteach.core.numerics.arrays import ULPS, epsilon
from jaxteach.core.problem.features import SparseFeatures
from jaxteach.core.problem.problem import Problem
from jaxteach.errors import TeachingWarning
from jaxteach.host.checks.values import Floats, Mask, first
from jaxteach.host.scenarios.rows import LARGEST_DUST, Places, find_dust


def warn_of_dust_in_rows(problem: Problem, name: str, dust: Mask) -> None:
    """Warn of `dust`, `[d, S, A, K]`, that a corner of B, or its middle, cannot afford."""
    if not dust.any() or not _can_be_endless(problem):
        return
    weights = np.asarray(problem.features.components)
    # A slot may have had a repeat of its successor added to it.
    dust = dust & (weights > 0) & (weights < LARGEST_DUST)
    for kept, added in _supports(problem, weights, dust):
        if (place := _fatal(problem, kept, added)) is not None:
            component = int(np.moveaxis(dust, 0, -1)[place].argmax())
            at = f"{name}[{component}]" if name == "components" else name
            pair = _places(problem).pair(*place[:2])
            _warn(problem, f"{at}: {pair}", weights[component, *place], place)
            return


def warn_of_dust_in_theta(problem: Problem, thetas: Floats) -> None:
    """Warn of a mixture's weight, in `thetas`, `[L, d]`, that alone leads to a dead end."""
    dust = find_dust(thetas)
    if problem.features.signed or not dust.any() or not _can_be_endless(problem):
        return
    moves, dusty = np.asarray(problem.features.components) > 0, np.flatnonzero(dust.any(axis=1))
    alike = np.unique(np.sign(thetas[dusty]) + dust[dusty], axis=0, return_index=True)[1]
    for theta, slight in zip(thetas[dusty[alike]], dust[dusty[alike]], strict=True):
        kept = moves[(theta > 0) & ~slight].any(axis=0)
        if (place := _fatal(problem, kept, moves[slight].any(axis=0))) is not None:
            component = np.argmax(slight & np.moveaxis(moves, 0, -1)[place])
            _warn(problem, f"theta: component {component}", theta[component], place)
            return


def warn_of_dust_in_policy(problem: Problem, policy: Floats) -> None:
    """Warn of an instruction's chance, in `policy`, `[S, A]`, that alone leads to a dead end."""
    dust = find_dust(policy)
    if not dust.any() or not _can_be_endless(problem):
        return
    moves = np.any(np.asarray(problem.features.components) > 0, axis=0)
    # A policy makes one row of each state's rows.
    kept, added, landings = (
        table.reshape(len(policy), 1, -1)
        for table in (
            moves & ((policy > 0) & ~dust)[..., None],
            moves & dust[..., None],
            _landings(problem),
        )
    )
    if (found := _first_fatal(kept, added, landings, np.asarray(problem.goal))) is not None:
        place = found[0], *divmod(found[2], moves.shape[2])
        _warn(problem, f"policy: {_places(problem).pair(*place[:2])}", policy[place[:2]], place)


def _can_be_endless(problem: Problem) -> bool:
    return bool(problem.discount == 1 and problem.horizon is None and problem.goal.any())


def _supports(problem: Problem, weights: Floats, dust: Mask) -> Iterator[tuple[Mask, Mask]]:
    """Yield the moves without the dust, and those that it adds, at B's corners and its middle."""
    if not problem.features.signed:
        kept = (weights > 0) & ~dust
        yield from zip(kept, dust, strict=True)
        if len(weights) > 1:
            yield np.asarray(kept.any(axis=0)), np.asarray(dust.any(axis=0))
        return
    for theta in (*problem.feasible.vertices(), problem.feasible.base_point()):
        noise = ULPS * epsilon(float) * np.tensordot(np.abs(theta), np.abs(weights), 1)
        kept = np.tensordot(theta, weights * ~dust, 1) > noise
        yield kept, np.tensordot(theta, weights * dust, 1) > noise


def _fatal(problem: Problem, kept: Mask, added: Mask) -> tuple[int, ...] | None:
    playable = np.asarray(problem.playable)[..., None]
    return _first_fatal(
        kept & playable, added & playable, _landings(problem), np.asarray(problem.goal)
    )


def _first_fatal(kept: Mask, added: Mask, landings: Any, goal: Mask) -> tuple[int, ...] | None:
    """Return a move in `added`, `[S, A, K]`, that risks a goal which `kept` is sure of."""
    if not added.any():
        return None
    # SciPy is slow to import.
    from jaxteach.host.scenarios.graph import sure_moves

    safe = sure_moves(kept, landings, goal)
    unsure = ~(goal | safe.any(axis=1))
    if not unsure.any() or not (risks := added & safe[..., None] & unsure[landings]).any():
        return None
    lost = ~(goal | sure_moves(kept | added, landings, goal).any(axis=1))
    return first(risks & lost[landings])


def _landings(problem: Problem) -> Any:
    if isinstance(problem.features, SparseFeatures):
        return np.asarray(problem.features.successors)
    return np.broadcast_to(np.arange(problem.num_states), problem.features.components.shape[1:])


def _places(problem: Problem) -> Places:
    return Places(problem.state_names, problem.action_names)


def _warn(problem: Problem, at: str, chance: float, place: tuple[int, ...]) -> None:
    warnings.warn(
        f"{at}: a chance of {chance:.2g}, at the level of rounding, alone makes a cost infinite: "
        f"it leads to {_places(problem).state(_landings(problem)[place])}, from which the goal is "
        "not sure. If it is left over from a sum, write 0",
        TeachingWarning,
        stacklevel=4,
    )

"""Checks on the rows of φ. Rows at a goal, and of instructions not allowed, are never read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxteach.core.numerics.arrays import epsilon
from jaxteach.core.problem.feasible.interface import FeasibleSet
from jaxteach.core.problem.feasible.simplex import Simplex
from jaxteach.core.problem.features import DenseFeatures, Features, SparseFeatures
from jaxteach.errors import InputError
from jaxteach.host.checks.values import Floats, Mask, first

# Rows typed to six digits, or summed in float32, are this close to 1.
SUM_TOLERANCE = 1e-4
_ROUNDING = 1e-12
# What a sum near 1 leaves over, in epsilons. Anything smaller, such as 1e-20, was meant.
_LEAST, _MOST = 2.0**-12, 16
LARGEST_DUST = _MOST * epsilon(np.float32)


@dataclass(frozen=True)
class Places:
    """Names states and instructions in messages."""

    states: tuple[str, ...] | None
    actions: tuple[str, ...] | None

    def state(self, state: int) -> str:
        """Name a state."""
        return f"state {state}" + (f" ({self.states[state]!r})" if self.states else "")

    def pair(self, state: int, action: int) -> str:
        """Name a state and an instruction."""
        label = f" ({self.actions[action]!r})" if self.actions else ""
        return f"{self.state(state)}, action {action}{label}"


def find_dust(chances: Floats) -> Mask:
    """Mark the entries at rounding's level: float64's, or float32's in a row of float32 numbers."""
    dust = (chances > _LEAST * epsilon(float)) & (chances < LARGEST_DUST)
    if dust.any():
        marked = np.asarray(dust.any(axis=-1))
        rows = chances[marked]
        with np.errstate(over="ignore"):
            single = np.all(rows == rows.astype(np.float32), axis=-1, keepdims=True)
        coarse = single & (rows > _LEAST * epsilon(np.float32))
        dust[marked] &= coarse | (rows < _MOST * epsilon(float))
    return dust


def make_features(
    key: str,
    weights: Floats,
    successors: Floats | None,
    feasible: FeasibleSet,
    playable: Mask,
    places: Places,
) -> Features:
    """Check and normalise `weights`, `[d, S, A, K]`, in place. Unread rows become self-loops."""
    weights[:, ~playable] = 0
    signed = not isinstance(feasible, Simplex)

    def where(component: int, state: int, action: int) -> str:
        return (
            f"{key}{f'[{component}]' if key == 'components' else ''}: {places.pair(state, action)}"
        )

    if (bad := first(~np.isfinite(weights))) is not None:
        raise InputError(f"{where(*bad[:3])}: entry {bad[3]} is {weights[bad]}, not a probability")
    states, actions = np.nonzero(~playable)
    targets = None if successors is None else _successors(successors, weights, places)
    if signed:
        _merge_repeats(weights, targets)
        for vertex in feasible.vertices():
            at = f"{key}, at the corner θ = {np.round(vertex, 6).tolist()} of the constraints"
            _check_kernel(np.tensordot(vertex, weights, 1), playable, at, places, SUM_TOLERANCE)
        weights /= np.where(playable, np.tensordot(feasible.base_point(), weights.sum(-1), 1), 1)[
            ..., None
        ]
        # Any row's sums make a vector whose product with every θ in B is 1.
        unit = weights.sum(axis=-1).reshape(len(weights), -1)[:, playable.argmax()]
    else:
        for component, kernel in enumerate(weights):
            at = f"{key}[{component}]" if key == "components" else key
            if kernel.min() < -_ROUNDING:
                kernel[find_dust(-kernel)] = 0
            _check_kernel(kernel, playable, at, places, _ROUNDING)
        np.maximum(weights, 0, out=weights)
        _merge_repeats(weights, targets)
        weights /= np.where(playable, weights.sum(axis=-1), 1)[..., None]
        unit = np.ones(len(weights))
    weights[:, states, actions, states if targets is None else 0] = unit[:, None]
    components: Any = weights
    if targets is not None:
        return SparseFeatures(components, targets, signed=signed)
    return DenseFeatures(components, _constant_components(weights, playable), signed=signed)


def _check_kernel(kernel: Floats, playable: Mask, at: str, places: Places, slack: float) -> None:
    if (bad := first(kernel < -slack)) is not None:
        raise InputError(
            f"{at}: {places.pair(*bad[:2])}: entry {bad[2]} is {kernel[bad]:.6g}, "
            f"and a probability cannot be negative"
        )
    sums = kernel.sum(axis=-1)
    if (bad := first(playable & (np.abs(sums - 1) > SUM_TOLERANCE))) is not None:
        hint = "; if it cannot be played, say so in `allowed`" if sums[bad] == 0 else ""
        raise InputError(f"{at}: {places.pair(*bad)}: the row sums to {sums[bad]:.6g}, not 1{hint}")


def _successors(successors: Floats, weights: Floats, places: Places) -> Any:
    """Padding may point anywhere, as −1 does; it is turned to point at its own state."""
    count, used = len(successors), (weights != 0).any(axis=0)
    valid = (successors >= 0) & (successors < count) & (successors == np.floor(successors))
    if (bad := first(used & ~valid)) is not None:
        raise InputError(
            f"successors: {places.pair(*bad[:2])}: entry {bad[2]} is {successors[bad]:g}, "
            f"not a state from 0 to {count - 1}"
        )
    return np.where(used, successors, np.arange(count)[:, None, None]).astype(np.int32)


def _merge_repeats(weights: Floats, successors: Any) -> None:
    """Give each successor one slot: entropies, and signed weights, make sense only once added."""
    if successors is None:
        return
    order = np.argsort(successors, axis=-1, kind="stable")
    repeated = np.diff(np.take_along_axis(successors, order, axis=-1), axis=-1) == 0
    for rank in reversed(range(repeated.shape[-1])):
        states, actions = np.nonzero(repeated[..., rank])
        kept, dropped = order[states, actions, rank], order[states, actions, rank + 1]
        weights[:, states, actions, kept] += weights[:, states, actions, dropped]
        weights[:, states, actions, dropped], successors[states, actions, dropped] = 0, states


def _constant_components(weights: Floats, playable: Mask) -> tuple[int, ...]:
    """Find the components whose rows are equal but for rounding, and make them equal."""
    state, action = first(playable) or (0, 0)
    constant = []
    for component, table in enumerate(weights):
        row = table[state, action].copy()
        if all(
            np.allclose(rows[used], row, 1e-14, 0)
            for rows, used in zip(table, playable, strict=True)
        ):
            table[playable] = row
            constant.append(component)
    return tuple(constant)

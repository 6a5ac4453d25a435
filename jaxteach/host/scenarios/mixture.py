"""`make_mixture`: a problem from one kernel, or one function, for each kind of learner."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError, located
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.runtime.machine import require_memory, size_text
from jaxteach.host.scenarios.problem import make_problem
from jaxteach.host.scenarios.sparse import holds_sparse, sparse_tables

MOST_BYTES = 2 * 10**9


def make_mixture(
    kernels: Sequence[Any],
    *,
    num_states: int | None = None,
    num_actions: int | None = None,
    **rules: Any,
) -> Problem:
    """Return the problem whose components are `kernels`. It is sparse if they all are.

    Args:
        kernels: Each is an array `[S, A, S]`; or a pair of successors and probabilities, both
            `[S, A, K]`, with any K of its own; or a JAX function of a state and an instruction
            that returns one row in either form; or SciPy's sparse matrices, as for `make_problem`.
        num_states: S, if there are functions.
        num_actions: A, likewise.
        **rules: `cost`, `goal` and the other arguments of `make_problem`.

    Example:
        >>> def kind(favourite):
        ...     def row(state, action):
        ...         chance = jnp.where(action == favourite, 0.8, 0.1)
        ...         return jnp.array([state, state + 1]), jnp.array([1 - chance, chance])
        ...
        ...     return row
        >>> ladder = jaxteach.make_mixture([kind(0), kind(1)], num_states=9, num_actions=2, goal=8)
        >>> print(f"{jaxteach.solve(ladder, [1, 0]).values[0]:.1f}")
        10.0
    """
    if not values.is_list(kernels) or not len(kernels):
        raise InputError(
            f"kernels must be a list with one for each component, not {values.shown(kernels)}"
        )
    tables, swapped = [], rules.get("layout") == "action-first"
    for number, kernel in enumerate(kernels):
        with located(f"kernels[{number}]"):
            if callable(kernel):
                kernel = _tabulated(kernel, num_states, num_actions, len(kernels))
            tables.append(_table(kernel, swapped))
            if (shape := tables[-1][1].shape[:2]) != tables[0][1].shape[:2]:
                states, actions = shape[::-1] if swapped else shape
                raise InputError(f"it has {states} states and {actions} actions, unlike kernels[0]")
    if all(successors is None for successors, _ in tables):
        return make_problem(components=[weights for _, weights in tables], **rules)
    return make_problem(**_on_common_slots(tables), **rules)


def require_room(states: float, actions: int, components: int, slots: float) -> None:
    """Refuse, before building it, a problem whose features would be too large to hold."""
    size = 8 * min(states, 1e100) * actions * components * min(slots, 1e100)
    if size > MOST_BYTES:
        count = f"{int(states):,}" if states < 1e15 else "over 1e15"
        raise InputError(
            f"this gives up to {count} states, whose features would take {size_text(size)}; "
            f"the limit is {size_text(MOST_BYTES)}"
        )
    require_memory(3 * size, "building this problem", "use fewer states, or ask for more memory")


def _tabulated(row: Callable[..., Any], states: Any, actions: Any, components: int) -> Any:
    if states is None or actions is None:
        raise InputError("a function needs num_states and num_actions")
    states = values.whole("num_states", states, least=1)
    actions = values.whole("num_actions", actions, least=1)
    with jax.enable_x64(True):
        slots = max(leaf.size for leaf in jax.tree.leaves(jax.eval_shape(row, 0, 0)))
        require_room(states, actions, components, slots)
        table = jax.jit(jax.vmap(jax.vmap(row, (None, 0)), (0, None)))
        return jax.tree.map(np.asarray, table(jnp.arange(states), jnp.arange(actions)))


def _table(kernel: Any, swapped: bool) -> tuple[Floats | None, Floats]:
    if holds_sparse(kernel, 3):
        return sparse_tables("it", kernel, 3, swapped)[::-1]
    paired = (
        isinstance(kernel, tuple | list)
        and len(kernel) == 2
        and values.floats("its first part", kernel[0]).ndim == 3
    )
    successors = values.floats("successors", kernel[0]) if paired else None
    weights = values.floats("probabilities", kernel[1] if paired else kernel)
    if weights.ndim != 3 or weights.shape != (
        successors.shape if successors is not None else (*weights.shape[:2], weights.shape[swapped])
    ):
        raise InputError(
            f"expected [S][A][S], or successors and probabilities that are both [S][A][K], "
            f"not {values.shape_of(weights)}"
        )
    return successors, weights


def _on_common_slots(tables: list[tuple[Floats | None, Floats]]) -> dict[str, Any]:
    """Give each row one slot for each successor that any component can reach."""
    parts = [
        np.indices(weights.shape)[2] if successors is None else successors
        for successors, weights in tables
    ]
    owners = np.repeat(np.arange(len(tables)), [part.shape[2] for part in parts])
    weights = np.concatenate([weights for _, weights in tables], axis=2)
    successors = np.where(weights != 0, np.concatenate(parts, axis=2), np.inf)
    order = np.argsort(successors, axis=2)
    successors, weights = (
        np.take_along_axis(array, order, axis=2) for array in (successors, weights)
    )
    slots = np.cumsum(successors != np.insert(successors[..., :-1], 0, np.nan, axis=2), axis=2) - 1
    states, actions, _ = used = np.nonzero(weights)
    shape = *weights.shape[:2], slots[used].max(initial=0) + 1
    require_room(shape[0], shape[1], len(tables), shape[2])
    components, common = np.zeros((len(tables), *shape)), np.zeros(shape)
    np.add.at(components, (owners[order[used]], states, actions, slots[used]), weights[used])
    common[states, actions, slots[used]] = successors[used]
    return {"components": components, "successors": common}

"""`make_problem`: from arrays to a checked `Problem`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from jaxteach.core.problem.feasible.interface import FeasibleSet
from jaxteach.core.problem.feasible.simplex import Simplex
from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError, located
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats, Mask, brackets, first, floats
from jaxteach.host.scenarios.dust import warn_of_dust_in_rows
from jaxteach.host.scenarios.rows import Places, find_dust, make_features
from jaxteach.host.scenarios.sparse import holds_sparse, sparse_tables


def make_problem(
    *,
    transitions: ArrayLike | None = None,
    components: ArrayLike | None = None,
    successors: ArrayLike | None = None,
    cost: ArrayLike = 1.0,
    goal: ArrayLike = (),
    discount: float = 1.0,
    horizon: int | None = None,
    allowed: ArrayLike | None = None,
    constraints: Mapping[str, ArrayLike] | None = None,
    states: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
    layout: Literal["state-first", "action-first"] = "state-first",
) -> Problem:
    """Check a teaching problem and return it, as float64 NumPy arrays that JAX converts on use.

    Args:
        transitions: `[S, A, S]`, for a known learner. Give this or `components`. SciPy's sparse
            matrices stay sparse: give a list of them along the first axis, or that list stacked.
        components: The features φ, `[d, S, A, S]`. A list of d kernels, of either kind, will do.
        successors: `[S, A, K]`, for the sparse form; the last axis above is then K.
        cost: `[S, A]`, or one number.
        goal: States, by number or name, or `[S]` booleans. They become absorbing and free.
        discount: γ. At each step the learner jumps to the goal with probability 1 − γ.
        horizon: The number of decisions that `solve` plans for.
        allowed: `[S, A]` booleans. The rows and costs of the other pairs are ignored.
        constraints: `A`, `b`, `A_eq` and `b_eq`, for θ in {Aθ ≤ b, A_eq·θ = b_eq} and not in the
            simplex. Components may then be negative.
        states: A name for each state. Where names are numbers, a number that could be one
            state's name and another's index is refused; a name in quotes never is.
        actions: A name for each instruction, likewise.
        layout: `"action-first"` if `transitions`, `components` and `successors` have the axis A
            before S, as pymdptoolbox has it. `cost` and `allowed` are always `[S, A]`.

    Raises:
        InputError: It names the state, the instruction and the value at fault.

    Example:
        >>> one_step = jaxteach.make_problem(transitions=[[[0.75, 0.25]], [[0, 1]]], goal=[1])
        >>> jaxteach.solve(one_step).values
        array([4., 0.])
    """
    if (transitions is None) == (components is None):
        raise InputError("give exactly one of `transitions`, for a known learner, and `components`")
    key = "components" if transitions is None else "transitions"
    weights, targets = _tables(
        key, components if transitions is None else transitions, successors, layout
    )
    size, *shape, _ = weights.shape
    places = Places(
        values.names("states", states, shape[0]), values.names("actions", actions, shape[1])
    )
    goals = state_mask("goal", goal, shape[0], places.states)
    discount = values.number("discount", discount, least=0, most=1)
    horizon = None if horizon is None else values.whole("horizon", horizon, least=1)
    if discount == 1 and horizon is None and not goals.any():
        raise InputError(
            "with no goal, costs add up for ever: give a goal, a horizon or a discount below 1"
        )
    legal = _allowed(allowed, shape, goals, places)
    playable = legal & ~goals[:, None]
    feasible = _feasible(constraints, size, key)
    dust = find_dust(weights)
    parts: dict[str, Any] = {
        "features": make_features(key, weights, targets, feasible, playable, places),
        "cost": _cost(cost, playable, places),
        "goal": goals,
        "allowed": legal,
        "discount": np.asarray(discount),
    }
    problem = Problem(
        **parts,
        feasible=feasible,
        horizon=horizon,
        state_names=places.states,
        action_names=places.actions,
    )
    warn_of_dust_in_rows(problem, key, dust)
    return problem


def state_mask(name: str, given: Any, count: int, labels: Sequence[str] | None) -> Mask:
    """Return `[count]` booleans for states given by number, by name or as booleans."""
    mask = np.zeros(count, bool)
    mask[state_list(name, given, count, labels)] = True
    return mask


def state_list(name: str, given: Any, count: int, labels: Sequence[str] | None) -> list[int]:
    """Return the numbers of states given by number, by name or as booleans."""
    items = list(given) if values.is_list(given) or isinstance(given, set) else [given]
    if items and all(np.ndim(item) == 0 and np.asarray(item).dtype == bool for item in items):
        if len(items) != count:
            raise InputError(
                f"{name} as booleans needs one for each of {count} states, not {len(items)}"
            )
        return np.flatnonzero(items).tolist()
    states = [values.index(f"{name} state", item, count, labels) for item in items]
    if len(states) == count > 2 and max(states) <= 1:
        raise InputError(
            f"{name} looks like a mask of 0s and 1s; list the states, or use true and false"
        )
    return states


def _tables(key: str, given: Any, successors: Any, layout: str) -> tuple[Floats, Floats | None]:
    swapped = values.choice("layout", layout, ("state-first", "action-first")) == "action-first"
    axes = ["d"] * (key == "components") + (["A", "S"] if swapped else ["S", "A"])
    if holds_sparse(given, len(axes) + 1):
        if successors is not None:
            raise InputError(f"{key} holds sparse matrices, so it needs no `successors`")
        given, successors = sparse_tables(key, given, len(axes) + 1, swapped)
    weights = floats(key, given)
    found = values.shape_of(weights)
    wanted = brackets([*axes, "S" if successors is None else "K"])
    if weights.ndim != len(axes) + 1 or weights.size == 0:
        raise InputError(f"{key} must have the shape {wanted}, not {found}")
    weights = weights.reshape(-1, *weights.shape[-3:])
    targets = None if successors is None else floats("successors", successors)
    if targets is not None and targets.shape != weights.shape[1:]:
        raise InputError(
            f"successors must have the shape {brackets(weights.shape[1:])}, to match {key}, "
            f"not {values.shape_of(targets)}"
        )
    if swapped:
        weights = np.ascontiguousarray(weights.swapaxes(1, 2))
        targets = None if targets is None else targets.swapaxes(0, 1)
    if targets is None and weights.shape[1] != weights.shape[3]:
        hint = "for the sparse form, give `successors` too"
        if weights.shape[2] == weights.shape[3] and not swapped:
            hint = (
                'it looks like [A][S][S]: swap those axes or, in Python, pass layout="action-first"'
            )
        raise InputError(f"{key} must have the shape {wanted}, not {found}; {hint}")
    return weights, targets


def _pair_table(name: str, given: Any, shape: Sequence[int]) -> Floats:
    table = given if values.is_sparse(given) else floats(name, given)
    if table.shape not in ((), tuple(shape)):
        raise InputError(
            f"{name} must have the shape [S][A] = {brackets(shape)}, not {values.shape_of(table)}"
        )
    return np.broadcast_to(floats(name, table), shape)


def _allowed(given: Any, shape: Sequence[int], goals: Mask, places: Places) -> Mask:
    table = _pair_table("allowed", True if given is None else given, shape)
    if (bad := first((table != 0) & (table != 1))) is not None:
        raise InputError(f"allowed: {places.pair(*bad)}: {table[bad]:g} is not true or false")
    allowed: Mask = (table == 1) | (goals & ~table.any(axis=1))[:, None]
    if (bad := first(~np.asarray(allowed.any(axis=1)))) is not None:
        raise InputError(f"allowed: {places.state(*bad)} is not a goal, and has no action")
    return allowed


def _cost(given: Any, playable: Mask, places: Places) -> Floats:
    cost = np.where(playable, _pair_table("cost", given, playable.shape), 0.0)
    if (bad := first(~np.isfinite(cost) | (cost < 0))) is not None:
        hint = "; forbid an action with `allowed`" if cost[bad] == np.inf else ""
        raise InputError(
            f"cost: {places.pair(*bad)}: {cost[bad]:g} is negative or not finite{hint}"
        )
    return cost


def _feasible(constraints: Any, size: int, key: str) -> FeasibleSet:
    if constraints is None:
        return Simplex(size)
    if key == "transitions":
        raise InputError("`constraints` bound θ, so they go with `components`, not `transitions`")
    # SciPy's solvers are slow to import.
    from jaxteach.host.scenarios.constraints import make_polytope

    with located("constraints"):
        return make_polytope(constraints, size)

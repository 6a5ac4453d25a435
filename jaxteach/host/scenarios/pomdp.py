"""`make_pomdp` and `make_pomdp_scenario`: finite learners with a hidden state, checked."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jaxteach.core.learners.pomdp import PomdpLearner
from jaxteach.core.problem.pomdp import Pomdp
from jaxteach.errors import InputError, located
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats, brackets, first, shape_of
from jaxteach.host.runtime.machine import require_memory
from jaxteach.host.scenarios.graph import sure_pairs
from jaxteach.host.scenarios.problem import state_mask
from jaxteach.host.scenarios.rows import SUM_TOLERANCE, Places
from jaxteach.host.scenarios.task import TaskScenario

LARGEST_COST = 1e30
# A sum may be out by what rounding each entry to four decimals explains, up to a limit.
_ROUNDED, _MOST_ROUNDED = 5.01e-5, 1.001e-3
# What 1 − p − q leaves where it should be 0.
_RESIDUE = 1e-12


def make_pomdp(
    transitions: ArrayLike,
    emissions: ArrayLike,
    *,
    cost: ArrayLike | None = None,
    reward: ArrayLike | None = None,
    start: ArrayLike | None = None,
    goal: ArrayLike = (),
    discount: float = 1.0,
    states: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
    observations: Sequence[str] | None = None,
) -> Pomdp:
    """Check a finite learner whose state is hidden, and return it as float64 NumPy arrays.

    Args:
        transitions: `[A, S, S]`, a matrix for each instruction. Rounded rows are renormalised.
        emissions: `[A, S, O]`, the chance of each observation in the state just entered; or
            `[S, O]`, for all instructions.
        cost: `[S, A]`, or one number; by default 1.
        reward: The same, in place of `cost`. Values are then reported as rewards.
        start: `[S]` chances; by default equal for all states but the goals.
        goal: States, by number or name, or `[S]` booleans. They become absorbing and free.
        discount: γ. At each step the episode ends with probability 1 − γ.
        states: A name for each state.
        actions: A name for each instruction.
        observations: A name for each observation.

    Raises:
        InputError: It names the state, the instruction and the value at fault.

    Example:
        >>> teach, test = [[0.7, 0.3], [0, 1]], [[1, 0], [0, 1]]
        >>> blind, telling = [[0.5, 0.5], [0.5, 0.5]], [[0.8, 0.2], [0.1, 0.9]]
        >>> reward = [[0, 0], [0, 1]]
        >>> jaxteach.make_pomdp([teach, test], [blind, telling], reward=reward, discount=0.9)
        <Pomdp: 2 states, 2 actions, 2 observations, discount 0.9>
    """
    moves, signals = _tables(transitions, emissions)
    width, size, seen = signals.shape
    places = Places(values.names("states", states, size), values.names("actions", actions, width))
    goals = state_mask("goal", goal, size, places.states)
    moves[:, goals] = np.arange(size) == np.flatnonzero(goals)[:, None]
    normalise(moves, lambda action, state: f"transitions: {places.pair(state, action)}")
    normalise(signals, lambda action, state: f"emissions: {places.pair(state, action)}")
    parts: dict[str, Any] = {
        "transitions": moves,
        "emissions": signals,
        "cost": _cost(cost, reward, goals, width, places),
        "start": _start(start, goals),
        "goal": goals,
        "discount": np.asarray(values.number("discount", discount, least=0, most=1)),
    }
    if parts["discount"] == 1 and not goals.any():
        raise InputError("with no goal, costs add up for ever: give a goal or a discount below 1")
    return Pomdp(
        **parts,
        rewards=reward is not None,
        state_names=places.states,
        action_names=places.actions,
        observation_names=values.names("observations", observations, seen),
    )


def make_pomdp_scenario(
    pomdp: Pomdp, learner: Pomdp | Sequence[Pomdp] | None = None
) -> TaskScenario:
    """Return the scenario in which teachers believe `pomdp`, and teach `learner`.

    Args:
        pomdp: What teachers know.
        learner: The truth: one `Pomdp` or several, with as many states, instructions and
            observations as `pomdp`, which is the default. Its costs are paid, and its goals and
            discount count.

    Raises:
        InputError: If the shapes differ, or no teacher could be sure to end an episode.

    Example:
        >>> model = jaxteach.builtin("knowledge-tracing").problem
        >>> slower = jaxteach.builtin("knowledge-tracing", learn=0.05).problem
        >>> jaxteach.make_pomdp_scenario(model, [model, slower])
        <TaskScenario: a finite learner with a hidden state, 2 learners>
    """
    require_pomdp("pomdp", pomdp)
    given: Any = pomdp if learner is None else learner
    if not values.is_list(given):
        truths = {"pomdp" if learner is None else "learner": given}
    elif not (truths := {f"learner[{index}]": truth for index, truth in enumerate(given)}):
        raise InputError("learner is an empty list")
    needed = 32 * len(truths) * (pomdp.transitions.size + pomdp.emissions.size)
    require_memory(needed, "these learners", "use fewer learners or states")
    for name, truth in truths.items():
        require_pomdp(name, truth)
        with located(name):
            _require_alike(truth, pomdp)
            _require_ending(truth)
    return TaskScenario(pomdp, PomdpLearner.of(list(truths.values())))


def normalise(rows: Floats, place: Callable[..., str]) -> None:
    """Check rows of chances, and make each sum to 1 in place. `place` names one by its indices."""
    if (bad := first(~((rows >= -_RESIDUE) & (rows <= 1 + _MOST_ROUNDED)))) is not None:
        raise InputError(f"{place(*bad[:-1])}: entry {bad[-1]} is {rows[bad]:g}, not a probability")
    np.maximum(rows, 0, out=rows)
    sums = np.asarray(rows.sum(axis=-1))
    slack = np.clip(_ROUNDED * np.count_nonzero(rows, axis=-1), SUM_TOLERANCE, _MOST_ROUNDED)
    if (bad := first(np.asarray(np.abs(sums - 1) > slack))) is not None:
        raise InputError(f"{place(*bad)}: the chances sum to {sums[bad]:.6g}, not 1")
    rows /= sums[..., None]


def _tables(transitions: ArrayLike, emissions: ArrayLike) -> tuple[Floats, Floats]:
    moves = values.floats("transitions", transitions)
    if moves.ndim != 3 or not moves.size or moves.shape[1] != moves.shape[2]:
        swapped = moves.ndim == 3 and moves.size and len(moves) == moves.shape[2]
        hint = "; it looks like [S][A][S]: swap the first two axes" if swapped else ""
        raise InputError(f"transitions must have the shape [A][S][S], not {shape_of(moves)}{hint}")
    signals, pairs = values.floats("emissions", emissions), moves.shape[:2]
    if signals.shape[:-1] not in (pairs, pairs[1:]) or not signals.size:
        raise InputError(
            f"emissions must have the shape [A][S][O] = {brackets(pairs)}[O], or [S][O], "
            f"not {shape_of(signals)}"
        )
    return moves, signals if signals.ndim == 3 else np.tile(signals, (len(moves), 1, 1))


def _cost(cost: Any, reward: Any, goals: values.Mask, width: int, places: Places) -> Floats:
    if cost is not None and reward is not None:
        raise InputError("give `cost` or `reward`, not both")
    name, given = ("cost", 1 if cost is None else cost) if reward is None else ("reward", reward)
    table, shape = values.floats(name, given), (len(goals), width)
    if table.shape not in ((), shape):
        raise InputError(
            f"{name} must have the shape [S][A] = {brackets(shape)}, not {shape_of(table)}"
        )
    table = np.where(goals[:, None], 0.0, np.broadcast_to(table, shape))
    if (bad := first(~(np.abs(table) <= LARGEST_COST))) is not None:
        raise InputError(
            f"{name}: {places.pair(*bad)}: {table[bad]:g} is not within ±{LARGEST_COST:g}"
        )
    return table if reward is None else 0.0 - table


def _start(given: Any, goals: values.Mask) -> Floats:
    if given is None:
        equal = goals if goals.all() else ~goals
        return equal / np.sum(equal)
    start = values.floats("start", given)
    if start.shape != goals.shape:
        raise InputError(
            f"start must have a chance for each of {len(goals)} states, not {shape_of(start)}"
        )
    normalise(start, lambda: "start")
    return start


def require_pomdp(name: str, given: Any) -> None:
    """Refuse anything else."""
    if not isinstance(given, Pomdp):
        hint = "; pass its `problem`" if isinstance(given, TaskScenario) else ""
        raise InputError(f"{name} must be a Pomdp, not {values.shown(given)}{hint}")


def _require_alike(truth: Pomdp, model: Pomdp) -> None:
    sizes = zip(truth.emissions.shape, model.emissions.shape, strict=True)
    for noun, (found, wanted) in zip(("action", "state", "observation"), sizes, strict=True):
        if found != wanted:
            raise InputError(f"it has {found} {noun}s, and the teacher's model has {wanted}")
        ours, theirs = (getattr(one, f"{noun}_names") for one in (truth, model))
        if ours and theirs and ours != theirs and set(ours) == set(theirs):
            raise InputError(f"its {noun}s are in another order than those of the teacher's model")


def _require_ending(truth: Pomdp) -> None:
    if truth.discount < 1:
        return
    goal, moves = np.asarray(truth.goal), np.asarray(truth.transitions).swapaxes(0, 1)
    safe, _ = sure_pairs(moves.reshape(-1, len(goal)), goal, np.ones(moves.shape[:2], bool))
    if (bad := first((np.asarray(truth.start) > 0) & ~goal & ~safe.any(axis=1))) is not None:
        raise InputError(
            f"an episode that starts in {Places(truth.state_names, None).state(*bad)} may never "
            f"end, whatever is taught: make a goal certain from there, or give a discount below 1"
        )

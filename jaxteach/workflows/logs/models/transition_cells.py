"""A transition log's states and instructions, with a problem to name them or without."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.scenarios.graph import depth
from jaxteach.host.scenarios.mixture import require_room
from jaxteach.host.scenarios.problem import make_problem
from jaxteach.workflows.logs.models.cells import Tabular
from jaxteach.workflows.logs.models.curves import Arrivals, Curve
from jaxteach.workflows.logs.reading.log import Integers, Log
from jaxteach.workflows.logs.reading.table import as_text

ROLES = "state", "action", "next_state"
_CURVE = 500
# A state entered this often, and never left, is a dead end and not just where a log stopped.
_TRAPPED = 5


def renumber(log: Log, problem: Problem) -> None:
    """Number the log's states and instructions as `problem` does. Names win over numbers."""
    # In a problem with no goal, an epiphany leads to one more state.
    added = [] if problem.goal.any() else ["goal"]
    states = [*(problem.state_names or map(str, range(problem.num_states))), *added]
    actions = list(problem.action_names or map(str, range(problem.num_actions)))
    for kind, names in (("state", states), ("action", actions)):
        known = {as_text(name).removesuffix(".0"): at for at, name in enumerate(names)}
        if not any(name.isdecimal() and int(name) != at for name, at in known.items()):
            known |= {str(at): at for at in range(len(names))}
        known |= {as_text(name): at for at, name in enumerate(names)}
        numbers = np.array([known.get(text, -1) for text in log.names[kind]])
        for role in (role for role in ROLES if role.endswith(kind)):
            given, log.codes[role] = log.codes[role], numbers[log.codes[role]]
            if (log.codes[role] < 0).any():
                row = earliest(log, log.codes[role] < 0)
                try:
                    values.choice(kind, log.names[kind][given[row]], names)
                except InputError as error:
                    raise InputError(f"row {log.numbers[row]}: {error}") from None
        log.names[kind] = names


def earliest(log: Log, rows: Any) -> int:
    """Return the place in `log` of the marked row that comes first in its source."""
    return int(np.flatnonzero(rows)[np.argmin(log.numbers[rows])])


def triples(log: Log) -> tuple[Integers, Integers, Integers]:
    """Return the distinct transitions, `[3, C]`, each row's among them, and each one's pair."""
    state, action, landing = (log.codes[role] for role in ROLES)
    _, pair = np.unique(state * len(log.names["action"]) + action, return_inverse=True)
    keys = pair * len(log.names["state"]) + landing
    _, rows, of_row = np.unique(keys, return_index=True, return_inverse=True)
    return np.stack([state[rows], action[rows], landing[rows]]), of_row, pair[rows]


def commonest_start(log: Log) -> int:
    """Return the state in which most learners begin."""
    return int(np.bincount(log.codes["state"][log.firsts]).argmax())


class TransitionCells(Tabular):
    """The cells are the transitions seen. A pair never seen is not allowed.

    A `frame` gives the names, the goal and the costs.
    """

    def __init__(self, log: Log, frame: Problem | None, goal: Sequence[str] | None) -> None:
        if frame is not None:
            renumber(log, frame)
        names = log.names["state"]
        if goal is not None:
            given = goal if values.is_list(goal) else [goal]
            self.goal = [values.index("goal", str(name), len(names), names) for name in given]
        elif frame is not None:
            self.goal = np.flatnonzero(frame.goal).tolist() or [frame.num_states]
        else:
            self.goal = _likely_goal(log)
        log.drop(np.isin(log.codes["state"], self.goal), "starts at a goal")
        self.cost: Any = 1.0
        if frame is not None:
            added = (0, len(names) - frame.num_states), (0, 0)
            self.cost, pairs = np.pad(frame.cost, added), (log.codes["state"], log.codes["action"])
            if (forbidden := ~np.pad(frame.playable, added)[pairs]).any():
                row = log.numbers[earliest(log, forbidden)]
                raise InputError(f"row {row}: the problem does not allow that instruction there")
        self.moves, *cells = triples(log)
        super().__init__(log, *cells)
        self.first = np.flatnonzero(np.diff(self.pair, prepend=-1))
        self.note_thin_pairs(
            {
                pair: f"{log.names['action'][action]!r} in {names[state]!r}"
                for pair, (state, action, _) in enumerate(self.moves.T[self.first].tolist())
            }
        )
        ends = np.setdiff1d(self.moves[2], [*self.moves[0], *self.goal])
        often = np.bincount(log.codes["next_state"])[ends] >= _TRAPPED
        self.traps = ends[often]
        for states, fate in ((self.traps, "be a dead end"), (ends[~often], "lead back")):
            if len(states):
                log.notes.append(
                    f"no row leaves {len(states):,} of the states, such as {names[states[0]]!r}; "
                    f"each is taken to {fate}"
                )

    def problem(self, tables: Floats) -> tuple[Problem, int]:
        (state, action, landing), names = self.moves, self.log.names
        slot = np.arange(len(self.pair)) - self.first[self.pair]
        shape = len(names["state"]), len(names["action"]), int(slot.max()) + 1
        require_room(*shape[:2], tables.shape[1], shape[2])
        weights, successors = np.zeros((tables.shape[1], *shape)), np.zeros(shape, int)
        weights[:, state, action, slot], successors[state, action, slot] = tables.T, landing
        # One learner who stopped in a rare state must not make that state a dead end.
        idle, back = np.setdiff1d(np.arange(shape[0]), state), np.arange(shape[0])
        back[landing] = state
        back[self.traps] = self.traps
        weights[:, idle, :, 0], successors[idle, :, 0] = 1, back[idle, None]
        problem = make_problem(
            components=weights,
            successors=successors,
            allowed=weights.any(axis=(0, 3)),
            goal=self.goal,
            cost=self.cost,
            states=names["state"],
            actions=names["action"],
        )
        return problem, commonest_start(self.log)

    def events(self) -> Integers:
        return np.asarray(np.lexsort((-np.bincount(self.of_row), self.pair))[self.first])

    def progress(self) -> Curve:
        log, landing = self.log, self.log.codes["next_state"]
        begins = np.flatnonzero(log.firsts)
        steps = np.arange(len(landing)) - begins[log.codes["learner"]] + 1
        lengths = np.maximum.reduceat(steps, begins)
        arrival, fall = (
            np.minimum.reduceat(np.where(np.isin(landing, states), steps, np.inf), begins)
            for states in (self.goal, self._dead_ends())
        )
        arrived = np.isfinite(arrival)
        ends = np.where(arrived, arrival, np.minimum(fall, lengths))
        # Where most logs stop early, most rows come before the arrivals.
        last = max(np.quantile(part, 0.99) for part in (steps, arrival[arrived]) if len(part))
        return Arrivals(ends, arrived, np.isfinite(fall), min(int(np.ceil(last)), _CURVE))

    def _dead_ends(self) -> Integers:
        """Return the states from which the log shows no way to the goal, or back."""
        (state, _, landing), count = self.moves, len(self.log.names["state"])
        open_ends = np.ones(count, bool)
        open_ends[state] = open_ends[self.traps] = False
        chain = sparse.csr_array((np.ones(len(state)), (state, landing)), (count, count))
        return np.flatnonzero(np.isinf(depth(chain, open_ends)))


def _likely_goal(log: Log) -> list[int]:
    """Take the states that learners often enter and never leave, or else where most of them end."""
    state, landing, names = log.codes["state"], log.codes["next_state"], log.names["state"]
    entries = np.bincount(landing[state != landing], minlength=len(names))
    entries[state[state != landing]] = 0
    goal, reason = np.flatnonzero(10 * entries > entries.max()).tolist(), "which nobody leaves"
    if not goal:
        goal = [int(np.bincount(landing[np.roll(log.firsts, -1)]).argmax())]
        reason = "where most end"
    shown = ", ".join(repr(names[state]) for state in goal[:5])
    log.notes.append(f"the goal is taken to be {shown}, {reason}; choose with `goal`")
    return goal

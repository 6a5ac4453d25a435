"""`load_pomdp`: what the statements of a file in Cassandra's format mean."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from jaxteach.core.problem.pomdp import Pomdp
from jaxteach.errors import InputError, located
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats, first, shown
from jaxteach.host.files.pomdp_syntax import Statement, is_number, statements
from jaxteach.host.files.pomdp_tables import (
    EVERY,
    Entry,
    expected_payoffs,
    filled,
    require_little_work,
)
from jaxteach.host.files.text import PathLike, read_text
from jaxteach.host.runtime.machine import require_memory
from jaxteach.host.scenarios.pomdp import LARGEST_COST, make_pomdp, normalise
from jaxteach.host.scenarios.rows import Places

TEXT_LIMIT = 64 * 10**6
MOST_ITEMS = 100_000
MOST_CELLS = 50_000_000

_REQUIRED = "discount", "values", "states", "actions", "observations"
_FORMS = {
    "t": "T: action : from : to",
    "o": "O: action : to : observation",
    "r": "R: action : from : to : observation",
}


def is_pomdp_file(path: Path) -> bool:
    """Return whether a file that may hold any kind of problem is one for `load_pomdp`."""
    return path.suffix.lower() == ".pomdp"


def load_pomdp(path: PathLike) -> Pomdp:
    """Read a file in Cassandra's `.pomdp` format.

    With `discount: 1`, the states that are absorbing and free under every instruction are goals.
    The file may have 64 MB, and its transitions and observations 50 million cells, A·S·(S + O).

    Raises:
        InputError: It names the file, the line and the cause.

    Example:
        >>> jaxteach.load_pomdp("examples/two_steps.pomdp")
        <Pomdp: 4 states, 4 actions, 3 observations, with a goal>
    """
    with located(path):
        return parse_pomdp(read_text(path, TEXT_LIMIT))


def parse_pomdp(text: str) -> Pomdp:
    """Return the problem that the text of a file describes."""
    remaining, declared = statements(text), dict[str, Statement]()
    for statement in remaining:
        if statement.keyword in _FORMS:
            return _Reader(declared, statement).read(chain([statement], remaining))
        name = statement.keyword.split()[0]
        if name in declared:
            raise statement.error(f"`{name}` was already given on line {declared[name].line}")
        declared[name] = statement
    raise InputError("the file has no entry `T:`, `O:` or `R:`")


class _Axis:
    """The states, the actions or the observations, as declared by a count or by names."""

    def __init__(self, statement: Statement) -> None:
        self.noun, words = statement.keyword[:-1], statement.words(MOST_ITEMS + 1)
        counted = len(words) == 1 and is_number(words[0])
        count = float(words[0]) if counted else float(len(words))
        if not (1 <= count <= MOST_ITEMS and count.is_integer()):
            raise statement.error(
                f"`{statement.keyword}` needs names or a count, from 1 to the limit of "
                f"{MOST_ITEMS:,}" + (f", not {shown(words[0])}" if counted else "")
            )
        self.count, self.names = int(count), None if counted else tuple(words)
        self._known: dict[str, int | slice] = {"*": EVERY}
        for position, name in enumerate(self.names or ()):
            if is_number(name) or "*" in name or name in self._known:
                cause = "is given twice" if name in words[:position] else "cannot be a name"
                raise statement.error_at_word(f"{self.noun} {shown(name)} {cause}", position)
            self._known[name] = position

    def find(self, word: str, statement: Statement) -> int | slice:
        """Return the index that a name or a number stands for, or `EVERY`."""
        if word not in self._known:
            if not (word.isascii() and word.isdecimal()):
                with located(f"line {statement.line}"):
                    values.choice(self.noun, word[:100], self.names or ())
                raise statement.error(f"unknown {self.noun} {shown(word)}")
            if float(word) >= self.count:
                raise statement.error(
                    f"{self.noun} {shown(word)} is not from 0 to {self.count - 1}"
                )
            self._known[word] = int(float(word))
        return self._known[word]


class _Reader:
    """Holds the declarations, and reads the entries by them."""

    def __init__(self, declared: Mapping[str, Statement], first_entry: Statement) -> None:
        for name in _REQUIRED:
            if name not in declared:
                raise first_entry.error(f"`{name}:` must be given before the first entry")
        self.discount_line = declared["discount"].line
        with located(f"line {self.discount_line}"):
            word = declared["discount"].body.strip()
            discount = float(word) if is_number(word) else word
            self.discount = values.number("discount", discount, least=0, most=1)
        with located(f"line {declared['values'].line}"):
            word = declared["values"].body.strip()[:100].lower()
            self.payoff = values.choice("values", word, ("reward", "cost"))
        states, actions, observations = (_Axis(declared[name]) for name in _REQUIRED[2:])
        cells = actions.count * states.count * (states.count + observations.count)
        if cells > MOST_CELLS:
            raise declared["states"].error(
                f"{states.count:,} states, {actions.count:,} actions and {observations.count:,} "
                f"observations make {cells:,} cells, and the limit is {MOST_CELLS:,}"
            )
        require_memory(32 * cells, "its tables", "use fewer states")
        self.states, self.actions, self.observations = states, actions, observations
        self.axes = {
            "t": (actions, states, states),
            "o": (actions, states, observations),
            "r": (actions, states, states, observations),
        }
        self.shapes = {key: [axis.count for axis in axes] for key, axes in self.axes.items()}
        self.start = self._start(declared.get("start"))

    def read(self, remaining: Iterable[Statement]) -> Pomdp:
        """Return the problem. Every entry is checked before any table is built."""
        entries, writes = {key: list[Entry]() for key in _FORMS}, 0
        for statement in remaining:
            if (key := statement.keyword) not in _FORMS:
                raise statement.error(f"`{key}:` must be given before the first entry")
            entries[key].append(entry := self._entry(statement))
            writes += 0 if key == "r" else entry.writes(self.shapes[key])
            require_little_work(writes, statement.line)
        transitions, emissions = (self._chances(key, entries[key]) for key in "to")
        payoffs = expected_payoffs(entries["r"], transitions, emissions)
        stays = np.count_nonzero(transitions, axis=2) == 1
        stays &= transitions.diagonal(axis1=1, axis2=2) > 0
        goal = stays.all(axis=0) & ~payoffs.any(axis=1) & (self.discount == 1)
        if self.discount == 1 and not goal.any():
            raise InputError(
                f"line {self.discount_line}: with a discount of 1, some state must end the "
                f"episode: one that every action leaves as it is, at a {self.payoff} of 0"
            )
        given: dict[str, Any] = {self.payoff: payoffs}
        return make_pomdp(
            transitions,
            emissions,
            **given,
            start=self.start,
            goal=goal,
            discount=self.discount,
            states=self.states.names,
            actions=self.actions.names,
            observations=self.observations.names,
        )

    def _start(self, statement: Statement | None) -> Floats:
        count = self.states.count
        if statement is None or statement.body.strip().lower() == "uniform":
            return np.full(count, 1 / count)
        words = statement.words(MOST_ITEMS + 1)
        if len(words) > MOST_ITEMS:
            raise statement.error(f"`{statement.keyword}` lists more states than there can be")
        # A lone whole number is a state, unless it is the one state's chance.
        numbered = len(words) == 1 and words[0].isdecimal() and (count > 1 or words[0] == "0")
        if statement.keyword == "start" and not numbered and all(map(is_number, words[:1])):
            start = statement.numbers(count, "the start's chances")
            normalise(start, lambda: f"line {statement.line}: start")
            return start
        if statement.keyword == "start" and len(words) > 1:
            raise statement.error("to start in one of several states, write `start include:`")
        listed = np.zeros(count, bool)
        for word in set(words) & {"*"} or words:
            listed[self.states.find(word, statement)] = True
        possible = ~listed if statement.keyword == "start exclude" else listed
        if not possible.any():
            raise statement.error(f"`{statement.keyword}` leaves no state to start in")
        return np.asarray(possible / np.sum(possible))

    def _entry(self, statement: Statement) -> Entry:
        key, fields = statement.keyword, statement.fields
        left = self.shapes[key][len(fields) :]
        if len(fields) > len(self.axes[key]) or len(left) > 2:
            raise statement.error(
                f"too {'few' if left else 'many'} fields; the form is `{_FORMS[key]}`, and the "
                f"last one or two may give way to a row or a matrix"
            )
        named = (
            axis.find(one, statement) for axis, one in zip(self.axes[key], fields, strict=False)
        )
        place = (*named, *[EVERY] * len(left))
        return Entry(statement.line, place, self._numbers(statement, left))

    def _numbers(self, statement: Statement, shape: Sequence[int]) -> Floats | float:
        key, word = statement.keyword, statement.body.strip()
        least, most = (-LARGEST_COST, LARGEST_COST) if key == "r" else (0, 1.001)
        if not shape and is_number(word) and least <= float(word) <= most:
            return float(word)
        match word[:9].lower(), key, shape:
            case "uniform", "t" | "o", [*_, length]:
                return 1 / length
            case "identity", "t" | "o", [rows, columns] if rows == columns:
                return self._identity
            case "reset", "t", [_, *_]:
                return self.start
        wanted = ("an entry", "a row", "a matrix")[len(shape)] + f" of {key.upper()}"
        numbers = statement.numbers(math.prod(shape), wanted)
        if (bad := first((numbers < least) | (numbers > most))) is not None:
            kind = f"within ±{LARGEST_COST:g}" if key == "r" else "a probability"
            raise statement.error_at_word(f"{numbers[bad]:g} is not {kind}", *bad)
        return numbers.reshape(shape)

    @cached_property
    def _identity(self) -> Floats:
        return np.eye(self.states.count, dtype=bool)

    def _chances(self, key: str, entries: Sequence[Entry]) -> Floats:
        def place(action: int, state: int) -> str:
            pair = Places(self.states.names, self.actions.names).pair(state, action)
            last = next((one for one in reversed(entries) if one.covers(action, state)), None)
            if last is None:
                return f"{key.upper()}: {pair}, which no line gives"
            return f"line {last.line}: {key.upper()}: {pair}"

        table = filled(entries, self.shapes[key])
        normalise(table, place)
        return table

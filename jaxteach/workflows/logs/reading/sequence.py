"""The order of each learner's answers or transitions, and the columns that had no say in it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.workflows.logs.reading import dates, looks
from jaxteach.workflows.logs.reading.order import ranks
from jaxteach.workflows.logs.reading.table import Table
from jaxteach.workflows.logs.reading.ties import changes, refined, sort_rows

_UNUSUAL = "it looks like dates or times, under an unusual name"
_DOUBTS = {
    dates.NUMBERS: "it may hold durations, or other numbers that are no times",
    dates.CLOCKS: "it has times of day, and no dates",
}


@dataclass
class _Ranking:
    """Each row's rank so far.

    Attributes:
        used: By name, what each column that has made it holds.
        ignored: By name, why each other column was not used; None if it would change nothing.
    """

    learner: NDArray[np.intp]
    rank: NDArray[Any]
    used: dict[str, str] = field(default_factory=dict)
    ignored: dict[str, str | None] = field(default_factory=dict)

    def steps(self, column: NDArray[Any], *finer: NDArray[Any]) -> NDArray[Any]:
        """Return the changes in `column` from each of a learner's rows to the next."""
        return changes(self.learner, column, np.lexsort((*finer, self.rank, self.learner)))

    def moved_by(self, finer: NDArray[np.intp]) -> bool:
        """Say whether breaking the ties by `finer` would move a row."""
        return bool(np.any(self.steps(refined(self.rank, finer)) < 0))

    def strays(self, finer: NDArray[np.intp]) -> bool:
        """Say whether the rows are in order so far, and `finer` both rises and falls in ties."""
        as_given = np.argsort(self.learner, kind="stable")
        steps = changes(self.learner, self.rank, as_given)
        within = changes(self.learner, finer, as_given)[steps == 0]
        return bool(np.all(steps >= 0) and np.any(within < 0) and np.any(within > 0))


def in_sequence(
    table: Table, right: NDArray[np.intp] | None, notes: list[str]
) -> tuple[NDArray[np.intp], str]:
    """Return the places that group the rows by learner and sort them, and that order in words.

    `right` marks an answer log's right answers.
    """
    learner = table.columns["learner"].codes
    ranking = _Ranking(learner, np.zeros(len(learner), np.intp))
    if "order" in table.columns:
        ranking.rank, ranking.used[table.names["order"]] = ranks(table)
    roles: list[str] = [role for role in ("date", "clock") if role in table.columns]
    if "clock" in roles and dates.has_dates(table.columns["clock"]):
        roles.reverse()
    for role in roles:
        _try_column(ranking, table, role, notes)
    for role in table.columns:
        if role.startswith("dated "):
            ranking.ignored[table.names[role]] = (
                None if _in_step(ranking, table, role) else _UNUSUAL
            )
    for name, column in table.unused.items():
        if looks.dated(name, column.texts[column.codes]):
            ranking.ignored[name] = _UNUSUAL
    settled = (
        "order" in {*table.columns, *table.mapping} or table.names.get("clock") in ranking.used
    )
    if not settled:
        causes = {name: cause for name, cause in ranking.ignored.items() if cause}
        if causes and not ranking.steps(ranking.rank).all():
            notes += [_ignored(name, cause, ranking) for name, cause in causes.items()]

    if ranking.used:
        cells, progress = _cells(table, ranking, right)
        places, words = sort_rows(learner, ranking.rank, cells, progress, notes)
        keys = ", then ".join(f"the {kind} in {name!r}" for name, kind in ranking.used.items())
        words = f"{keys}, and then {words}"
    else:
        places, words = np.argsort(learner, kind="stable"), "the order of the rows"
    if ranking.ignored:
        words += f"; ignored: {', '.join(map(repr, ranking.ignored))}"
    return places, words


def _try_column(ranking: _Ranking, table: Table, role: str, notes: list[str]) -> None:
    """Break the ties so far by a column that was found by its name, if that is safe."""
    name = table.names[role]
    try:
        finer, kind = dates.guessed_ranks(table, role)
    except InputError as error:
        ranking.ignored[name] = str(error)
        return
    checked = kind == dates.TIMES and "order" in table.columns
    if checked and (back := np.count_nonzero(ranking.steps(finer, finer) < 0)):
        ranking.ignored[name] = None
        cause = f"in the order of {table.names['order']!r}, {back:,} of its times go back"
        notes.append(_ignored(name, cause, ranking))
    elif kind == dates.CLOCKS and dates.TIMES in ranking.used.values() and ranking.strays(finer):
        ranking.ignored[name] = "the dates are in order and it is not, so it may be no 24-hour time"
    elif kind == dates.TIMES or (kind == dates.CLOCKS and dates.TIMES in ranking.used.values()):
        ranking.rank, ranking.used[name] = refined(ranking.rank, finer), kind
    else:
        ranking.ignored[name] = _DOUBTS[kind] if ranking.moved_by(finer) else None


def _in_step(ranking: _Ranking, table: Table, role: str) -> bool:
    """Say whether sorting by a column would surely move no row, as for a date of birth."""
    if not ranking.steps(table.columns[role].codes).any():
        return True
    try:
        return not ranking.moved_by(dates.guessed_ranks(table, role)[0])
    except InputError:
        return False


def _ignored(name: str, cause: str, ranking: _Ranking) -> str:
    kept = next((f"{one} to keep that" for one in ranking.used), "none to keep the rows' own")
    return (
        f"column {name!r} was ignored, and does not order the log ({cause}); "
        f"map order={name} to sort by it, or order={kept} order"
    )


def _cells(
    table: Table, ranking: _Ranking, right: NDArray[np.intp] | None
) -> tuple[list[NDArray[Any]], NDArray[Any]]:
    """Return what tells two rows apart, and a number that tends to rise as a learner goes on."""
    if right is not None:
        return [table.columns["skill"].codes, right], right
    learner, state = ranking.learner, table.columns["state"].codes
    late = ranking.rank > _means(learner, ranking.rank)
    return [state, table.columns["action"].codes], _means(state, late)


def _means(group: NDArray[np.intp], column: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.bincount(group, column) / np.bincount(group))[group]

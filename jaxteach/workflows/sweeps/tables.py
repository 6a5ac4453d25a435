"""A table's rows: one for each teacher and each value of the axes and options in `by`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.host.checks import notes, values
from jaxteach.host.intervals import distrust
from jaxteach.workflows.sweeps.episodes import Arrays, Episodes
from jaxteach.workflows.sweeps.results import AXES
from jaxteach.workflows.sweeps.samples import EVERY_AXIS, Sample

GROUPS = "instance", "learner", "start", "repeat"
# The optimal teacher's do not depend on the seed.
_EXACT = "adjusted_cost", "regret", "cumulative_regret"
# Long runs are taken in pieces of about this many episodes, whose arrays stay in the cache.
_PIECE = 2**17


@dataclass(frozen=True)
class Rows:
    """Some of a teacher's rows, which are worked out together.

    Attributes:
        episodes: All that the table covers.
        by: What the table is split by.
        teacher: Its position.
        instances: The positions of those in `sample`.
        first_repeat: Likewise.
    """

    episodes: Episodes
    by: list[str]
    teacher: int
    instances: NDArray[Any]
    first_repeat: int
    sample: Sample

    def estimate(
        self, name: str, columns: Sequence[str], level: float, *, warn: bool = True
    ) -> Arrays:
        """Return a total's mean, standard error, and interval's ends, as these four columns."""
        kinds = self.episodes.teachers.get("kind")
        optimal = kinds is not None and kinds.iloc[self.teacher] == "optimal"
        found = self.sample.intervals(self.sample.totals[name], level, optimal and name in _EXACT)
        if warn and found.doubtful.any():
            self._distrust()
        if warn and self.sample.lone_learner.any():
            notes.add(
                'there are no errors for {}: unit="learner" takes two learners or more; '
                'give unit="seed" for the error of one learner\'s mean',
                self._subject,
            )
        return dict(zip(columns, found.figures, strict=True))

    @property
    def _subject(self) -> str:
        label = str(self.episodes.ticks["teacher"][self.teacher])
        return repr(label) + f" by {' and '.join(self.by)}" * bool(self.by)

    def _distrust(self) -> None:
        scenarios = self.episodes.options.get("scenario")
        if (
            scenarios is not None
            and "instance" not in self.by
            and (len(set(scenarios[self.instances])) > 1)
        ):
            remedy = 'the scenarios are averaged, each as one draw, unless by="scenario" parts them'
            distrust(self._subject, remedy)
        elif self.sample.learners_drawn:
            distrust(self._subject, "run more learners, or more instances where there are several")
        else:
            distrust(self._subject)


def split_names(episodes: Episodes, by: str | Sequence[str]) -> list[str]:
    """Return `by` as a list of axes and options."""
    return known_names("axis", by, [*GROUPS, *episodes.options])


def known_names(what: str, names: str | Sequence[str], choices: Sequence[str]) -> list[str]:
    """Return one name or several, each once, or say why an option may not be among `choices`."""
    given = values.one_or_several(names)
    try:
        return list(dict.fromkeys(values.choice(what, name, choices) for name in given))
    except InputError as error:
        raise InputError(
            f"{error}. A problem's option is a choice only if it varies between the instances"
        ) from None


def value_text(value: Any) -> str:
    """Write the value of an option or an axis, which an instance may lack."""
    if isinstance(value, float | np.floating):
        return "none" if np.isnan(value) else f"{value:.10g}"
    return str(value) or "none"


def tabulate(episodes: Episodes, by: list[str], describe: Callable[[Rows], Arrays]) -> pd.DataFrame:
    """Return the columns that `describe` gives, after each row's labels, and indexed by teacher."""
    ranks = {name: _ranks(episodes.options[name]) for name in by if name in episodes.options}
    places, figures = defaultdict[str, list[Any]](list), defaultdict[str, list[Any]](list)
    for rows in pieces(episodes, by):
        filled = np.asarray(rows.sample.ran.any(rows.sample.pooled, keepdims=True))
        instance, learner, start, _, repeat = np.nonzero(filled)
        at = {"teacher": np.full(len(instance), rows.teacher), "instance": rows.instances[instance]}
        at |= {"learner": learner, "start": start, "repeat": rows.first_repeat + repeat}
        for axis in {"teacher", *(name if name in GROUPS else "instance" for name in by)}:
            places[axis].append(at[axis])
        for name, column in describe(rows).items():
            figures[name].append(np.broadcast_to(column, filled.shape)[filled])
    if not places:
        return pd.DataFrame()
    if taken := [name for name in by if name in figures]:
        raise InputError(f"the table has a column {taken[0]!r} of its own; rename that coordinate")

    at = {axis: np.concatenate(places.pop(axis)) for axis in list(places)}
    keys = [ranks[name][at["instance"]] if name in ranks else at[name] for name in ("teacher", *by)]
    order = np.lexsort(keys[::-1])
    columns = {
        name: column.array.take(at["teacher"][order]) for name, column in episodes.teachers.items()
    }
    for name in by:
        if name in GROUPS:
            columns[name] = episodes.ticks[name][at[name][order]]
        for option in episodes.options if name == "instance" else ranks.keys() & {name}:
            if option not in figures:
                columns[option] = episodes.options[option][at["instance"][order]]
    columns |= {name: np.concatenate(figures.pop(name))[order] for name in list(figures)}
    return pd.DataFrame(columns, at["teacher"][order], copy=False)


def published(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table as users get it: with numbered rows, and without the settings' JSON."""
    if "settings" in table:
        del table["settings"]
    table.index = pd.RangeIndex(len(table))
    return table


def _ranks(option: NDArray[Any]) -> NDArray[Any]:
    """Number an option's values: numbers as they rise, with NaN last, and text as it comes."""
    ranks, _ = pd.factorize(option, sort=option.dtype.kind in "biuf", use_na_sentinel=False)
    return np.asarray(ranks)


def pieces(episodes: Episodes, by: list[str]) -> Iterator[Rows]:
    """Yield the rows that have an episode: in one piece for each teacher, if `by` is empty."""
    ranks = [_ranks(episodes.options[name]) for name in by if name in episodes.options]
    pooled = tuple(axis for axis in EVERY_AXIS if AXES[axis + 1] not in by)
    drawn = episodes.unit == "learner" and "learner" not in by
    _, instances, *runs, repeats = episodes.totals["status"].shape
    groups = defaultdict[tuple[int, ...], list[int]](list)
    for instance in range(instances):
        groups[tuple(rank[instance] for rank in ranks)].append(instance)
    for teacher in episodes.teachers_that_ran():
        for group in groups.values():
            chosen = slice(None) if len(group) == instances else group
            shares = episodes.shares
            shares = None if shares is None else shares[teacher][chosen, :, None, None, None]
            step = max(_PIECE // int(len(group) * np.prod(runs)), 64) if "repeat" in by else repeats
            for first in range(0, repeats, step):
                totals = {
                    name: array[teacher][chosen, ..., first : first + step]
                    for name, array in episodes.totals.items()
                }
                if totals["status"].any():
                    sample = Sample(totals, pooled, shares, drawn)
                    yield Rows(episodes, by, teacher, np.array(group), first, sample)

"""What the cells of an answer log mean."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Mask
from jaxteach.host.checks.words import RIGHT, WRONG, folded
from jaxteach.workflows.logs.reading import columns
from jaxteach.workflows.logs.reading.names import BLANKS
from jaxteach.workflows.logs.reading.table import Column, Table

JOINT = "~~"
# The words after the usual ones are outcomes in DataShop.
_RIGHT = *RIGHT, "ok"
_WRONG = *WRONG, "error", "bug", "initial_hint", "hint_level_change"
_UNSEEN = "-1", "-1.0"
UNSCORED = *BLANKS, *_UNSEEN
# Retries follow a wrong answer nearly always, and further practice does not.
_NEARLY_ALL = 0.9
_FEW_RETRIES = 5


def with_one_skill_column(table: Table, notes: list[str]) -> Table:
    """Join the columns of a DataShop model of skills, and note if the log has other models."""
    name, found = table.names["skill"], dict(table.columns)
    if "skill" not in table.mapping and (others := columns.other_models(name, table.unused)):
        notes.append(
            f"the skills are those in {name!r}, and not in {', '.join(map(repr, others[:5]))}; "
            "map skill=NAME to choose"
        )
    for role in [role for role in found if role.startswith("skill ")]:
        first, second = found["skill"], found.pop(role)
        codes, pairs = pd.factorize(first.codes * len(second.texts) + second.codes)
        at, also = np.divmod(pairs, len(second.texts))
        texts = [joined([*pair]) for pair in zip(first.texts[at], second.texts[also], strict=True)]
        found["skill"] = Column.of(np.array(texts, object)).take(codes)
    return replace(table, columns=found)


def unscored(table: Table, notes: list[str]) -> dict[str, Mask]:
    """Mark the rows that hold no answer to score, by reason."""
    column, name = table.columns["correct"], table.names["correct"]
    marked = {
        "study row": _among(column, "study"),
        "no score": _among(column, *UNSCORED, "unknown", "ungraded"),
    }
    if unseen := np.count_nonzero(_among(column, *_UNSEEN)):
        notes.append(
            f"a score of -1 is dropped as no answer, in {unseen:,} of the rows; pyBKT lets the "
            "learner learn at such a row, unseen, so its figures will differ"
        )
    if columns.holds_ratings(name, [*table.names.values(), *table.unused]):
        ratings = _numbers(column)
        if 1 < np.nanmax(ratings, initial=0) <= 4:
            marked["reschedule"] = ratings == 0
    if "attempt" in table.columns:
        marked["retry at a step"] = _retries(table)
    if "original" in table.columns:
        # In ASSISTments, 0 marks a part of a problem that is asked after a wrong answer to it.
        flags = _numbers(table.columns["original"])
        if (flags == 1).any() and np.nanmax(flags) == 1:
            marked["not an original problem"] = flags == 0
    return marked


def _retries(table: Table) -> Mask:
    column = table.columns["attempt"]
    attempts = _numbers(column)
    if (bad := values.first(np.isnan(attempts) & ~_among(column, *BLANKS, "."))) is not None:
        raise table.fault("attempt", column.codes[bad[0]], "is not the number of an attempt")
    return np.asarray(attempts > (0 if (attempts == 0).any() else 1))


def kept_retries(table: Table, right: NDArray[np.intp], places: NDArray[np.intp]) -> Iterator[str]:
    """Note rows that look like retries by a column that may mean something else."""
    learner, skill = (table.columns[role].codes[places] for role in ("learner", "skill"))
    same = np.diff(learner) == 0
    for role in filter(table.columns.__contains__, ("try", "step")):
        column, name = table.columns[role], table.names[role]
        if role == "try":
            tries, advice = _numbers(column)[places], f"map attempt={name}"
            again = same & (np.diff(tries) == 1)
            # A count of practice would not start afresh within one skill.
            afresh = same & (np.diff(tries) < 0) & (np.diff(skill) == 0)
            later = np.count_nonzero(tries > np.nanmin(tries, initial=np.inf))
            numbered = afresh.any() and again.sum() >= _NEARLY_ALL * later
        else:
            again = same & (np.diff(column.codes[places]) == 0) & ~column.blank()[places[1:]]
            numbered, advice = False, "number the attempts in a column, and map attempt=NAME"
        before = right[places[:-1]][again]
        if numbered or (len(before) >= _FEW_RETRIES and 1 - before.mean() >= _NEARLY_ALL):
            yield (
                f"by column {name!r}, {len(before):,} rows look like retries at a step, "
                f"and were scored; to drop them, {advice}; to keep them, map attempt=none"
            )
            return


def right(table: Table, threshold: float) -> Mask:
    """Mark the rows whose score reaches `threshold`."""
    threshold, column = values.number("threshold", threshold, above=0), table.columns["correct"]
    scores = np.array([_score(text) for text in column.texts])
    if (bad := values.first(~(scores >= 0))) is not None:
        raise table.fault("correct", bad[0], "is not a score, such as 1, 0, 0.8, true or false")
    if threshold < 1 and (bad := values.first(scores > 1 + 1e-6)) is not None:
        cause = "is above 1; for scores on another scale, give a threshold on that scale"
        raise table.fault("correct", bad[0], cause)
    if threshold > max(scores.max(), 1):
        raise InputError(f"no score reaches the threshold {threshold:g}; 80% is read as 0.8")
    return np.asarray(scores >= threshold)[column.codes]


def joint_skills(table: Table, notes: list[str]) -> tuple[Column, Mask]:
    """Give an answer that has several skills one joint skill, `a~~b`.

    Returns the skills, and the rows that only list an earlier row's answer under another skill.
    """
    skill = table.columns["skill"]
    names = np.array([joined([text]) for text in skill.texts], object)[skill.codes]
    repeats = np.zeros(len(names), bool)
    if (answer := table.columns.get("answer")) is not None:
        rows = pd.DataFrame({role: table.columns[role].codes for role in ("learner", "answer")})
        # A row that repeats another's skill too is another attempt.
        rows["attempt"] = rows.assign(skill=names).groupby([*rows, "skill"]).cumcount()
        shared = rows[rows.duplicated(keep=False) & ~answer.blank()]
        for places in shared.groupby(list(rows)).indices.values():
            group = shared.index.to_numpy()[places]
            names[group[0]], repeats[group[1:]] = joined(names[group].tolist()), True
    if repeats.any() and "answer" not in table.mapping and table.names["skill"] == "skill_name":
        notes.append(
            f"rows with one {table.names['answer']!r} and several skills are one answer in a joint "
            "skill; pyBKT scores the answer in each of them, as answer=none does here"
        )
    return Column.of(names), repeats


def joined(skills: list[str]) -> str:
    """Return the one name of a set of skills."""
    return JOINT.join(
        sorted({part.strip() for text in skills for part in text.split(JOINT)} - {""})
    )


def _among(column: Column, *words: str) -> Mask:
    return np.take([text.casefold() in words for text in column.texts], column.codes)


def _numbers(column: Column) -> NDArray[np.float64]:
    return np.take([_score(text) for text in column.texts], column.codes)


def _score(text: str) -> float:
    word = folded(text)
    if word in _RIGHT + _WRONG:
        return float(word in _RIGHT)
    try:
        score = float(word.removesuffix("%").replace(",", ".")) / (100 if word.endswith("%") else 1)
    except ValueError:
        return math.nan
    return score if math.isfinite(score) else math.nan

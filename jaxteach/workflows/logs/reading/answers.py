"""What the cells of an answer log mean."""

import math
import unicodedata

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.workflows.logs.reading.table import Column, Table

JOINT = "~~"
_RIGHT = "true", "correct", "right", "yes"
_WRONG = "false", "incorrect", "wrong", "no", "hint"
UNSCORED = "", "na", "n/a", "#n/a", "nan", "null", "none", "-", "-1", "-1.0"


def unscored(table: Table) -> dict[str, NDArray[np.bool_]]:
    """Mark the rows that hold no answer, by reason."""
    column = table.columns["correct"]
    words = pd.Series([text.casefold() for text in column.texts], dtype=object)
    reasons = {"study row": ("study",), "no score": UNSCORED}
    return {reason: words.isin(kinds).to_numpy()[column.codes] for reason, kinds in reasons.items()}


def right(table: Table, threshold: float) -> NDArray[np.bool_]:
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


def joint_skills(table: Table) -> tuple[Column, NDArray[np.bool_]]:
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
    return Column.of(names), repeats


def joined(skills: list[str]) -> str:
    """Return the one name of a set of skills."""
    return JOINT.join(
        sorted({part.strip() for text in skills for part in text.split(JOINT)} - {""})
    )


def _score(text: str) -> float:
    word = unicodedata.normalize("NFKC", text).casefold()
    if word in _RIGHT + _WRONG:
        return float(word in _RIGHT)
    try:
        score = float(word.removesuffix("%").replace(",", ".")) / (100 if word.endswith("%") else 1)
    except ValueError:
        return math.nan
    return score if math.isfinite(score) else math.nan

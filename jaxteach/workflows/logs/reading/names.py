"""Names that may not mean what they say: lookalikes, words for a blank, and rounded ids."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from jaxteach.errors import InputError
from jaxteach.host.checks.words import folded
from jaxteach.workflows.logs.reading.table import Table

BLANKS = "", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "none", "-"
_SCIENTIFIC = re.compile(r"(?m)^\d(?:[.,]\d{1,7}[eE]\+?|[eE]\+)(?:09|[1-9]\d)$")
# An id, unlike a time, needs every digit: more than a float holds, or a narrow column shows.
_SCIENTIFIC_ID = re.compile(r"(?m)^\d[.,](?:\d+[eE]\+(?:1[5-9]|[2-9]\d)|\d{1,5}E\+0[78])$")
# A spreadsheet shows six digits of a long number, and keeps fifteen.
_SIX_DIGITS, _FIFTEEN_DIGITS = re.compile(r"\d{6}0{6,}"), re.compile(r"\d{15}0+")


def lookalikes(names: Mapping[str, list[str]]) -> Iterator[str]:
    """Note names that differ only in case, or as 3 and 3.0 do."""
    for role, texts in names.items():
        keys = [re.sub(r"\.0*$", "", folded(text)) for text in texts]
        key, count = Counter(keys).most_common(1)[0]
        if count > 1:
            alike = [repr(text) for text, own in zip(texts, keys, strict=True) if own == key]
            yield f"the {role}s {' and '.join(alike)} look alike, and were kept apart"


def like_blanks(table: Table) -> Iterator[str]:
    """Note names such as `NA`, which programs write for a blank."""
    for role in ("learner", "skill", "card", "state", "action", "next_state"):
        if (column := table.columns.get(role)) is None:
            continue
        # To know nothing is a usual state, and to give nothing a usual instruction.
        words = {*BLANKS} - ({"none", "-"} if role.endswith(("state", "action")) else set())
        for code, text in enumerate(column.texts):
            if text.casefold() in words:
                yield (
                    f"{text!r} in column {table.names[role]!r} looks like a blank, and was read as "
                    f"a name in {(column.codes == code).sum():,} of the rows; to drop them, "
                    "empty those cells"
                )


def lost_digits(table: Table, role: str) -> InputError | None:
    """Find long ids or times that a spreadsheet has rounded, so that different ones are equal."""
    if role not in table.columns:
        return None
    texts = table.columns[role].texts.tolist()
    filled = [text for text in texts if text]
    # A few numbers can be round by chance, but a whole class can be rounded to one.
    patterns = [_SIX_DIGITS] * (len(filled) > 2 or role == "learner")
    of_ids, lines = role in ("learner", "card", "answer"), "\n".join(filled)
    patterns += [_FIFTEEN_DIGITS] * (len(filled) > 2 and of_ids)
    if short := _SCIENTIFIC.search(lines) or (_SCIENTIFIC_ID.search(lines) if of_ids else None):
        example = short[0]
    elif len({*map(len, filled)}) == 1 and any(all(map(one.fullmatch, filled)) for one in patterns):
        example = filled[0]
    else:
        return None
    return table.fault(
        role,
        texts.index(example),
        "has lost digits, as long numbers do when a spreadsheet rounds them, so different ones "
        "may have become one; export the log again, and do not save it from a spreadsheet",
    )

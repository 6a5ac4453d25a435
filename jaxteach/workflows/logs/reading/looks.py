"""Whether some cells look like dates or times, before any attempt to read them."""

import re
from collections.abc import Iterable

_YEAR, _MONTH = r"(?:19|20)\d\d", r"[^\W\d]{3,9}"
DATE = re.compile(
    rf"""(?<![\d.]) (?:
        {_YEAR} [-/.年] (?: \d\d? | {_MONTH} ) [-/.月] \d  # 2024-01-31
      | \d\d? [-/.\ ]\ ? \d\d? [-/.\ ]\ ? {_YEAR}          # 31.1.2024
      | \d\d?/\d\d?/\d\d | \d\d [-.] \d\d [-.] \d\d        # 1/31/24
      | \d\d? \W+ {_MONTH} \W+ {_YEAR} | \d\d?-{_MONTH}-\d\d
      | {_MONTH} \W+ \d\d? (?: st|nd|rd|th )? \W+ (?: [\d:]+ \W .* )? {_YEAR}
    )
    | ^ \d\d? \ ? [A-Za-z]{{3}} \ ? (?: {_YEAR} | \d\d ) \b  # 31JAN2024
    | ^ {_YEAR} [01]\d [0-3]\d (?: [T_\ ].* | \d{{4}} | \d{{6}} )? $  # 20240131
    | ^ (?: 1\d | 2[01] ) \d{{8}} (?: \d{{3}} ){{0,3}} (?: [.,]\d+ )? $  # since 1970, in any unit
    """,
    re.VERBOSE,
)
SPREADSHEET_DAY = re.compile(r"^[345]\d{4}(?:[.,]\d+)?$")
CLOCK = re.compile(r"(?i)^(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?$")
# Clocks that show less than this hour are more likely to be stopwatches.
EARLIEST_HOUR = 5
_EARLY = re.compile(rf"^0?[0-{EARLIEST_HOUR - 1}]:[\d:.]+$")
_RECENT_DAY = re.compile(r"^4[2-8]\d{3}(?:[.,]\d+)?$")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def mostly(texts: Iterable[str], pattern: re.Pattern[str]) -> bool:
    """Say whether most of the texts hold the pattern."""
    found = [bool(pattern.search(text.strip()[:80])) for text in texts]
    return 2 * sum(found) > len(found)


def dated(name: str, cells: Iterable[str]) -> bool:
    """Say whether a column with no role may tell when each row was, by its name and first cells."""
    words, cells = {word.lower() for word in _WORD.findall(name)}, list(cells)
    if "id" in words:
        return False
    if words & {"date", "datetime", "timestamp", "when"}:
        return any(cells)
    return (
        mostly(cells, DATE)
        or (mostly(cells, CLOCK) and not mostly(cells, _EARLY))
        or (bool(words & {"time", "day", "at"}) and mostly(cells, _RECENT_DAY))
    )

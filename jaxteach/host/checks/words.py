"""Words as people type them, in a log or in a lesson, and as they can safely be shown."""

import re
from collections.abc import Sequence
from unicodedata import normalize

from jaxteach.errors import InputError

RIGHT = "true", "correct", "right", "yes"
WRONG = "false", "incorrect", "wrong", "no", "hint"
# Control characters, line separators, bidirectional controls, and bytes that were never text.
_CONTROLS = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def visible(value: object) -> str:
    """Return `value` as text, with each control character spelled as Python escapes it."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(value))


def composed(text: str) -> str:
    """Return `text` with single spaces, and one spelling for each accented letter."""
    return " ".join(normalize("NFC", text).split())


def folded(text: str) -> str:
    """Return the same without case, or such variants as full-width letters."""
    return composed(normalize("NFKC", text).casefold())


def meant(what: str, text: str, names: Sequence[str]) -> str | None:
    """Return the name that differs from `text` least, and in no more than spelling or case."""
    for key in (str, composed, folded):
        wanted = key(text)
        alike = [name for name in names if key(name) == wanted]
        if len(alike) > 1:
            raise InputError(f"{what} {text!r} could be {' or '.join(map(repr, alike[:4]))}")
        if alike:
            return alike[0]
    return None

"""Text for a terminal, in which a name from a file cannot move the cursor or reorder a line."""

import re
from typing import TextIO

# Control characters, line separators, bidirectional controls, and bytes that were never text.
_CONTROLS = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def visible(value: object) -> str:
    """Return `value` as text, with each control character spelled as Python escapes it."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(value))


def print_lines(*lines: object, file: TextIO | None = None) -> None:
    """Print each on a line of its own. Every line that may hold a name or a path comes here."""
    print(*map(visible, lines), sep="\n", file=file, flush=True)

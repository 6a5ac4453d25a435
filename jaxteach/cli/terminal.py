"""Text for a terminal, in which a name from a file cannot move the cursor or reorder a line."""

from typing import TextIO

from jaxteach.host.checks.words import visible


def print_lines(*lines: object, file: TextIO | None = None) -> None:
    """Print each on a line of its own. Every line that may hold a name or a path comes here."""
    print(*map(visible, lines), sep="\n", file=file, flush=True)

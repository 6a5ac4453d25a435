"""What the commands share: options, starting JAX, tables and JSON.

Commands import the host libraries when they run, so that each pays only for its own.
"""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from jaxteach.errors import InputError
from jaxteach.host.checks.words import visible
from jaxteach.host.runtime import machine

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Devices = Annotated[
    int | None, typer.Option(help="How many devices to use; by default every core or GPU.")
]
Theta = Annotated[
    str | None, typer.Option(help="θ, as in 0.8,0.2; for a model, by default its θ0.")
]
NOT_SAVED = "Nothing was saved: give --out for that."
SWEEP_PLOTS = "costs.png", "distribution.png", "cost_by_*.png", "regret.png"


def start_jax(devices: int | None = None) -> None:
    """As `jaxteach.start_jax`, but leave the devices alone if JAX is running already."""
    with suppress(RuntimeError):
        machine.start_jax(devices)


def numbers(option: str, text: str | None) -> list[float] | None:
    """Parse numbers with commas between them."""
    try:
        return (
            None
            if text is None
            else [float(word) for word in text.strip("[]() ").replace(",", " ").split()]
        )
    except ValueError:
        raise InputError(
            f"{option} must be numbers with commas between them, as in 0.8,0.2, not {text!r}"
        ) from None


def watched() -> bool:
    """Return whether to show progress: only on a terminal."""
    return sys.stderr.isatty()


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """Print a table whose first `left` columns are text and whose others are numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, header in enumerate(headers):
        justify: Any = "left" if position < left else "right"
        table.add_column(visible(header), justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*map(visible, row))
    Console(
        markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200
    ).print(table)


def with_error(mean: float, error: float) -> str:
    """Write a mean to the digits that its standard error supports."""
    if not math.isfinite(mean):
        return "n/a" if math.isnan(mean) else "∞"
    if not error > 1e-10 * abs(mean):
        return f"{mean:.6g}" + (" ± n/a" if math.isnan(error) else " ± 0")
    digits = max(1 - math.floor(math.log10(error)), 0)
    return f"{mean:.{digits}f} ± {error:.{digits}f}"


def print_json(content: Any) -> None:
    """Print one line of JSON."""
    print(json_text(content), flush=True)


def json_text(content: Any, indent: int | None = None) -> str:
    """Return JSON in which a number that is not finite is `null`."""
    return json.dumps(_jsonable(content), allow_nan=False, indent=indent)


def _jsonable(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

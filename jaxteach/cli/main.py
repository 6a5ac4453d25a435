"""The `jaxteach` command, and how it ends when something is wrong."""

import atexit
import gc
import io
import sys
import warnings
from typing import Any

import typer

from jaxteach.cli import (
    apprentice,
    bench,
    compare,
    demo,
    fit,
    limit,
    listing,
    plot,
    run,
    schedule,
    solve,
    teach,
)
from jaxteach.cli.terminal import print_lines
from jaxteach.errors import ConvergenceError, InputError, TeachingWarning
from jaxteach.host.checks import notes

app = typer.Typer(
    help="A fast, batched machine-teaching simulator.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (demo, run, limit, solve, teach, fit, compare, schedule, apprentice, plot, bench):
    app.command()(notes.once(getattr(module, module.__name__.rpartition(".")[2])))
app.command("list")(listing.listing)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input exits with 2, any other failure with 1, and Ctrl-C with 130."""
    # JAX's million objects live to the end. Searching them for garbage takes seconds of a command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # not every terminal has a θ
    with warnings.catch_warnings():
        warnings.simplefilter("always", TeachingWarning)
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="jaxteach")
        except InputError as error:
            _fail(error, 2)
        except ConvergenceError as error:
            _fail(error, 1)
        except MemoryError:
            _fail("the machine ran out of memory", 1)
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}" if error.filename else error, 1)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print_lines(f"warning: {message}", file=sys.stderr)


def _fail(message: object, status: int) -> None:
    print_lines(f"error: {message}", file=sys.stderr)
    sys.exit(status)

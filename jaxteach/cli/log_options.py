"""What `fit` and `compare` share: their options, and the account of a log."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import jaxteach
from jaxteach.cli.terminal import print_lines
from jaxteach.errors import InputError
from jaxteach.workflows.logs.notes import account_lines

if TYPE_CHECKING:
    from jaxteach.workflows.logs.models.model import Model

FORMATS = "as CSV, which may be compressed, or as an Excel workbook"

LogFile = Annotated[Path, typer.Argument(metavar="LOG", help=f"Answers or transitions, {FORMATS}.")]
ProblemFile = Annotated[Path | None, typer.Option("--problem", help="A transition log's problem.")]
Types = Annotated[int | None, typer.Option(help="K; by default chosen on held-out learners.")]
Columns = Annotated[str | None, typer.Option(help="As in learner=user_id,skill=kc,order=time.")]
Encoding = Annotated[str | None, typer.Option(help="The log's, as in cp1251; by default detected.")]
Threshold = Annotated[float, typer.Option(help="The least score that counts as right.")]
Skills = Annotated[str | None, typer.Option(help="Those to teach, with commas between them.")]
Mastery = Annotated[int, typer.Option(help="The right answers in a row that finish a skill.")]
Goal = Annotated[str | None, typer.Option(help="A transition log's goal states, with commas.")]
Seed = Annotated[int, typer.Option(help="For the folds and the restarts.")]


def parsed(
    problem: Path | None, columns: str | None, skills: str | None, goal: str | None
) -> dict[str, Any]:
    """Return these options as `fit` takes them."""
    return {
        "problem": None if problem is None else jaxteach.load_problem(problem),
        "columns": roles(columns),
        "skills": _items(skills),
        "goal": _items(goal),
    }


def roles(columns: str | None) -> dict[str, str]:
    """Return the column that `--columns` gives each role."""
    pairs = [item.partition("=") for item in _items(columns) or ()]
    if not all(role and name for role, _, name in pairs):
        raise InputError(f"--columns must be like learner=user_id,skill=kc, not {columns!r}")
    return {role.strip(): name.strip() for role, _, name in pairs}


def account(model: "Model") -> dict[str, Any]:
    """Return what `--json` prints about a fit."""
    names = "theta0", "delta0", "rows", "order", "heldout_loglik_per_row", "notes"
    return {name: getattr(model, name) for name in names}


def print_account(model: "Model") -> None:
    """Say what was read and what was found."""
    print_lines(*account_lines(model))


def _items(text: str | None) -> list[str] | None:
    # As a row of CSV, so that quotes can protect a comma in a name.
    return (
        None
        if text is None
        else [
            item.strip()
            for item in next(csv.reader([" ".join(text.split())], skipinitialspace=True), [])
        ]
    )

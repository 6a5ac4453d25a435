"""`jaxteach compare`."""

from pathlib import Path
from typing import Annotated

import typer

import jaxteach
from jaxteach.cli import log_options as options
from jaxteach.cli.common import AsJson, print_json, print_table, start_jax, watched
from jaxteach.cli.terminal import print_lines
from jaxteach.host.files.writable import require_writable

_PAGE, _PLOTS = "report.html", ("learning_curves", "calibration", "savings")
_TABLES = "advice", "stopping", "types", "checks", *_PLOTS
_FINDINGS = (
    *("ceiling", "gain", "verdict", "notes"),
    *("recommendations", "assumptions", "learners_needed", "outlook"),
)


def compare(
    log: options.LogFile,
    out: Annotated[
        Path | None, typer.Option(help=f"A folder for {_PAGE}, the tables and the plots.")
    ] = None,
    problem: options.ProblemFile = None,
    types: options.Types = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    threshold: options.Threshold = 0.5,
    skills: options.Skills = None,
    mastery: options.Mastery = 3,
    goal: options.Goal = None,
    repeats: Annotated[int, typer.Option(help="How often the learners are split in half.")] = 20,
    penalty: Annotated[
        float | None,
        typer.Option(
            help="For an answer log: a skill left unlearnt, in questions; by default 200."
        ),
    ] = None,
    learners: Annotated[
        bool, typer.Option("--learners", help="Also list each learner's likely type, by name.")
    ] = False,
    seed: options.Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Advise what to give the learners in a log, and say whether adaptive teaching would help."""
    tables = [*_TABLES, *["learners"] * learners]
    files = [_PAGE, *(f"{name}.csv" for name in tables), *(f"{name}.png" for name in _PLOTS)]
    require_writable(out, *files, inputs=(log, problem))
    start_jax()
    given = options.parsed(problem, columns, skills, goal)
    given |= {"types": types, "threshold": threshold, "mastery": mastery, "seed": seed}
    given |= {"encoding": encoding, "repeats": repeats, "penalty": penalty}
    result = jaxteach.compare(log, progress=watched(), **given)
    if out is not None:
        _save(result, out, tables, log.name)
    if as_json:
        found = {name: getattr(result, name) for name in _FINDINGS}
        found |= {name: getattr(result, name).to_dict("records") for name in tables}
        print_json(options.account(result.model) | found)
        return
    _print_advice(result, learners)
    print("\nThe evidence")
    options.print_account(result.model)
    if result.stopping.empty and not result.savings.empty:
        _print_savings(result)
    if out is not None:
        print_lines(f"The whole report is {out / _PAGE}.")
    print_lines("", result.outlook, result.verdict)


def _print_advice(result: "jaxteach.Comparison", learners: bool) -> None:
    from jaxteach.workflows.logs.advice import display

    _print_list("What to give" if result.stopping.empty else "When to stop", result.recommendations)
    failed = result.checks.query("not passed")["finding"] if len(result.checks) else ()
    print()
    _print_list("What this assumes", [*result.assumptions, *(f"Failed: {one}" for one in failed)])
    print()
    _print_list("The types", display.type_lines(result.types))
    if learners:
        print()
        print_table(*display.learner_cells(result.learners))


def _print_list(title: str, items: list[str]) -> None:
    print_lines(title, *(f"- {item}" for item in items))


def _print_savings(result: "jaxteach.Comparison") -> None:
    from jaxteach.workflows.logs.advice import display

    print(f"{display.checks_line(result.checks)}.")
    print_lines(display.ceiling_line(result.ceiling), "")
    print_table(*display.savings_cells(result.savings))


def _save(result: "jaxteach.Comparison", out: Path, tables: list[str], title: str) -> None:
    from jaxteach.host.files.atomic import replacing
    from jaxteach.host.files.tables import write_csv
    from jaxteach.plots.page import pictures, write_page

    out.mkdir(parents=True, exist_ok=True)
    for name in tables:
        write_csv(getattr(result, name), out / f"{name}.csv")
    for name, png in (drawn := pictures(result)).items():
        with replacing(out / f"{name}.png") as file:
            file.write(png)
    write_page(result, out / _PAGE, title, "learners" in tables, drawn)

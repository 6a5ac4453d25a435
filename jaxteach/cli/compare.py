"""`jaxteach compare`."""

from pathlib import Path
from typing import Annotated

import typer

import jaxteach
from jaxteach.cli import log_options as options
from jaxteach.cli.common import AsJson, print_json, print_table, start_jax, watched
from jaxteach.cli.terminal import print_lines
from jaxteach.host.files.writable import require_writable

_TABLE, _PLOTS = "savings.csv", ("learning_curves", "calibration", "savings")


def compare(
    log: options.LogFile,
    out: Annotated[Path | None, typer.Option(help="A folder for the table and the plots.")] = None,
    problem: options.ProblemFile = None,
    types: options.Types = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    threshold: options.Threshold = 0.5,
    skills: options.Skills = None,
    mastery: options.Mastery = 3,
    goal: options.Goal = None,
    repeats: Annotated[int, typer.Option(help="How often the learners are split in half.")] = 20,
    seed: options.Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Say whether adaptive teaching would help the learners in a log."""
    from jaxteach.workflows.logs.advice.verdict import percent

    require_writable(out, _TABLE, *(f"{name}.png" for name in _PLOTS))
    start_jax()
    given = options.parsed(problem, columns, skills, goal)
    given |= {"types": types, "threshold": threshold, "mastery": mastery, "seed": seed}
    result = jaxteach.compare(log, encoding=encoding, repeats=repeats, progress=watched(), **given)
    if out is not None:
        _save(result, out)
    rows = result.savings.to_dict("records")
    if as_json:
        found = {name: getattr(result, name) for name in ("ceiling", "gain", "verdict", "notes")}
        print_json(options.account(result.model) | found | {"savings": rows})
        return
    print(f"Even knowing each learner's type would save at most {percent(result.ceiling)}.\n")
    options.print_account(result.model)
    print()
    print_table(
        ("type", "baseline", "its cost", "adaptive cost", "saving", "95% interval"),
        (
            (
                row["type"],
                row["baseline"],
                f"{row['baseline_cost']:.4g}",
                f"{row['cost']:.4g}",
                percent(row["saving"]),
                f"{percent(row['low'])} to {percent(row['high'])}",
            )
            for row in rows
        ),
        left=2,
    )
    print_lines("", result.verdict)


def _save(result: "jaxteach.Comparison", out: Path) -> None:
    from jaxteach.host.files.tables import write_csv
    from jaxteach.plots.style import saving

    out.mkdir(parents=True, exist_ok=True)
    write_csv(result.savings, out / _TABLE)
    for name in _PLOTS:
        with saving(out / f"{name}.png") as (ax,):
            getattr(jaxteach.plots, name)(result, ax)

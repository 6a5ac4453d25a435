"""`jaxteach fit`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxteach
from jaxteach.cli import fit_reviews as reviews
from jaxteach.cli import log_options as options
from jaxteach.cli.common import NOT_SAVED, AsJson, print_json, print_table, start_jax, watched
from jaxteach.cli.terminal import print_lines
from jaxteach.errors import InputError
from jaxteach.host.files.writable import require_writable

_FOR_ANY_LOG = "log", "out", "columns", "encoding", "as_json"
_FOR_REVIEWS = "test_from", "day_starts", "timezone", "goal_stability"


def fit(
    context: typer.Context,
    log: Annotated[
        Path,
        typer.Argument(metavar="LOG", help=f"Answers, transitions or reviews, {options.FORMATS}."),
    ],
    out: Annotated[Path | None, typer.Option(help="The model file to write.")] = None,
    problem: options.ProblemFile = None,
    types: options.Types = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    threshold: options.Threshold = 0.5,
    skills: options.Skills = None,
    mastery: options.Mastery = 3,
    goal: options.Goal = None,
    tracing: Annotated[
        bool, typer.Option("--knowledge-tracing", help="Also fit knowledge tracing to each skill.")
    ] = False,
    penalty: Annotated[
        float | None,
        typer.Option(help="For stopping unlearnt, in questions: adds each skill's stopping rule."),
    ] = None,
    seed: options.Seed = 0,
    test_from: reviews.TestFrom = None,
    day_starts: reviews.DayStarts = None,
    timezone: reviews.Timezone = None,
    goal_stability: reviews.GoalStability = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model of the learners in a log, or of their memory in a review log."""
    from jaxteach.workflows.logs.reading.log import about, read_log
    from jaxteach.workflows.logs.reading.reviews import read_reviews
    from jaxteach.workflows.logs.reading.table import read_table

    require_writable(out, inputs=(log, problem))
    start_jax()
    given = options.parsed(problem, columns, skills, goal)
    with about(log):
        rows: Any = read_table(log, given.pop("columns"), encoding)
        _refuse_unused(context, rows.of_reviews)
        if of_reviews := rows.of_reviews:
            rows = read_reviews(rows, day_starts=day_starts, timezone=timezone)
        else:
            rows = read_log(rows, None, threshold)
    if of_reviews:
        reviews.fit_and_report(log, rows, out, test_from, goal_stability, as_json)
        return
    with about(log):
        traced = None
        if tracing or penalty is not None:
            quiet = replace(rows, notes=[])  # `fit` warns of them
            traced = jaxteach.trace_knowledge(quiet, seed=seed, progress=watched(), penalty=penalty)
        given |= {"types": types, "threshold": threshold, "mastery": mastery, "seed": seed}
        model = jaxteach.fit(rows, progress=watched(), **given)
    if out is not None:
        out.parent.mkdir(parents=True, exist_ok=True)
        model.save(out)
    if as_json:
        extra = {} if traced is None else {"knowledge_tracing": traced.to_dict("index")}
        print_json(options.account(model) | extra)
        return
    options.print_account(model)
    if traced is not None:
        shown = traced.drop(columns=["forget", "converged"]).round(3).reset_index()
        print()
        print_table(list(shown.columns), shown.itertuples(index=False))
    print_lines(f"The model is {out}." if out else NOT_SAVED)


def _refuse_unused(context: typer.Context, of_reviews: bool) -> None:
    """Refuse an option that was set, and belongs to another kind of log."""
    for option in context.command.params:
        foreign = option.name not in _FOR_ANY_LOG and (option.name in _FOR_REVIEWS) != of_reviews
        if foreign and context.params[option.name or ""] != option.default:
            kind = "a review log" if of_reviews else "not a review log"
            raise InputError(f"this is {kind}, so {option.opts[0]} does not apply")

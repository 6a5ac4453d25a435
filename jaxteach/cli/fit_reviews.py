"""`jaxteach fit` on a review log: its options, its files and its report."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import jaxteach
from jaxteach.cli.common import print_json, print_table, watched
from jaxteach.cli.terminal import print_lines
from jaxteach.errors import located
from jaxteach.host.files.writable import require_writable
from jaxteach.workflows.logs.notes import rows_text

if TYPE_CHECKING:
    from jaxteach.workflows.logs.memory.model import MemoryModel
    from jaxteach.workflows.logs.reading.reviews import ReviewLog

TestFrom = Annotated[
    str | None, typer.Option(help="A review log's first held-out day, or date like 2024-01-31.")
]
DayStarts = Annotated[
    float | None, typer.Option(help="The hour at which a review log's day turns; by default 4.")
]
Timezone = Annotated[
    str | None, typer.Option(help="The reviewer's, such as Europe/Berlin or +05:30.")
]
GoalStability = Annotated[
    float | None, typer.Option(help="The days of stability that finish a card; by default 365.")
]

_GRADES = "Again", "Hard", "Good", "Easy"


def fit_and_report(
    source: Path,
    log: "ReviewLog",
    out: Path | None,
    test_from: str | None,
    goal_stability: float | None,
    as_json: bool,
) -> None:
    """Fit a log that was read from `source`, save the model with its plot, and say what it is."""
    plot = None if out is None else out.with_name(f"{out.stem}-calibration.png")
    require_writable(plot)
    goal: dict[str, Any] = {} if goal_stability is None else {"goal_stability": goal_stability}
    with located(source):
        model = jaxteach.fit_reviews(log, test_from=test_from, progress=watched(), **goal)
    if out is not None and plot is not None:
        out.parent.mkdir(parents=True, exist_ok=True)
        model.save(out)
        _draw(model, plot)
    if as_json:
        print_json(_account(model) | {"calibration_plot": plot and str(plot)})
        return
    _print_report(model, log)
    if out is None:
        print("\nNothing was saved: give --out MODEL, and then run: jaxteach schedule MODEL")
    else:
        print_lines(
            "",
            f"The model is {out}, and {plot} shows how well it predicts recall.",
            f"For the cheapest schedule, run: jaxteach schedule {shlex.quote(str(out))}",
        )


def _draw(model: "MemoryModel", path: Path) -> None:
    from jaxteach.plots.style import saving

    with saving(path) as (ax,):
        jaxteach.plots.calibration(model, ax)


def _account(model: "MemoryModel") -> dict[str, Any]:
    names = "rows", "order", "notes", "test_from", "heldout_loglik_per_row"
    weights = model.reviewers.memory.weights
    fsrs = weights[0] if len(weights) == 1 else dict(zip(model.names, weights, strict=True))
    return {name: getattr(model, name) for name in names} | {"fsrs": fsrs}


def _print_report(model: "MemoryModel", log: "ReviewLog") -> None:
    count, (first, last) = len(model.names), log.dates([log.day.min(), log.day.max()])
    whose = f" of {count:,} learners" * (count > 1)
    day = "" if log.dated else "day "
    turn = f" Each day starts at {log.calendar}." if log.calendar else ""
    print_lines(
        rows_text(model.rows),
        f"Order: {model.order}.",
        f"Cards{whose}: {len(log.card_names):,}, from {day}{first} to {day}{last}.{turn}",
        "",
    )
    _print_test(model, day)
    if count > 1:
        print("Each learner has parameters of their own, which --json or --out gives.")
        return
    print("\nFSRS-6 parameters, in the order of Anki's deck options:")
    print(", ".join(f"{weight:.4f}" for weight in model.reviewers.memory.weights[0]), end="\n\n")
    reviewers = model.reviewers
    print_table(
        ("", *_GRADES),
        [
            ("seconds a review", *(f"{cost:.1f}" for cost in reviewers.cost_by_grade[0])),
            ("of first answers", *(f"{p:.0%}" for p in reviewers.first_grade_chances[0])),
            ("of recalls", "", *(f"{p:.0%}" for p in reviewers.grade_chances_given_recall[0])),
        ],
    )


def _print_test(model: "MemoryModel", day: str) -> None:
    scores, held = model.heldout_loglik_per_row, model.rows["held_out"]
    if not held:
        print("No review could be held out, so the fit is untested.")
        return
    if model.test_from is None:
        print(f"Tested on the latest {held:,} reviews, and then fitted again to them all.")
    else:
        print(f"Fitted before {day}{model.test_from}, and tested on the {held:,} reviews since.")
    print(
        f"Log loss, where less is better: {-scores['model']:.4f}, "
        f"against {-scores['default']:.4f} with the default parameters."
    )

"""All of a comparison as one HTML page for an instructor. It needs no other file, and no script."""

import base64
import io
from collections.abc import Iterable, Iterator, Mapping

import pandas as pd
from matplotlib.figure import Figure

from jaxteach.host.files.atomic import replacing
from jaxteach.host.files.text import PathLike
from jaxteach.plots import comparison
from jaxteach.plots.markup import Markup, tag
from jaxteach.workflows.logs.advice import display
from jaxteach.workflows.logs.advice.comparison import Comparison
from jaxteach.workflows.logs.advice.wording import audience
from jaxteach.workflows.logs.notes import account_lines

PLOTS = "learning_curves", "calibration", "savings"
# In a table of states or skills.
_MOST_ROWS = 100
_STYLE = """
body { font: 1rem/1.5 system-ui, sans-serif; color: #1a1a1a; background: white;
  max-width: 48rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; line-height: 1.25; }
h2 { font-size: 1.25rem; margin-top: 2rem; border-bottom: 1px solid #ccc; }
h3 { font-size: 1rem; margin-bottom: 0.25rem; }
h2, h3 { break-after: avoid; }
ul { padding-left: 1.25rem; }
li { margin: 0.4rem 0; }
.verdict { padding: 0.75rem 1rem; background: #eef5fa; border-left: 4px solid #0072b2; }
.verdict.doubted { background: #fdf2ea; border-color: #d55e00; }
.failed { color: #a03000; }
.key, figcaption { font-size: 0.9rem; color: #444; }
.table { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: 0.9rem; }
th, td { padding: 0.25rem 0.4rem; border-bottom: 1px solid #ddd; text-align: left;
  vertical-align: top; overflow-wrap: break-word; max-width: 14em; }
th { vertical-align: bottom; border-color: #888; }
.number { text-align: right; }
figure { margin: 1rem 0; }
figure, tr { break-inside: avoid; }
img { width: 100%; max-width: 36rem; }
@media (max-width: 30rem) {
  table { font-size: 0.75rem; }
  th, td { padding: 0.25rem 0.2rem; }
}
@media print {
  body { font-size: 10pt; max-width: none; padding: 0; }
  table, .key, figcaption { font-size: 9pt; }
  img { max-width: 12cm; }
  .table { overflow: visible; }
}
"""


def pictures(result: Comparison) -> dict[str, bytes]:
    """Draw each of the plots as PNG."""
    drawn = {}
    for name in PLOTS:
        figure, file = Figure((6, 3.9), layout="constrained"), io.BytesIO()
        getattr(comparison, name)(result, figure.subplots())
        figure.savefig(file, format="png", dpi=150)
        drawn[name] = file.getvalue()
    return drawn


def write_page(
    result: Comparison,
    path: PathLike,
    title: str,
    learners: bool = False,
    drawn: Mapping[str, bytes] | None = None,
) -> None:
    """Save the page, atomically. It names `learners` only if asked. `drawn` are its `pictures`."""
    drawn, title = drawn or pictures(result), f"Teaching advice from {title}"
    of_answers, notes = not result.stopping.empty, result.notes
    doubted = " doubted" * (not result.checks["passed"].all())
    sections: dict[str, Iterable[Markup]] = {
        "Verdict": [tag("p", result.verdict, class_=f"verdict{doubted}"), tag("p", result.outlook)],
        "When to stop practising" if of_answers else "What to give": [
            _list(result.recommendations)
        ],
        "Warnings": [_list(f"{note[0].upper()}{note[1:]}." for note in notes)] if notes else (),
        "What this assumes": _assumptions(result),
        "Types of learner": [_list(display.type_lines(result.types))],
        "What adapting would save": () if of_answers else _savings(result, drawn["savings"]),
        "The advice in each state": _advice(result.advice),
        "The rule for each skill": _stopping(result.stopping),
        "Learning curves": _curves(result, drawn["learning_curves"], of_answers),
        "How well the model predicts": _calibration(result, drawn["calibration"]),
        "What was read": [tag("p", " ".join(account_lines(result.model)))],
        "Each learner": [_table(display.learner_cells(result.learners))] if learners else (),
    }
    body = [
        tag("section", tag("h2", heading), *parts)
        for heading, content in sections.items()
        if (parts := list(content))
    ]
    head = (
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Markup(_STYLE)),
    )
    page = tag("html", tag("head", *head), tag("body", tag("h1", title), *body), lang="en")
    with replacing(path) as file:
        file.write(f"<!DOCTYPE html>\n{page}".encode())


def _assumptions(result: Comparison) -> Iterator[Markup]:
    yield _list(result.assumptions)
    if len(checks := result.checks):
        yield tag("h3", display.checks_line(checks))
        marks = {True: tag("strong", "Passed."), False: tag("strong", "Failed.", class_="failed")}
        rows = checks.sort_values("passed", kind="stable").to_dict("records")
        yield tag("ul", *(tag("li", marks[row["passed"]], " ", row["finding"]) for row in rows))


def _savings(result: Comparison, png: bytes) -> Iterator[Markup]:
    if result.savings.empty:
        return
    where = " That is inside the fitted model, over the better of random and pooled teaching."
    yield tag("p", display.ceiling_line(result.ceiling), where)
    yield _figure(
        png,
        "The saving over each baseline, for all learners and each type, as in the table below",
        "Adaptive teaching works out each learner's type as it goes. It is compared with random "
        "instructions, with the instructions in a fixed order, and with the best one plan for "
        "everyone (pooled), on learners that it was not fitted to. A saving is sure only where "
        "its whole bar lies to the right of 0.",
    )
    yield _table(display.savings_cells(result.savings))


def _advice(advice: pd.DataFrame) -> Iterator[Markup]:
    if advice.empty:
        return
    yield _key(
        "Rely on a line only where its evidence is clear. Beside that is the share of resamples of "
        "the learners in which the instruction is best. Beside the next best is the extra cost of "
        "giving it once. Rows is how often the log shows the best instruction in that state."
    )
    for kind, rows in advice.groupby("type", sort=False):
        yield tag("h3", audience(str(kind), advice["type"].nunique() > 1))
        yield _table(display.advice_cells(_busiest(rows, "rows")))
        yield from _left_out(rows, "states", "advice")


def _stopping(stopping: pd.DataFrame) -> Iterator[Markup]:
    if stopping.empty:
        return
    yield _key(
        "A rule stops once the belief that the skill is learnt is high enough, and the custom is "
        "95%. Its cost is the questions asked, plus the penalty where it stops too soon."
    )
    shown = _busiest(stopping, "answers")
    rules = zip(shown["skill"], display.stopping_lines(shown), strict=True)
    yield tag("ul", *(tag("li", tag("strong", skill), ": ", rule) for skill, rule in rules))
    yield from _left_out(stopping, "skills", "stopping")


def _curves(result: Comparison, png: bytes, of_answers: bool) -> Iterator[Markup]:
    axes = result.learning_curves.attrs
    caption = (
        "Each point is of the learners who made that attempt. If learners stop practising once "
        "they succeed, the later points understate how much is learnt."
        if of_answers
        else "A learner whose log stops short of the goal counts until then, and is not taken to "
        "have failed. One who reaches a dead end is."
    )
    alt = f"The {axes['mean']} against the {axes['step']}, for each type"
    yield _figure(png, alt, f"These are the log's own, under the teaching that it had. {caption}")


def _calibration(result: Comparison, png: bytes) -> Iterator[Markup]:
    yield _figure(
        png,
        f"The observed rate of {result.calibration.attrs['event']} against its predicted chance",
        "The model was fitted to half of the learners, and asked about the others. "
        "The nearer the points lie to the dashed line, the more its chances can be trusted.",
    )


def _busiest(table: pd.DataFrame, count: str) -> pd.DataFrame:
    return table.nlargest(_MOST_ROWS, count).sort_index()


def _left_out(table: pd.DataFrame, what: str, name: str) -> Iterator[Markup]:
    if len(table) > _MOST_ROWS:
        yield _key(
            f"These are the {_MOST_ROWS} busiest of {len(table):,} {what}; {name}.csv has all."
        )


def _list(items: Iterable[str]) -> Markup:
    return tag("ul", *(tag("li", item) for item in items))


def _key(text: str) -> Markup:
    return tag("p", text, class_="key")


def _table(cells: display.Cells) -> Markup:
    def row(kind: str, texts: tuple[str, ...]) -> Markup:
        words = (tag(kind, text) for text in texts[: cells.left])
        return tag("tr", *words, *(tag(kind, one, class_="number") for one in texts[cells.left :]))

    body = tag("tbody", *(row("td", texts) for texts in cells.rows))
    return tag("div", tag("table", tag("thead", row("th", cells.headers)), body), class_="table")


def _figure(png: bytes, alt: str, caption: str) -> Markup:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return tag("figure", tag("img", src=source, alt=alt), tag("figcaption", caption))

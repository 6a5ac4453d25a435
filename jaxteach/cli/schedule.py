"""`jaxteach schedule`."""

import math
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import jaxteach
from jaxteach.cli import log_options as options
from jaxteach.cli.common import (
    NOT_SAVED,
    AsJson,
    print_json,
    print_table,
    start_jax,
    watched,
    with_error,
)
from jaxteach.cli.fit_reviews import DayStarts, Timezone
from jaxteach.cli.terminal import print_lines
from jaxteach.errors import InputError, TeachingWarning
from jaxteach.host.files.writable import require_writable
from jaxteach.workflows.logs.notes import rows_text

if TYPE_CHECKING:
    import pandas as pd

_COSTS, _POLICY, _PLOT, _DUE = "costs.csv", "policy.csv", "policy.png", "next_reviews.csv"
_MOST_PLOTS, _MOST_CARDS = 6, 5


def schedule(
    model: Annotated[Path, typer.Argument(help="A memory model, fitted or written by hand.")],
    log: Annotated[
        Path | None, typer.Option(help="A review log, for each card's next review.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the tables and the plot.")] = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    day_starts: DayStarts = None,
    timezone: Timezone = None,
    least_retention: Annotated[
        float, typer.Option(help="The lowest chance of recall to wait for.")
    ] = 0.7,
    cards: Annotated[
        int | None, typer.Option(help="How many to simulate for each learner and schedule.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For the simulation.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Find the intervals that bring a card to its goal in the least study time."""
    from jaxteach.workflows.logs.memory.due import read_for
    from jaxteach.workflows.logs.memory.schedule import CAVEAT

    names = _COSTS, _POLICY, _PLOT, *[_DUE] * (log is not None)
    require_writable(out, *names, inputs=(model, log))
    if log is None and {columns, encoding, day_starts, timezone} != {None}:
        raise InputError(
            "--columns, --encoding, --day-starts and --timezone describe --log, which was not given"
        )
    reading: dict[str, Any] = {"columns": options.roles(columns), "encoding": encoding}
    reading |= {"day_starts": day_starts, "timezone": timezone}
    start_jax()
    learners = jaxteach.load_memory_model(model)
    rows: Any = None if log is None else read_for(learners, log, **reading)  # before the long part
    plan = jaxteach.schedule(
        learners, least_retention=least_retention, cards=cards, seed=seed, progress=watched()
    )
    due = None if log is None else plan.next_reviews(rows)
    if out is not None:
        _save(plan, due, out)
    means = _means(plan.costs)
    if as_json:
        content = _figures(means) | {"notes": [*plan.notes, CAVEAT]}
        if len(plan.model.names) > 1:
            each = plan.costs.set_index("schedule").groupby("learner", sort=False)
            content["learners"] = {name: _figures(rows) for name, rows in each}
        if due is not None:
            content |= {"rows": due.attrs["rows"], "next_reviews": due.to_dict("records")}
        print_json(content)
        return
    _print_costs(means, len(plan.model.names))
    print(CAVEAT)
    if due is not None:
        _print_due(due)
    saved = f"{out} has {', '.join(names)}." if out else NOT_SAVED
    print_lines("", saved)


def _means(costs: "pd.DataFrame") -> "pd.DataFrame":
    """Average each schedule's figures over the learners for whom the most of them were scored."""
    scored = (costs["cards"] > 0).groupby(costs["learner"]).transform("sum")
    rows = costs[scored == scored.max()].drop(columns="learner").groupby("schedule", sort=False)
    # Learners share their draws, so their errors need not cancel, and the mean one is a bound.
    means: pd.DataFrame = rows.mean()
    return means.assign(cards=rows["cards"].sum(), learners=rows.size())


def _figures(rows: "pd.DataFrame") -> dict[str, Any]:
    figures = rows.drop(columns=["learner", "learners"], errors="ignore")
    found: dict[Any, Any] = figures.rename(columns={"seconds": "cost"}).to_dict()
    return {"cost": found.pop("cost"), "saving": _saving(rows), **found}


def _saving(rows: "pd.DataFrame") -> float:
    optimal, fixed = rows["seconds"].tolist()
    return float(1 - optimal / fixed) if fixed else 0.0


def _print_costs(means: "pd.DataFrame", count: int) -> None:
    def shown(value: float, form: str) -> str:
        return "n/a" if math.isnan(value) else format(value, form)

    optimal, fixed = means.to_dict("records")
    if count > 1:
        print(f"Means over {optimal['learners']:,} of {count:,} learners:")
    print_table(
        ("schedule", "seconds a card", "reviews", "days", "recall at reviews", "mean recall"),
        (
            (
                name,
                with_error(row["seconds"], row["stderr"]),
                *(shown(row["reviews"], ",.1f"), shown(row["days"], ",.0f")),
                *(shown(row[recall], ".1%") for recall in ("recall_at_review", "mean_recall")),
            )
            for name, row in (
                ("optimal", optimal),
                (f"best fixed retention, {shown(fixed['retention'], '.2f')}", fixed),
            )
        ),
    )
    saving = _saving(means)
    error = math.hypot(optimal["stderr"], (1 - saving) * fixed["stderr"]) / (fixed["seconds"] or 1)
    percent = with_error(100 * saving, 100 * error)
    print(f"\nFrom first study to the goal, it saves {percent} percent of the time.")


def _print_due(due: "pd.DataFrame") -> None:
    print_lines("", rows_text(due.attrs["rows"]))
    print(f"The first of {len(due):,} cards to fall due:")
    named = ["learner"] * bool(due["learner"].any()) + ["card"]
    first = due.sort_values("due", kind="stable").head(_MOST_CARDS).round({"stability": 1})
    shown = [*named, "last_review", "stability", "days", "due"]
    headers = [name.replace("_", " ") for name in shown]
    print_table(headers, first[shown].itertuples(index=False), left=len(named))


def _save(plan: "jaxteach.Schedule", due: "pd.DataFrame | None", out: Path) -> None:
    from jaxteach.host.files.tables import write_csv
    from jaxteach.plots.style import saving

    out.mkdir(parents=True, exist_ok=True)
    for name, table in {_COSTS: plan.costs, _POLICY: plan.policy, _DUE: due}.items():
        if table is not None:
            write_csv(table.round(4), out / name)
        elif (out / name).exists():
            stale = f"{out / name} is from an earlier run; give --log to renew it"
            warnings.warn(stale, TeachingWarning, stacklevel=1)
    drawn = plan.policy["learner"].unique()[:_MOST_PLOTS]
    with saving(out / _PLOT, rows=len(drawn)) as axes:
        for learner, ax in zip(drawn, axes, strict=True):
            jaxteach.plots.review_policy(plan, ax, learner=learner)

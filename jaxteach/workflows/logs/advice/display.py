"""The tables of a comparison as text, for the terminal and for the page."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from jaxteach.workflows.logs.advice.verdict import percent


class Cells(NamedTuple):
    """A table whose first `left` columns are words, and whose others are numbers."""

    headers: tuple[str, ...]
    rows: list[tuple[str, ...]]
    left: int


def savings_cells(savings: pd.DataFrame) -> Cells:
    """Write out `Comparison.savings`."""

    def cells(row: Any) -> tuple[str, ...]:
        costs = f"{row.baseline_cost:.4g}", f"{row.cost:.4g}"
        interval = f"{percent(row.low)} to {percent(row.high)}"
        return row.type, row.baseline, *costs, percent(row.saving), interval

    headers = "type", "baseline", "its cost", "adaptive cost", "saving", "95% interval"
    return _written(savings, cells, headers, 2)


def advice_cells(advice: pd.DataFrame) -> Cells:
    """Write out one type's rows of `Comparison.advice`."""

    def cells(row: Any) -> tuple[str, ...]:
        sure, rival = f" ({row.sure:.0%})", f"{row.runner_up} ({row.margin:+.2g})"
        rest = (row.evidence + sure, rival) if row.runner_up else (row.evidence, "")
        return row.state, row.instruction, *rest, f"{row.rows:,}"

    return _written(advice, cells, ("state", "best", "evidence", "next best", "rows"), 4)


def learner_cells(learners: pd.DataFrame) -> Cells:
    """Write out `Comparison.learners`."""
    headers = "learner", "likely type", "chance"
    return _written(learners, lambda row: (row.learner, row.type, f"{row.chance:.0%}"), headers, 1)


def type_lines(types: pd.DataFrame) -> list[str]:
    """Write out `Comparison.types`, a paragraph for each."""
    return [
        f"Type {row['type']} ({row['share']:.0%} of learners). {row['description']}"
        for row in types.to_dict("records")
    ]


def stopping_lines(stopping: pd.DataFrame) -> list[str]:
    """Write out `Comparison.stopping`, without the skills' names. A doubted fit gets no figures."""

    def figures(row: dict[Any, Any]) -> str:
        return (
            f"That is at a belief of {percent(row['stop_at'])} and costs {row['cost']:.1f}, "
            f"against {row['customary_cost']:.1f} at 95% ({row['answers']:,} answers)."
        )

    return [f"{row['rule']} {row['doubt'] or figures(row)}" for row in stopping.to_dict("records")]


def checks_line(checks: pd.DataFrame) -> str:
    """Sum up `Comparison.checks`, with no full stop."""
    return f"The log passes {checks['passed'].sum()} of {len(checks)} checks"


def ceiling_line(ceiling: float) -> str:
    """Write out `Comparison.ceiling`."""
    return f"Even knowing each learner's type would save at most {percent(ceiling)}."


def _written(
    table: pd.DataFrame,
    cells: Callable[[Any], tuple[str, ...]],
    headers: tuple[str, ...],
    left: int,
) -> Cells:
    return Cells(headers, [cells(row) for row in table.itertuples()], left)

"""Telling the user what was read from a log, and what was assumed."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from jaxteach.errors import TeachingWarning

if TYPE_CHECKING:
    from jaxteach.workflows.logs.models.model import Model


def warn(notes: Sequence[str]) -> None:
    """Pass notes to the caller of a public function."""
    for note in notes:
        warnings.warn(note, TeachingWarning, stacklevel=3)


def rows_text(rows: dict[str, Any]) -> str:
    """Account for a log's rows."""
    dropped = "".join(f"; {count:,} dropped ({why})" for why, count in rows["dropped"].items())
    return f"{rows['read']:,} rows read, {rows['used']:,} used{dropped}."


def account_lines(model: "Model") -> list[str]:
    """Say what was read and what was found."""
    scores = model.heldout_loglik_per_row
    kind = "The types' shares are " if model.scenario.pure_types else ""
    return [
        rows_text(model.rows),
        f"Order: {model.order}.",
        f"{kind}θ0 = {', '.join(f'{x:.3g}' for x in model.theta0)}; δ0 = {model.delta0:.3g}.",
        f"On held-out learners it scores {scores['model']:.4f} nats a row, "
        f"and one pooled model {scores['pooled']:.4f}.",
    ]

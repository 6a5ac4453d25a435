"""From the costs in each split to savings, their intervals, and a verdict in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxteach.host.checks.values import Floats
from jaxteach.host.intervals import mean_interval
from jaxteach.workflows.logs.advice.checks import ASSIGNMENT
from jaxteach.workflows.logs.advice.wording import counted

BASELINES = "random", "fixed-order", "pooled"
# A smaller share of the cost counts as nothing.
_NEGLIGIBLE = 0.005
OF_ANSWERS = (
    "No verdict: an answer log cannot show a gain from adaptive teaching, since it records no "
    "choice between ways to teach. To find one, log the state, which instruction was given and the "
    "next state, and assign the instructions at random."
)


def savings_table(costs: Floats | None, shares: Floats | None) -> pd.DataFrame:
    """Tabulate `costs`, `[repeats, 1 + baselines, K]`, with types' `shares`, `[repeats, K]`."""
    rows = []
    if costs is not None and shares is not None:
        groups = {"all": np.sum(costs * shares[:, None], axis=2)}
        groups |= {str(kind): part for kind, part in enumerate(np.moveaxis(costs, 2, 0))}
        for name, part in groups.items():
            for baseline, theirs in zip(BASELINES, part.T[1:], strict=True):
                with np.errstate(invalid="ignore", divide="ignore"):
                    saved = np.where(part[:, 0] == theirs, 0, 1 - part[:, 0] / theirs)
                mean, _, _, high = mean_interval(saved[None])
                # The splits share one log, so more of them do not average its noise away
                # (Nadeau and Bengio's correction, for equal halves).
                reach = (high - mean) * np.sqrt(1 + len(saved))
                figures = (
                    theirs.mean(),
                    part[:, 0].mean(),
                    mean,
                    mean - reach,
                    np.minimum(mean + reach, 1),
                )
                rows.append((name, baseline, *figures))
    names = ["type", "baseline", "baseline_cost", "cost", "saving", "low", "high"]
    return pd.DataFrame(rows, columns=names)


def verdict(
    savings: pd.DataFrame,
    ceiling: float,
    types: int,
    truncated: bool,
    favourite: str | None = None,
    failures: Sequence[str] = (),
) -> tuple[bool, str]:
    """Return whether adapting beats every baseline, and what to tell the user.

    `favourite` is the instruction most advised, and `failures` are the findings of failed checks.
    """
    if savings.empty:
        return False, "No verdict: the log shows no sure way to the goal."
    rows, gain = overall(savings), False
    doubt = f"This assumes that {ASSIGNMENT}."

    def amount(name: str) -> str:
        saving, low, high = (percent(rows[name][key]) for key in ("saving", "low", "high"))
        return f"{saving} ({low} to {high})"

    if not all(map(beaten, rows.values())):
        if types == 1:
            reason = "the log supports only one type of learner"
        elif ceiling <= _NEGLIGIBLE:
            reason = "even knowing each learner's type would save nothing"
        else:
            rivals = (name for name in BASELINES[::-1] if not beaten(rows[name]))
            rival = min(rivals, key=lambda name: rows[name]["saving"])
            reason = f"on other learners it saves {amount(rival)} over {rival} teaching"
        words = f"No gain from adaptive teaching was found: {reason}."
        if beaten(rows["random"]):
            words += f" Choosing instructions well saves {amount('random')} over random ones"
            words += "." if favourite is None else f", above all by giving {favourite!r}."
            doubt += (
                f" If {'an instruction' if favourite is None else repr(favourite)} went to "
                "stronger learners or easier tasks, the true saving may be 0."
            )
    elif truncated:
        words = "No verdict: adaptive teaching looks cheaper, but did not always finish."
    else:
        losers = savings[(savings["baseline"] == "pooled") & (savings["high"] < -_NEGLIGIBLE)]
        cost = f" It costs type {', '.join(losers['type'])} more." if len(losers) else ""
        best, gain = min(BASELINES, key=lambda name: rows[name]["saving"]), True
        words = (
            f"Adaptive teaching would help: it saves {amount(best)} over {best} teaching, "
            f"the best of the baselines.{cost}"
        )
    alarm = [f"Take care: the log fails {counted(len(failures), 'check')}."] * bool(failures)
    return gain, " ".join([words, doubt, *alarm, *failures])


def overall(savings: pd.DataFrame) -> dict[str, dict[Any, Any]]:
    """Return each baseline's row for all learners."""
    return {row["baseline"]: row for row in savings[savings["type"] == "all"].to_dict("records")}


def beaten(row: dict[Any, Any]) -> bool:
    """Return whether a row shows a saving."""
    return bool(row["low"] > 0 and row["saving"] > _NEGLIGIBLE)


def percent(share: float) -> str:
    """Write a share, with no minus before a zero."""
    return f"{round(share, 3) + 0.0:.1%}" if np.isfinite(share) else "n/a"

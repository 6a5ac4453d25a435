"""How many more learners would settle an open verdict.

With n learners an interval shrinks as 1/√n, and what the teacher loses to a noisy fit as 1/n.
"""

import math
from typing import Any

import pandas as pd

from jaxteach.workflows.logs.advice.verdict import BASELINES, beaten, overall

# A verdict is settled once a saving is shown, or one of this size is ruled out.
_WORTHWHILE = 0.05
# An interval that just excludes a value does so in half of new logs; one this much shorter, in 80%.
_MARGIN = math.sqrt(2)
# The part of the ceiling that a well-fitted teacher is taken to reach.
_ATTAINED = 0.5
_HIDDEN = " More learners may reveal types that these do not."


def outlook(
    savings: pd.DataFrame, types: int, learners: int, ceiling: float
) -> tuple[int | None, str]:
    """Return the further learners needed, or None, and the same in a sentence.

    `ceiling` is 0 unless the types hold on held-out learners. With one type there is nothing to
    adapt to, and the question is whether the choice of instruction matters.
    """
    rows, rivals = overall(savings), BASELINES if types > 1 else ("random",)
    subject = "adapting" if types > 1 else "choosing instructions well"
    if not (unbeaten := [rows[name] for name in rivals if not beaten(rows[name])]):
        settled = f"The saving from {subject} is beyond chance, so it needs no more learners."
        return None, settled + _HIDDEN * (types == 1)
    if not all(math.isfinite(row["high"] - row["low"]) for row in unbeaten):
        return None, "The learners needed cannot be estimated, since a saving has no interval."
    hope = _ATTAINED * ceiling
    if max(hope, min(row["high"] for row in unbeaten)) < _WORTHWHILE:
        return None, f"As fitted to this log, {subject} saves under {_WORTHWHILE:.0%}.{_HIDDEN}"
    to_show, to_rule_out = zip(*(_growth(row, hope) for row in unbeaten), strict=True)
    more = learners * (min(max(to_show), *to_rule_out) - 1)
    needed = math.ceil(float(f"{max(more, 2):.2g}"))
    return needed, f"Roughly {needed:,} more learners would settle whether {subject} helps."


def _growth(row: dict[str, Any], hope: float) -> tuple[float, float]:
    """Return how many times larger a log must be to show this saving, and to rule one out."""
    limit, reach = max(row["saving"], hope), _MARGIN * (row["saving"] - row["low"])
    # At growth g the interval's low end is limit − (limit − saving)/g − reach/√g.
    root = reach + math.sqrt(reach**2 + 4 * limit * (limit - row["saving"]))
    return (
        (root / (2 * limit)) ** 2 if limit > 0 else math.inf,
        (reach / (_WORTHWHILE - limit)) ** 2 if limit < _WORTHWHILE else math.inf,
    )

"""From the costs in each split to savings, their intervals, and a verdict in words."""

import numpy as np
import pandas as pd

from jaxteach.host.checks.values import Floats
from jaxteach.host.intervals import mean_interval

BASELINES = "random", "fixed-order", "pooled"
# A smaller share of the cost counts as nothing.
_NEGLIGIBLE = 0.005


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


def verdict(savings: pd.DataFrame, ceiling: float, types: int, truncated: bool) -> tuple[bool, str]:
    """Return whether adapting beats every baseline, and what to tell the user."""
    if savings.empty:
        return False, "No verdict: the log shows no sure way to the goal."
    overall = {row["baseline"]: row for row in savings[savings["type"] == "all"].to_dict("records")}

    def beaten(name: str) -> bool:
        return bool(overall[name]["low"] > 0 and overall[name]["saving"] > _NEGLIGIBLE)

    def amount(name: str) -> str:
        saving, low, high = (percent(overall[name][key]) for key in ("saving", "low", "high"))
        return f"{saving} ({low} to {high})"

    if all(map(beaten, BASELINES)):
        if truncated:
            return False, "No verdict: adaptive teaching looks cheaper, but did not always finish."
        losers = savings[(savings["baseline"] == "pooled") & (savings["high"] < -_NEGLIGIBLE)]
        cost = f" It costs type {', '.join(losers['type'])} more." if len(losers) else ""
        best = min(BASELINES, key=lambda name: overall[name]["saving"])
        words = f"it saves {amount(best)} over {best} teaching, the best of the baselines.{cost}"
        return True, f"Adaptive teaching would help: {words}"
    if types == 1:
        reason = "the log supports only one type of learner"
    elif ceiling <= _NEGLIGIBLE:
        reason = "even knowing each learner's type would save nothing"
    else:
        rival = next(name for name in BASELINES[::-1] if not beaten(name))
        reason = f"on other learners it saves {amount(rival)} over {rival} teaching"
    choice = f" Choosing instructions well saves {amount('random')} over random ones."
    return False, f"No gain from adaptive teaching was found: {reason}.{choice * beaten('random')}"


def percent(share: float) -> str:
    """Write a share, with no minus before a zero."""
    return f"{round(share, 3) + 0.0:.1%}" if np.isfinite(share) else "n/a"

"""Plots of what `compare` and `fit_reviews` return. Intervals cover 95%."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from jaxteach.errors import InputError
from jaxteach.plots.style import legend, look, series, styled, whole_numbers
from jaxteach.workflows.logs.advice.comparison import Comparison
from jaxteach.workflows.logs.memory.model import MemoryModel


def learning_curves(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Draw the log's learning curve for the learners of each type.

    A dotted line is the share of that type whose logs have stopped unfinished.

    Example:
        >>> result = jaxteach.compare(log, types=3, goal=["level 8"], repeats=4)
        >>> ax = jaxteach.plots.learning_curves(result)
    """
    table = comparison.learning_curves
    ax = styled(ax, xlabel=table.attrs["step"], ylabel=f"{table.attrs['mean']}, with 95% interval")
    for kind, rows in table.groupby("type", sort=False):
        index, steps = int(str(kind)), rows["step"]
        label = f"type {kind} ({comparison.model.theta0[index]:.0%})"
        series(ax, index, label, steps, rows["mean"], rows["low"], rows["high"])
        stopped = rows["censored"].cumsum().shift(fill_value=0) / rows["at_risk"].iloc[0]
        if stopped.any():
            ax.plot(steps, stopped, ":", color=look(index)["color"], drawstyle="steps-post")
    if any(line.get_linestyle() == ":" for line in ax.lines):
        ax.plot([], [], "k:", label="logs that have stopped")
    ax.set_ylim(0, 1.02)
    ax.xaxis.set_major_locator(whole_numbers())
    if table.empty:
        return _nothing(ax, "No type has five learners, so there is no curve to draw.")
    legend(ax, ncols=1 + table["type"].nunique() // 9)
    return ax


def calibration(comparison: Comparison | MemoryModel, ax: Axes | None = None) -> Axes:
    """Draw observed rates against predicted ones, on held-out learners or reviews.

    A memory model's predictions are drawn beside those of the default weights.

    Example:
        >>> result = jaxteach.compare(log, types=3, goal=["level 8"], repeats=4)
        >>> ax = jaxteach.plots.calibration(result)
    """
    table = comparison.calibration
    if table is None:
        raise InputError("this memory model was not fitted to a log, so it has no calibration")
    if isinstance(comparison, MemoryModel):
        parts = table.groupby("weights", sort=False)
        event, lines = "recall", {f"{name} weights": rows for name, rows in parts}
        least = np.floor(10 * table[["predicted", "low"]].to_numpy().min(initial=0.9)) / 10
    else:
        event, lines, least = table.attrs["event"], {"held out": table}, 0
    ax = styled(ax, xlabel=f"predicted chance of {event}", ylabel="observed, with 95% interval")
    ax.plot([least, 1], [least, 1], "k--", linewidth=1)
    for index, (label, rows) in enumerate(lines.items()):
        series(ax, index, label, *rows[["predicted", "observed", "low", "high"]].to_numpy(float).T)
    if len(lines) > 1:
        legend(ax, title="held-out reviews")
    if table.empty:
        ax.set_title("too few rows were held out to draw")
    return ax


def savings(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Draw what adaptive teaching saves against each baseline, overall and for each type.

    Example:
        >>> result = jaxteach.compare(log, types=3, goal=["level 8"], repeats=4)
        >>> ax = jaxteach.plots.savings(result)
    """
    table = comparison.savings
    ax = styled(ax, xlabel="cost saved by adapting, with 95% interval")
    if not comparison.stopping.empty:
        return _nothing(ax, "An answer log cannot show a saving from adaptive teaching.")
    if table.empty:
        return _nothing(ax, "The log shows no sure way to the goal, so there is no saving to draw.")
    kinds = list(dict.fromkeys(table["type"]))
    for index, (baseline, rows) in enumerate(table.groupby("baseline", sort=False)):
        ax.errorbar(
            rows["saving"],
            np.arange(len(rows)) + 0.2 * (index - 1),
            xerr=np.nan_to_num([rows["saving"] - rows["low"], rows["high"] - rows["saving"]]),
            linestyle="none",
            capsize=3,
            label=f"over {baseline}",
            **look(index),
        )
    ax.axvline(0, color="black", linewidth=1)
    ax.set_yticks(range(len(kinds)), [kind if kind == "all" else f"type {kind}" for kind in kinds])
    ax.set_ylim(len(kinds) - 0.5, -1)
    # Rounding alone must not fill the plot.
    ax.set_xlim(min(ax.get_xlim()[0], -0.05), max(ax.get_xlim()[1], 0.05))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(framealpha=1, ncols=3, loc="upper center", fontsize="small", columnspacing=1)
    return ax


def _nothing(ax: Axes, reason: str) -> Axes:
    ax.set_axis_off()
    ax.text(0.5, 0.5, reason, ha="center", va="center", wrap=True, transform=ax.transAxes)
    return ax

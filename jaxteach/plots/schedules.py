"""The plot of what `schedule` returns."""

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.plots.style import styled
from jaxteach.workflows.logs.memory.schedule import Schedule


def review_policy(plan: Schedule, ax: Axes | None = None, *, learner: str | None = None) -> Axes:
    """Draw the chance of recall to wait for, by stability and difficulty, for one `learner`.

    By default that is the first.

    Example:
        >>> plan = jaxteach.schedule("examples/memory.json", cards=10_000)
        >>> ax = jaxteach.plots.review_policy(plan)
    """
    policy = plan.policy
    name = policy["learner"].iloc[0] if learner is None else str(learner)
    rows = policy[policy["learner"] == values.choice("learner", name, plan.model.names)]
    if rows.empty:
        raise InputError(f"{values.shown(name)} has no schedule, since the goal is out of reach")
    table = rows.pivot(index="difficulty", columns="stability", values="retention")
    ax = styled(ax, xlabel="stability, in days", ylabel="difficulty", title=name)
    ax.set_xscale("log")
    cells = ax.pcolormesh(table.columns, table.index, table, cmap="viridis", vmin=0.7, vmax=1)
    ax.set(xlim=table.columns[[0, -1]], ylim=table.index[[0, -1]])
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.figure.colorbar(
        cells, label="review when recall falls to", format=PercentFormatter(1, 0), extend="min"
    )
    return ax

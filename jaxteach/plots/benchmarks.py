"""Throughput against the size of the job."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes

from jaxteach.plots.style import COLORS, dashes, legend, look, styled
from jaxteach.plots.text import name_text


def throughput(device: str, workloads: Mapping[str, Any], ax: Axes) -> None:
    """Draw a line for each workload that has `sizes`. Where it levels off, the device is full."""
    styled(ax, title=f"On {device}", xlabel="episodes in the sweep", ylabel="episodes a second")
    for index, (name, figures) in enumerate(workloads.items()):
        sizes = figures["sizes"]
        episodes, rates = (
            [size[key] for size in sizes] for key in ("episodes", "episodes_a_second")
        )
        line = dashes(index // len(COLORS))
        ax.loglog(episodes, rates, label=name_text(name), linestyle=line, **look(index))
    legend(ax, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")

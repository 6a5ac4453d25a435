"""The style: Okabe and Ito's colours, which the colour-blind can tell apart, each with a marker."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from jaxteach.host.files.atomic import replacing
from jaxteach.host.files.text import PathLike
from jaxteach.plots.text import families, literal, name_text

COLORS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"
_MARKERS = "o", "s", "^", "D", "v", "P", "X"
_LINES = "-", "--", "-.", ":"


def look(index: int) -> dict[str, Any]:
    """Return the colour and marker of a series."""
    return {"color": COLORS[index % len(COLORS)], "marker": _MARKERS[index % len(_MARKERS)]}


def dashes(index: int) -> str:
    """Return the line style of a series that has no markers."""
    return _LINES[index % len(_LINES)]


def styled(ax: Axes | None, **labels: str) -> Axes:
    """Return `ax`, or new axes, in the style and with these `xlabel`, `ylabel` and `title`."""
    if ax is None:
        import matplotlib.pyplot as plt  # it picks a back end, which saving a file does not need

        ax = plt.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.92")
    ax.set_axisbelow(True)
    for name, text in labels.items():
        getattr(ax, f"set_{name}")(literal(text), fontfamily=families(literal(text)))
    return ax


def whole_numbers() -> MaxNLocator:
    """Return ticks for an axis that counts."""
    return MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def legend(ax: Axes, **options: Any) -> None:
    """Draw a legend in the fonts that its names need."""
    for text in ax.legend(frameon=False, **options).get_texts():
        text.set_fontfamily(families(text.get_text()))


def marked(name: object, note: str) -> str:
    """Return a legend's entry, with any note below the name."""
    return name_text(name) + f"\n({note})" * bool(note)


def series(
    ax: Axes,
    index: int,
    label: str,
    x: ArrayLike,
    y: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    note: str = "",
) -> None:
    """Draw a line with its interval."""
    ax.plot(
        x,
        y,
        label=marked(label, note),
        markersize=4,
        markevery=max(np.size(x) // 25, 1),
        **look(index),
    )
    ax.fill_between(x, low, high, color=look(index)["color"], alpha=0.2, linewidth=0)


def bars(
    ax: Axes,
    labels: Sequence[str],
    means: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    notes: Sequence[str],
    groups: Sequence[str],
) -> None:
    """Draw a bar for each label, with its interval and a note. A group shares a colour."""
    means, low, high = (np.asarray(part, float) for part in (means, low, high))
    order, places = list(dict.fromkeys(groups)), np.arange(len(labels))
    colors = [look(order.index(group))["color"] for group in groups]
    lengths = np.where(np.isfinite(means), means, 0)
    spans = np.nan_to_num([means - low, high - means])
    ax.errorbar(lengths, places, xerr=spans, fmt="none", ecolor="black", capsize=3)
    ax.barh(places, lengths, 0.65, color=colors, alpha=0.7)  # an interval shows even on black
    for place, end, note in zip(places, np.fmax(np.fmax(high, lengths), 0), notes, strict=True):
        ax.annotate(
            note, (end, place), (5, 0), textcoords="offset points", va="center", fontsize="small"
        )
    names = [name_text(label) for label in labels]
    ax.set_yticks(places, names)
    ax.tick_params("y", labelfontfamily=families(*names))
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.margins(x=0.3)
    ax.grid(False, axis="y")


@contextmanager
def saving(
    path: PathLike,
    columns: int = 1,
    rows: int = 1,
    size: tuple[float, float] = (6.4, 4),
    dpi: int = 130,
) -> Iterator[list[Axes]]:
    """Yield a figure's axes, each of `size` inches, and then save it as PNG."""
    figure = Figure((size[0] * columns, min(size[1] * rows, 100)), layout="constrained")
    yield list(figure.subplots(rows, columns, squeeze=False).flat)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=dpi)

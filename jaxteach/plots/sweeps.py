"""Every plot that suits a sweep's results, as files."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from jaxteach.host.checks import notes
from jaxteach.host.files.text import PathLike
from jaxteach.plots.costs import cost_distribution, mean_costs
from jaxteach.plots.curves import episodes_to_draw
from jaxteach.plots.regret import cumulative_regret
from jaxteach.plots.style import saving
from jaxteach.plots.text import families, name_text
from jaxteach.plots.trends import cost_by, numeric_settings
from jaxteach.workflows.sweeps.episodes import Episodes, episodes_of
from jaxteach.workflows.sweeps.simulated import Results

_MOST_SCENARIOS = 8
_LONGEST_NAME = 60

_Draw = Callable[[xr.Dataset, Axes], object]


@notes.once
def save_all(results: Results, folder: PathLike, *, unit: str | None = None) -> list[Path]:
    """Save every plot that suits `results`, and return the files.

    Up to eight named scenarios each get a row of their own. `unit` is as for `summarize`.

    Example:
        >>> results = jaxteach.sweep(scenario, jaxteach.RandomTeacher())
        >>> [path.name for path in jaxteach.plots.save_all(results, tmp_path)]
        ['costs.png', 'distribution.png']
    """
    episodes, paths = episodes_to_draw(results, unit), list[Path]()
    whole = episodes.dataset.assign_attrs(unit=episodes.unit)
    scenarios = _scenarios(whole, episodes)
    Path(folder).mkdir(parents=True, exist_ok=True)

    def save(
        stem: str, draws: Sequence[_Draw], size: tuple[float, float], apart: bool = True
    ) -> None:
        rows = scenarios if apart else {"": whole}
        paths.append(Path(folder, _file_name(stem, {path.name.casefold() for path in paths})))
        with saving(paths[-1], len(draws), len(rows), size) as axes:
            for row, (title, part) in enumerate(rows.items()):
                for draw, ax in zip(draws, axes[row * len(draws) :], strict=False):
                    draw(part, ax)
                    if len(rows) > 1:
                        ax.set_title(name_text(title), fontfamily=families(name_text(title)))

    save("costs", [mean_costs], (7, 1.4 + 0.4 * len(episodes.teachers)))
    save("distribution", [cost_distribution], (6.4, 4))
    axes = [axis for axis in ("instance", "learner", "repeat") if len(episodes.ticks[axis]) > 1]
    if episodes.unit == "learner" and "learner" in axes:  # their order means nothing
        axes.remove("learner")
    parts = [set(numeric_settings(episodes_of(part))) for part in scenarios.values()]
    common = set.intersection(*parts)  # joined scenarios may have had other teachers
    for name in (*numeric_settings(episodes), *axes, *episodes.telling_options()):
        both = [partial(_cost_by, name=name, adjusted=adjusted) for adjusted in (False, True)]
        save(f"cost_by_{name}", both, (5, 4), apart=name in ("learner", "repeat", *common))
    if "repeat" in axes and "optimal_cost" in whole:
        save("regret", [cumulative_regret], (6.4, 4))
    return paths


def _cost_by(results: xr.Dataset, ax: Axes, name: str, adjusted: bool) -> None:
    cost_by(results, name, ax, adjusted=adjusted)


def _scenarios(whole: xr.Dataset, episodes: Episodes) -> dict[str, xr.Dataset]:
    """Return the results of each named scenario, or all of them under no name."""
    if (names := episodes.options.get("scenario")) is not None:
        ran = episodes.totals["status"].any(axis=(0, 2, 3, 4, 5))
        if 1 < len(shown := dict.fromkeys(names[ran])) <= _MOST_SCENARIOS:
            return {str(one): whole.isel(instance=np.flatnonzero(names == one)) for one in shown}
    return {"": whole}


def _file_name(stem: str, taken: Collection[str]) -> str:
    """Return a name that any file system takes, and tells from those `taken`, whatever its case."""
    stem, copy = re.sub(r"[^\w.-]", "_", stem)[:_LONGEST_NAME], 1
    while (name := stem + f"_{copy}" * (copy > 1) + ".png").casefold() in taken:
        copy += 1
    return name

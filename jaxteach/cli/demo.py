"""`jaxteach demo`."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

import jaxteach
from jaxteach.cli.common import (
    AsJson,
    Devices,
    print_json,
    print_table,
    start_jax,
    watched,
    with_error,
)
from jaxteach.cli.terminal import print_lines
from jaxteach.host.files.writable import require_writable

if TYPE_CHECKING:
    from xarray import Dataset

    from jaxteach.host.scenarios.scenario import Scenario

_PAPER = "The paper's regressor: 100 states, 20 instructions, 99 starts × 50 seeds"
_ADAPTIVE = "Learning styles, where it pays to adapt: 3 learners × 1,000 seeds"


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the plot.")] = Path("out"),
    devices: Devices = None,
    as_json: AsJson = False,
) -> None:
    """Run the experiment of Wang et al. (Figure 3, left), and one where it pays to adapt."""
    from jaxteach.cli import report

    require_writable(out, "demo.png")
    start_jax(devices)
    teachers = {
        "optimal": jaxteach.OptimalTeacher(),
        "black-box": jaxteach.OptimisticTeacher(),
        "random": jaxteach.RandomTeacher(),
    }
    sweep = partial(jaxteach.sweep, devices=devices)
    regression, styles = map(jaxteach.builtin, ("regression", "styles"))
    # Most of the time goes on waiting for the compiler, which leaves room for other work.
    with ThreadPoolExecutor(1) as meanwhile:
        second = meanwhile.submit(sweep, styles, jaxteach.InformationDirectedTeacher(), seeds=1000)
        meanwhile.submit(import_module, "jaxteach.plots")
        paper = sweep(regression, teachers, seeds=50, progress=watched())
    adaptive = _adaptive(styles, second.result())
    out.mkdir(parents=True, exist_ok=True)
    _plot(paper, adaptive, out / "demo.png")
    notes = [
        with_error(mean, error) if error else f"{mean:.2f}, exactly"
        for mean, error, _, _ in adaptive.values()
    ]
    if as_json:
        rows = [
            {"teacher": name, "mean_cost": mean, "stderr": error}
            for name, (mean, error, _, _) in adaptive.items()
        ]
        print_json(report.as_object(paper) | {"adaptive": rows})
        return
    print(f"{_PAPER}.\n")
    report.print_results(paper)
    print(f"\n{_ADAPTIVE}.\n")
    print_table(("teacher", "cost"), zip(adaptive, notes, strict=True))
    print_lines("", f"The plot is {out / 'demo.png'}.")


def _adaptive(styles: "Scenario", results: "Dataset") -> dict[str, tuple[float, ...]]:
    """Return mean costs with their errors and intervals. The baselines' can be had exactly."""
    problem, learner = styles.problem, styles.learner
    row = jaxteach.summarize(results).to_dict("records")[0]
    uniform = np.full(problem.cost.shape, 1 / problem.num_actions)
    optimal = float(results["optimal_cost"].mean())
    random = jaxteach.evaluate(problem, uniform, learner)[:, 0].mean()
    return {
        "optimal": (optimal, 0, optimal, optimal),
        row["teacher"]: (row["mean_cost"], row["stderr"], row["low"], row["high"]),
        "random": (random, 0, random, random),
    }


def _plot(paper: "Dataset", adaptive: dict[str, tuple[float, ...]], path: Path) -> None:
    from jaxteach.plots.style import bars, saving, styled

    with saving(path, rows=2, size=(8, 2.4)) as (top, bottom):
        jaxteach.plots.mean_costs(paper, top).set_title(_PAPER)
        means, _, low, high = np.array(list(adaptive.values())).T
        styled(bottom, title=_ADAPTIVE, xlabel=top.get_xlabel())
        notes = [f"{mean:.4g}" for mean in means]
        bars(bottom, list(adaptive), means, low, high, notes, list(adaptive))

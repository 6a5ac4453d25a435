"""`jaxteach demo`."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
_REPEATS = 200
_LIMIT_SECONDS = 5


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the plot.")] = Path("out"),
    devices: Devices = None,
    as_json: AsJson = False,
) -> None:
    """Run the experiment of Wang et al. (Figure 3, left), and one where it pays to adapt."""
    import xarray as xr

    from jaxteach.cli import report

    require_writable(out, "demo.png")
    start_jax(devices)
    teachers = {
        "optimal": jaxteach.OptimalTeacher(),
        "black-box": jaxteach.OptimisticTeacher(),
        "random": jaxteach.RandomTeacher(),
    }
    # The less a teacher loses, the more seeds it takes to tell how much.
    learning: dict[str, tuple[jaxteach.Teacher, int]] = {
        "Algorithm 1": (jaxteach.OptimisticTeacher(), 10),
        "likelihood set": (jaxteach.OptimisticTeacher(confidence="likelihood"), 40),
        "information-directed": (jaxteach.InformationDirectedTeacher(), 150),
    }
    regression, styles = map(jaxteach.builtin, ("regression", "styles"))

    def teach(name: str, progress: bool = False) -> "Dataset":
        teacher, seeds = learning[name]
        sizes: dict[str, Any] = {"seeds": seeds, "repeats": _REPEATS, "devices": devices}
        return jaxteach.sweep(styles, {name: teacher}, progress=progress, **sizes)

    # Most of the time goes on waiting for the compiler, which leaves room for other work.
    with ThreadPoolExecutor(1) as meanwhile:
        likelihood = meanwhile.submit(teach, "likelihood set")
        limit = meanwhile.submit(jaxteach.limit, styles, seconds=_LIMIT_SECONDS)
        meanwhile.submit(import_module, "jaxteach.plots")
        paper = jaxteach.sweep(regression, teachers, seeds=50, devices=devices, progress=watched())
        others = [teach(name, watched()) for name in ("Algorithm 1", "information-directed")]
    repeated = xr.concat([likelihood.result(), *others], "teacher", join="outer", data_vars="all")
    bound, optimal = limit.result().lower_bound, limit.result().optimal_cost
    out.mkdir(parents=True, exist_ok=True)
    from jaxteach.plots.demo import save_demo

    totals = jaxteach.regret(repeated).groupby("teacher", sort=False).last().reset_index()
    save_demo(paper, repeated, totals, bound - optimal, out / "demo.png")
    totals = totals[["teacher", "cumulative_regret", "cumulative_stderr"]]
    first = _first_episode(styles, others[-1], optimal)
    if as_json:
        found = {"adaptive": first, "lower_bound": bound, "regret": totals.to_dict("records")}
        print_json(report.as_object(paper) | found)
        return
    print(f"{_PAPER}.\n")
    report.print_results(paper)
    print("\nLearning styles, where it pays to adapt: 3 learners.\n")
    print_table(
        ("teacher", "cost of a first episode"),
        ((row["teacher"], with_error(row["mean_cost"], row["stderr"])) for row in first),
    )
    print(f"\nNo teacher who does not know the learner can pay under {bound:.2f} on average.\n")
    print_table(
        ("teacher", f"regret in {_REPEATS} episodes"),
        ((name, with_error(*figures)) for name, *figures in totals.itertuples(index=False)),
    )
    print_lines("", f"The plot is {out / 'demo.png'}.")


def _first_episode(styles: "Scenario", results: "Dataset", optimal: float) -> list[dict[Any, Any]]:
    """Return a teacher's mean cost between the baselines', which can be had exactly."""
    table = jaxteach.summarize(results.isel(repeat=0))[["teacher", "mean_cost", "stderr"]]
    uniform = np.full(styles.problem.cost.shape, 1 / styles.problem.num_actions)
    random = jaxteach.evaluate(styles.problem, uniform, styles.learner)[:, 0].mean()
    return [
        {"teacher": "optimal", "mean_cost": optimal, "stderr": 0},
        *table.to_dict("records"),
        {"teacher": "random", "mean_cost": random, "stderr": 0},
    ]

"""`jaxteach run`."""

from pathlib import Path
from typing import Annotated

import jax
import typer

import jaxteach
from jaxteach.cli.common import AsJson, Devices, print_json, progress_bar, start_jax
from jaxteach.host.runtime.machine import join_cluster


def run(
    experiment: Annotated[Path, typer.Argument(help="A TOML experiment file.")],
    out: Annotated[
        Path | None, typer.Option(help="The folder for results; the same one resumes.")
    ] = None,
    devices: Devices = None,
    as_json: AsJson = False,
    distributed: Annotated[
        bool,
        typer.Option("--distributed", help="Join a cluster that JAX can detect, such as Slurm."),
    ] = False,
) -> None:
    """Run an experiment file."""
    from jaxteach.cli import report

    start_jax(devices)
    if distributed:
        join_cluster()
    with progress_bar() as progress:
        results = jaxteach.run_experiment(experiment, out=out, devices=devices, progress=progress)
    if jax.process_index() > 0:
        return
    if out is not None:
        jaxteach.plots.save_all(results, out)
    if as_json:
        print_json(report.as_object(results))
    else:
        report.print_results(results)
        print(
            f"Results, summary and plots are in {out}."
            if out
            else "Nothing was saved: give --out for that."
        )

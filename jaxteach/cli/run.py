"""`jaxteach run`."""

from pathlib import Path
from typing import Annotated

import jax
import typer

import jaxteach
from jaxteach.cli.common import (
    NOT_SAVED,
    SWEEP_PLOTS,
    AsJson,
    Devices,
    print_json,
    start_jax,
    watched,
)
from jaxteach.cli.terminal import print_lines
from jaxteach.host.files.writable import require_writable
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
    from jaxteach.workflows.sweeps.experiment_file import load_experiment
    from jaxteach.workflows.sweeps.messages import together
    from jaxteach.workflows.sweeps.sweep import run_sweep

    start_jax(devices)
    if distributed:
        join_cluster()
    with together():
        require_writable(out, *SWEEP_PLOTS)
        loaded = load_experiment(experiment)
    draw = None if out is None else jaxteach.plots.save_all
    results = run_sweep(loaded, out, devices, watched(), draw)
    if jax.process_index() > 0:
        return
    if as_json:
        print_json(report.as_object(results))
    else:
        report.print_results(results)
        print_lines(f"Results, summary and plots are in {out}." if out else NOT_SAVED)

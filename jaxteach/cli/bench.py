"""`jaxteach bench`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import jax
import typer

from jaxteach.cli.common import AsJson, Devices, print_json, print_table, start_jax
from jaxteach.host.checks.values import known_keys, whole
from jaxteach.host.files.atomic import replacing


def bench(
    workloads: Annotated[
        list[str] | None, typer.Argument(help="Which to time; by default all.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The JSON file to write.")] = Path("bench.json"),
    runs: Annotated[int, typer.Option(help="Timed runs of each, after one that compiles.")] = 3,
    scale: Annotated[int, typer.Option(help="Multiplies the seeds; a GPU wants 100 or more.")] = 1,
    devices: Devices = None,
    as_json: AsJson = False,
) -> None:
    """Time the library on the device that is present."""
    from jaxteach.workflows.benchmarks.workloads import WORKLOADS
    from jaxteach.workflows.sweeps.fingerprints import versions

    known_keys(workloads or (), WORKLOADS, "workload")
    runs, scale = whole("--runs", runs, least=1), whole("--scale", scale, least=1)
    start_jax(devices, cache=False)
    out.parent.mkdir(parents=True, exist_ok=True)
    figures: dict[str, dict[str, float]] = {}
    device = f"{jax.local_device_count()} × {jax.local_devices()[0].device_kind}"
    report = {"device": device, "versions": versions(), "workloads": figures}
    for name in workloads or WORKLOADS:
        print(f"timing {name}", file=sys.stderr)
        figures[name] = WORKLOADS[name](runs, scale)
        with replacing(out) as file:
            file.write(json.dumps(report, indent=2).encode())
    if as_json:
        print_json(report)
        return
    columns = {
        "seconds": ".3f",
        "compile_seconds": ".1f",
        "episodes_a_second": ",.0f",
        "gflops": ".0f",
    }
    print_table(
        ["workload", *(column.replace("_", " ") for column in columns)],
        (
            [name, *(format(row[key], spec) if key in row else "" for key, spec in columns.items())]
            for name, row in figures.items()
        ),
    )
    print(f"\nOn {device}. All figures are in {out}.")

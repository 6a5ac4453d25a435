"""`jaxteach bench`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxteach.cli.common import AsJson, Devices, json_text, print_json, print_table
from jaxteach.cli.terminal import print_lines
from jaxteach.errors import ConvergenceError, InputError
from jaxteach.host.checks.values import known_keys, number, whole
from jaxteach.host.files.atomic import replacing
from jaxteach.host.files.writable import require_writable
from jaxteach.host.runtime.machine import size_text

_COLUMNS: dict[str, tuple[str, Any]] = {
    "episodes": ("episodes", "{:,}".format),
    "seconds": ("seconds", "{:.3g}".format),
    "episodes_a_second": ("episodes a second", "{:,.0f}".format),
    "gflops": ("GFLOP/s", "{:.0f}".format),
    "share_cut": ("plans cut", "{:.0%}".format),
    "compile_seconds": ("compiling", "{:.1f} s".format),
    "peak_bytes": ("peak memory", size_text),
    "agrees": ("result", {True: "agrees", False: "WRONG"}.get),
    "stopped_by": (
        "grown until",
        {"device": "full", "seconds": "--seconds", "episodes": "the cap"}.get,
    ),
}


def bench(
    workloads: Annotated[
        list[str] | None, typer.Argument(help="Which to time; by default all.")
    ] = None,
    out: Annotated[
        Path, typer.Option(help="The JSON file to write. A plot goes beside it.")
    ] = Path("bench.json"),
    runs: Annotated[int, typer.Option(help="Timed runs of each, after one that compiles.")] = 3,
    scale: Annotated[int, typer.Option(help="Multiplies the seeds that a sweep grows from.")] = 1,
    seconds: Annotated[float, typer.Option(help="The longest run that a sweep may grow to.")] = 5,
    compare: Annotated[
        tuple[Path, Path] | None, typer.Option(help="Compare two such files, and time nothing.")
    ] = None,
    devices: Devices = None,
    as_json: AsJson = False,
) -> None:
    """Time the library on the device that is present, or compare two such runs."""
    from jaxteach.workflows.benchmarks.reports import measure
    from jaxteach.workflows.benchmarks.workloads import WORKLOADS, Effort
    from jaxteach.workflows.sweeps.fingerprints import versions

    known_keys(workloads or (), WORKLOADS, "workload")
    if compare:
        _compare(*compare, workloads, as_json)
        return
    counts = whole("--runs", runs, least=1), whole("--scale", scale, least=1)
    effort = Effort(*counts, number("--seconds", seconds, least=0))
    require_writable(out)
    require_writable(_plot_path(out))
    figures: dict[str, dict[str, Any]] = {}
    for name in workloads or WORKLOADS:
        print(f"timing {name}", file=sys.stderr)
        device, figures[name] = measure(name, effort, devices)
        report = {"device": device, "versions": versions(), "workloads": figures}
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out) as file:
            file.write(json_text(report, indent=2).encode())
    plot = _plot(device, figures, out)
    if as_json:
        print_json(report)
    else:
        headers = ["workload", *(header for header, _ in _COLUMNS.values())]
        print_table(headers, ([name, *_cells(row, _COLUMNS)] for name, row in figures.items()))
        print_lines(
            "",
            f"On {device}. All figures are in {out}"
            + (f", and the plot is {plot}." if plot else "."),
        )
    if wrong := [name for name, row in figures.items() if row.get("agrees") is False]:
        raise ConvergenceError(f"the results of {', '.join(wrong)} differ from their references")


def _cells(row: dict[str, Any], keys: Any) -> list[str]:
    return ["" if row.get(key) is None else _COLUMNS[key][1](row[key]) for key in keys]


def _plot(device: str, figures: dict[str, Any], out: Path) -> Path | None:
    from jaxteach.plots.benchmarks import throughput
    from jaxteach.plots.style import saving

    if not (grown := {name: row for name, row in figures.items() if row.get("stopped_by")}):
        return None
    with saving(_plot_path(out), size=(8, 4.5)) as (ax,):
        throughput(device, grown, ax)
    return _plot_path(out)


def _plot_path(out: Path) -> Path:
    return out.with_name(out.name.removesuffix(".json") + ".png")


def _compare(first: Path, second: Path, only: list[str] | None, as_json: bool) -> None:
    from msgspec.structs import asdict

    from jaxteach.workflows.benchmarks.reports import read_report

    (device_a, a), (device_b, b) = read_report(first), read_report(second)
    wanted = only or list(a | b)
    if not (shared := [name for name in wanted if name in a and name in b]):
        raise InputError(f"{first} and {second} have no such workload in common")
    rows: dict[str, Any] = {
        name: {
            "times_faster": b[name].speed / a[name].speed,
            "a": asdict(a[name]),
            "b": asdict(b[name]),
        }
        for name in shared
    }
    unmatched = [name for name in wanted if name not in shared]
    if as_json:
        print_json({"a": device_a, "b": device_b, "workloads": rows, "unmatched": unmatched})
        return
    keys = "episodes_a_second", "compile_seconds", "peak_bytes", "agrees"
    print_table(
        [
            "workload",
            "B's speed over A's",
            *(f"{_COLUMNS[key][0]}, {side}" for key in keys for side in "AB"),
        ],
        (
            [
                name,
                f"{row['times_faster']:.3g}",
                *(_cells(row[side], [key])[0] for key in keys for side in "ab"),
            ]
            for name, row in rows.items()
        ),
    )
    print_lines("", f"A is {first}, on {device_a!r}. B is {second}, on {device_b!r}.")
    if unmatched:
        print_lines(f"Not in both: {', '.join(map(repr, unmatched))}.")

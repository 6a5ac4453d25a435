"""A benchmark's report: measured a process at a time, and read back to be compared."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import Annotated, Any

import jax
import msgspec

from jaxteach.errors import InputError, located
from jaxteach.host.checks.structs import as_struct
from jaxteach.host.files.text import PathLike, parse_json, read_text
from jaxteach.host.runtime.machine import local_devices, use_all_cores
from jaxteach.workflows.benchmarks.timing import Figures
from jaxteach.workflows.benchmarks.workloads import WORKLOADS, Effort

_MOST_BYTES = 2**22

_Positive = Annotated[float, msgspec.Meta(gt=0, lt=1e300)]


class Measured(msgspec.Struct):
    """The figures of one workload that can be compared."""

    seconds: _Positive
    compile_seconds: float | None = None
    episodes_a_second: _Positive | None = None
    gflops: _Positive | None = None
    peak_bytes: int | None = None
    agrees: bool | None = None

    @property
    def speed(self) -> float:
        """A rate, in the workload's own unit."""
        return self.episodes_a_second or self.gflops or 1 / self.seconds


def measure(name: str, effort: Effort, devices: int | None) -> tuple[str, Figures]:
    """Return the device and a workload's figures, from a new process with nothing compiled."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure_here, name, effort, devices).result()


def read_report(path: PathLike) -> tuple[str, dict[str, Measured]]:
    """Return the device and the workloads in a file from `jaxteach bench`."""
    with located(path):
        content = parse_json(read_text(path, _MOST_BYTES))
        if not isinstance(workloads := content.get("workloads"), dict) or "device" not in content:
            raise InputError("it lacks the device and workloads that `jaxteach bench` writes")
        return str(content["device"]), {name: _read(name, row) for name, row in workloads.items()}


def _read(name: str, row: Any) -> Measured:
    if isinstance(row, dict) and "gflops" in row:
        row = {"seconds": 1} | row  # such a workload has a rate and no time
    return as_struct(f"workload {name!r}", row, Measured)


def _measure_here(name: str, effort: Effort, devices: int | None) -> tuple[str, Figures]:
    jax.config.update("jax_enable_compilation_cache", False)
    use_all_cores(devices)
    used = local_devices(None)
    figures = WORKLOADS[name](effort)
    return f"{len(used)} × {used[0].device_kind}", figures | {"peak_bytes": _peak_bytes(used[0])}


def _peak_bytes(device: Any) -> int | None:
    """Return the most that an accelerator has held, or on a CPU the most that the process has."""
    if device.platform != "cpu":
        peak: int | None = (device.memory_stats() or {}).get("peak_bytes_in_use")
        return peak
    if sys.platform == "win32":
        return None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit

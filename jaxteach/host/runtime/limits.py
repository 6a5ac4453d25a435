"""What a job may use of the machine: the limits that Slurm, control groups and `ulimit` set."""

import math
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_ROOT = Path("/")


class MemoryLimit(NamedTuple):
    """A limit in bytes, who sets it, and the line of /proc/self/status that counts against it."""

    size: int
    source: str
    counter: str = "RssAnon"

    def used(self) -> int:
        """Return the bytes of it that this process has taken."""
        found = re.search(rf"{self.counter}:\s*(\d+) kB", _text(_ROOT / "proc/self/status"))
        return 1024 * int(found[1]) if found else 0


def memory_limits() -> Iterator[MemoryLimit]:
    """Yield each limit on this process's memory."""
    if sys.platform == "win32":
        yield MemoryLimit(2**34, "this machine")
    else:
        import resource

        yield MemoryLimit(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), "this machine")
        for kind, source, counter in (
            (resource.RLIMIT_AS, "`ulimit -v`", "VmSize"),
            (resource.RLIMIT_DATA, "`ulimit -d`", "VmData"),
        ):
            if (size := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield MemoryLimit(size, source, counter)
    for flag, mebibytes in (
        ("--mem", _slurm("MEM_PER_NODE")),
        ("--mem-per-cpu", _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE", "CPUS_PER_TASK")),
        ("--mem-per-gpu", _slurm("MEM_PER_GPU") * _slurm("GPUS_ON_NODE")),
    ):
        if mebibytes:
            yield MemoryLimit(2**20 * mebibytes, f"Slurm's {flag}")
    for group in _control_groups("memory"):
        for size in _numbers(group, "memory.max", "memory.limit_in_bytes"):
            yield MemoryLimit(size, f"the control group {group}")


def core_limits() -> Iterator[int]:
    """Yield each limit on this process's cores."""
    yield len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if granted := _slurm("CPUS_PER_TASK", "CPUS_ON_NODE"):
        yield granted
    for group in _control_groups("cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                yield math.ceil(quota / period)


def _slurm(*names: str) -> int:
    """Return the first of these variables that holds a number, or 0, which is no limit."""
    texts = (os.environ.get(f"SLURM_{name}", "") for name in names)
    return next((int(text) for text in texts if text.isdecimal()), 0)


def _control_groups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's groups and of all above them, whose limits bind it too.

    A container may be told the host's path and see only its own group, as the top folder.
    """
    for line in _text(_ROOT / "proc/self/cgroup").splitlines() or ["0::/"]:
        _, controllers, name = line.split(":", 2)
        # Version 2 names no controller. Version 1 has a tree for each.
        if not controllers or controller in controllers.split(","):
            tree = _ROOT / "sys/fs/cgroup" / (controllers and controller)
            group = PurePosixPath(name.lstrip("/"))
            yield from (tree / folder for folder in (group, *group.parents))


def _numbers(group: Path, *files: str) -> list[int]:
    """Return the numbers in whichever files exist, but for `max` and −1, which are no limit."""
    return [int(word) for name in files for word in _text(group / name).split() if word.isdecimal()]


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""

"""The machine at hand: its cores, devices and memory."""

import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
from jax.experimental.compilation_cache.compilation_cache import reset_cache

from jaxteach.errors import InputError
from jaxteach.host.checks.values import whole


def use_all_cores(count: int | None = None) -> int:
    """Make each CPU core a JAX device, so that sweeps run on all of them. Returns their number.

    Call it before anything creates a JAX array. It has no effect on a GPU.

    Args:
        count: The number of devices; by default that of the cores this process may use.

    Example:
        >>> jaxteach.use_all_cores(2)
        2
    """
    count = cores() if count is None else whole("devices", count, least=1, most=1024)
    try:
        jax.config.update("jax_num_cpu_devices", count)
    except RuntimeError:
        if len(jax.local_devices(backend="cpu")) != count:
            raise RuntimeError(
                "JAX has already started: call start_jax or use_all_cores before any array is made"
            ) from None
    return count


def start_jax(devices: int | None = None, *, cache: bool = True) -> int:
    """Use every core, and keep compiled programs on disk for later runs. Returns the cores used.

    Call it first, as the commands do. The cache is in `$XDG_CACHE_HOME/jaxteach`, by default
    `~/.cache/jaxteach`, unless JAX has been given a folder. It holds your own programs too.

    Args:
        devices: As for `use_all_cores`.
        cache: Whether to turn the cache on.

    Example:
        >>> jaxteach.start_jax(2)
        2
    """
    if cache and jax.config.values["jax_compilation_cache_dir"] is None:
        home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
        # With no folder to write in, programs just compile again.
        with suppress(OSError, RuntimeError):
            folder = Path(home, "jaxteach").expanduser()
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                jax.config.update("jax_compilation_cache_dir", str(folder))
                jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
                reset_cache()  # JAX looks for a folder only once
    return use_all_cores(devices)


def join_cluster() -> None:
    """Start `jax.distributed` on a cluster that it can detect."""
    try:
        jax.distributed.initialize()
    except ValueError as error:
        raise InputError(
            f"JAX found no cluster to join, such as Slurm or Open MPI: {error}"
        ) from None


def local_devices(count: int | None) -> list[Any]:
    """Return `count` of this process's devices; by default all."""
    present: list[Any] = jax.local_devices()
    if count is not None and whole("devices", count, least=1) > len(present):
        hint = "; call jaxteach.use_all_cores() first" if present[0].platform == "cpu" else ""
        raise InputError(f"{count} devices were asked for, and {len(present)} are present{hint}")
    return present[: None if count is None else int(count)]


def cores() -> int:
    """Return the number of cores that this process may use."""
    visible = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    quota = _container_limit("cpu.max")
    return min(visible, math.ceil(quota[0] / quota[1])) if len(quota) == 2 else visible


def memory() -> int:
    """Return the bytes of memory that this process may use."""
    installed = (
        os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if hasattr(os, "sysconf")
        else 2**34
    )
    return min([installed, *_container_limit("memory.max")])


def require_memory(needed: float, what: str, advice: str) -> None:
    """Refuse, before it starts, work that needs more bytes than there are."""
    if needed > memory():
        raise InputError(
            f"{what} would need about {size_text(needed)}, and this machine has "
            f"{size_text(memory())}; {advice}"
        )


def size_text(count: float) -> str:
    """Write a number of bytes for people."""
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if count < 999.5 or unit == "TB":
            break
        count /= 1000
    return f"{count:.3g} {unit}"


def _container_limit(name: str) -> list[int]:
    try:
        return [int(word) for word in Path("/sys/fs/cgroup", name).read_text().split()]
    except (OSError, ValueError):
        return []

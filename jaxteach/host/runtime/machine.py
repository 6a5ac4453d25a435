"""The machine at hand: its cores, devices and memory."""

from typing import Any

import jax

from jaxteach.errors import InputError
from jaxteach.host.checks.values import whole
from jaxteach.host.runtime.cache import choose_cache_folder, heal_cache
from jaxteach.host.runtime.limits import core_limits, memory_limits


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
    A damaged entry is compiled again.

    Args:
        devices: As for `use_all_cores`.
        cache: Whether to turn the cache on.

    Example:
        >>> jaxteach.start_jax(2)
        2
    """
    if cache:
        choose_cache_folder()
    heal_cache()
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
    return min(core_limits())


def memory() -> int:
    """Return the bytes of memory that this process may use."""
    return min(limit.size for limit in memory_limits())


def require_memory(needed: float, what: str, advice: str) -> None:
    """Refuse, before it starts, work that needs more bytes than are left."""
    for limit in sorted(memory_limits()):
        if needed > limit.size - (used := limit.used()):
            raise InputError(
                f"{what} would need about {size_text(needed)}, and {limit.source} allows "
                f"{size_text(limit.size)}, of which {size_text(used)} is in use; {advice}"
            )


def size_text(count: float) -> str:
    """Write a number of bytes for people."""
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if count < 999.5 or unit == "TB":
            break
        count /= 1000
    return f"{count:.3g} {unit}"

"""Compiled programs on disk, in a form of JAX's cache that survives a torn write."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

import jax

# JAX has no public way to reach an entry.
from jax._src import compilation_cache
from jax._src.lru_cache import LRUCache


class HealingCache(LRUCache):
    """JAX's own writes an entry in place, and never replaces one that it cannot read."""

    def get(self, key: str) -> bytes | None:
        if (value := super().get(key)) is not None:
            try:
                compilation_cache.decompress_executable(value)
            except Exception:  # each of JAX's compressors has an error of its own
                (self.path / f"{key}-cache").unlink(missing_ok=True)
                return None
        return value

    def put(self, key: str, value: bytes) -> None:
        partial = self.path / f".{uuid.uuid4().hex}.partial"
        try:
            partial.write_bytes(value)
            if not self.eviction_enabled:
                partial.replace(self.path / f"{key}-cache")
            elif len(value) <= self.max_size:
                with self.lock.acquire(self.lock_timeout_secs):
                    self._evict_if_needed(additional_size=len(value))
                    partial.replace(self.path / f"{key}-cache")
                    super().get(key)  # dates the entry, for eviction
        finally:
            partial.unlink(missing_ok=True)


def heal_cache() -> None:
    """Make JAX use a `HealingCache`, in whichever folder it is given."""
    compilation_cache.LRUCache = HealingCache  # type: ignore[attr-defined]
    compilation_cache.reset_cache()  # JAX looks for a folder only once


def choose_cache_folder() -> None:
    """Give JAX the user's cache folder, unless it has one."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    # With no folder to write in, programs just compile again.
    with suppress(OSError, RuntimeError):
        folder = Path(home, "jaxteach").expanduser()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

"""One writer at a time, by a lock that the system releases when its process ends."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from jaxteach.errors import InputError
from jaxteach.host.files.atomic import hidden_beside
from jaxteach.host.files.text import PathLike


@contextmanager
def sole_writer(path: PathLike) -> Iterator[None]:
    """Hold a file or an existing folder against other processes and threads. It can be nested.

    Raises:
        InputError: At once, if another holds it.
    """
    target = Path(os.path.realpath(path))
    try:
        target.parent.stat()  # or filelock would make it
        marker = target / ".lock" if target.is_dir() else hidden_beside(target, "lock")
        # A kill leaves the empty marker, so whoever shares the folder must be able to open it.
        lock = filelock.FileLock(marker, timeout=0, mode=0o666, is_singleton=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"{path}: another jaxteach is writing to it, and nothing was changed. Wait for that "
            "one to end, or choose another path"
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot lock it for writing: {error.strerror}") from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):
                marker.unlink()  # safe while it is held: filelock takes no lock on a removed file
        lock.release()

"""One writer at a time, by a lock that the system releases when its process ends."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
    with ExitStack() as held:
        try:
            marker = target / ".lock" if target.is_dir() else hidden_beside(target, "lock")
            # The marker is empty and stays, so whoever shares the folder must be able to open it.
            held.enter_context(filelock.FileLock(marker, timeout=0, mode=0o666, is_singleton=True))
        except filelock.Timeout:
            raise InputError(
                f"{path}: another jaxteach is writing to it, and nothing was changed. Wait for "
                "that one to end, or choose another path"
            ) from None
        except OSError as error:
            raise InputError(f"{path}: cannot lock it for writing: {error.strerror}") from None
        yield

"""Writes that leave either the old file or the new one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from jaxteach.host.files.text import PathLike


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is whole and on the disk."""
    target = Path(path)
    partial = hidden_beside(target, f"{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from None
    finally:
        if partial.exists():
            partial.unlink()


def hidden_beside(path: Path, suffix: str) -> Path:
    """Name a hidden file beside `path`, short enough even if that has the longest name allowed."""
    return path.with_name(f".{os.fsencode(path.name)[:200].decode(errors='ignore')}.{suffix}")

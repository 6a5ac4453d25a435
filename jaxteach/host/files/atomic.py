"""Writes that leave either the old file or the new one, with the old one's permissions."""

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from jaxteach.host.files.text import PathLike


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path`, or of what it links to, once it is whole."""
    target = Path(os.path.realpath(path))
    draft = hidden_beside(target, f"{uuid.uuid4().hex[:8]}.partial")
    try:
        old = replaceable(target)
        with open(draft, "x+b", opener=partial(os.open, mode=0o600 if old else 0o666)) as file:
            if old:
                _copy_permissions(target, old, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def replaceable(path: Path) -> os.stat_result | None:
    """Return the status of any file at `path`. Raise `OSError` if it is not one to replace."""
    try:
        old = path.stat()
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(old.st_mode):
        raise OSError(errno.EISDIR, "it is a directory, and a file is needed")
    if not stat.S_ISREG(old.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file")
    if not (old.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise OSError(errno.EACCES, "it is read-only")
    return old


def hidden_beside(path: Path, suffix: str) -> Path:
    """Name a hidden file beside `path`, short enough even if that has the longest name allowed."""
    return path.parent / f".{os.fsencode(path.name)[:200].decode(errors='ignore')}.{suffix}"


def _copy_permissions(source: Path, old: os.stat_result, draft: Path) -> None:
    """Copy as much as the system allows. What it refuses leaves `draft` more private."""
    if (draft.stat().st_uid, draft.stat().st_gid) != (old.st_uid, old.st_gid):
        with suppress(OSError):
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    with suppress(OSError):
        if draft.stat().st_gid == old.st_gid:
            shutil.copystat(source, draft)  # with any access control list
        else:  # another group gets no more than everyone had
            draft.chmod(old.st_mode & (0o707 | (old.st_mode & 0o007) << 3))

"""Whether the output can be written, asked before the work begins."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from jaxteach.errors import InputError
from jaxteach.host.files.atomic import replaceable
from jaxteach.host.files.text import PathLike


def require_writable(out: PathLike | None, *names: str, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse a file that could not be saved; or, given `names`, a folder in which they could not.

    A name may hold `*`, for files whose names depend on the work. Missing folders pass if they can
    be made. No file may be one of the `inputs`. Nothing is left on the disk.
    """
    if out is None:
        return
    sources = [source for source in inputs if source and source.exists()]
    for name in names or [""]:
        _require_file(path := Path(out, name.replace("*", "_")))
        if path.exists() and any(map(path.samefile, sources)):
            raise InputError(f"{path}: --out would overwrite what is being read")
        for match in Path(out).glob(name) if "*" in name else ():
            _require_file(match)


def _require_file(path: Path) -> None:
    folder = next(filter(os.path.lexists, path.parents), path.parent)
    try:
        if not folder.is_dir():
            raise InputError(f"{path.parent}: cannot make the folder: {folder} is not a directory")
        replaceable(path)
        # The system reports a name that is too long only in a folder that exists.
        for part in path.relative_to(folder).parts:
            with suppress(FileNotFoundError):
                (folder / part).lstat()
        place = Path(os.path.realpath(path)).parent if path.is_symlink() else folder
        tempfile.TemporaryFile(dir=place, prefix=".").close()
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None

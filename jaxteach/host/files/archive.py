"""`.npz` archives, read without unpickling and without trusting their headers."""

import math
import tokenize
import zipfile
import zlib
from typing import Any

import numpy as np

from jaxteach.errors import InputError
from jaxteach.host.files.text import PathLike, opened
from jaxteach.host.runtime.machine import size_text

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
)


def read_archive(path: PathLike, limit: int) -> dict[str, Any]:
    """Return the arrays of an archive in which they take at most `limit` bytes, as float64."""
    with opened(path, limit) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(_size(archive, name) for name in archive.namelist())
                if size > limit:
                    raise InputError(
                        f"its arrays take {size_text(size)}, and the limit is {size_text(limit)}"
                    )
                return {
                    name.removesuffix(".npy"): _array(archive, name) for name in archive.namelist()
                }
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"not a whole .npz archive: {error}") from None


def _size(archive: zipfile.ZipFile, name: str) -> int:
    with archive.open(name) as member:
        old = np.lib.format.read_magic(member) == (1, 0)
        shape, _, dtype = (
            np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        )(member)
    if dtype.hasobject:
        raise InputError(
            f"{name.removesuffix('.npy')} holds pickled objects, which are never loaded; "
            "save plain arrays, and constraints as A, b, A_eq and b_eq"
        )
    return abs(math.prod(shape)) * max(dtype.itemsize, 8)


def _array(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # reading to the end also checks the CRC
            raise ValueError(f"{name} is longer than its header says")
    return array

"""Files that may be compressed, known by their first bytes and not by their names."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from io import BytesIO

from jaxteach.errors import InputError
from jaxteach.host.files.text import PathLike, opened, read_bytes
from jaxteach.host.runtime.machine import size_text

_STREAMS = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


def read_unpacked(path: PathLike, limit: int) -> bytes:
    """Return a file's content, of at most `limit` bytes. A workbook is measured, but left whole."""
    with opened(path, limit) as file:
        data = read_bytes(file, limit)
    try:
        for start, module in _STREAMS.items():
            if data.startswith(start):
                with module.open(BytesIO(data)) as stream:
                    data = read_bytes(stream, limit)
        return _unzipped(data, limit)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"it is compressed, and damaged or locked: {error}") from None


def is_workbook(data: bytes) -> bool:
    """Whether what `read_unpacked` returned is a spreadsheet's own file."""
    return data.startswith((_ZIP, _OLD_EXCEL))


def _unzipped(data: bytes, limit: int) -> bytes:
    if not data.startswith(_ZIP):
        return data
    with zipfile.ZipFile(BytesIO(data)) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > limit:
            raise InputError(
                f"it unpacks to {size_text(size)}, and the limit is {size_text(limit)}"
            )
        if _WORKBOOK_PARTS & {*archive.namelist()}:
            return data
        # macOS adds hidden files to the archives that it makes.
        names = [name for name in archive.namelist() if name.rpartition("/")[2][:1] not in "."]
        if len(names) != 1:
            raise InputError(f"the zip archive holds {len(names)} files; unpack the one to read")
        with archive.open(names[0]) as member:
            return _unzipped(read_bytes(member, limit), limit)

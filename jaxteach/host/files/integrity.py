"""Whether an HDF5 file is whole. HDF5 itself leaves its chunk index and its text unchecked.

A checksum of every byte follows the file's end, where readers ignore it. Any tool that saves the
data again or edits it drops the checksum, and such a file is judged by its structure.
"""

import hashlib
import mmap
import re
import struct
from typing import BinaryIO

import h5py  # type: ignore[import-untyped]

_MARK = b"\njaxteach sha256 "
_DIGEST_SIZE = hashlib.sha256().digest_size
_HEAP = re.compile(rb"GCOL\x01\0\0\0")
_HEAP_ENTRY = struct.Struct("<H6xQ")  # its number and its size


def checksum(content: memoryview) -> bytes:
    """Return what to write after `content`."""
    return _MARK + hashlib.sha256(content).digest()


def require_whole(file: BinaryIO) -> None:
    """Raise an error, which may be any of HDF5's, if `file` is damaged."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data, memoryview(data) as view:
        end = len(data) - len(_MARK) - _DIGEST_SIZE
        if data[end:].startswith(_MARK):
            if checksum(view[:end]) != data[end:]:
                raise ValueError("its checksum does not match")
            return
        for start in [heap.start() for heap in _HEAP.finditer(data)]:
            _require_heap(data, start)
    with h5py.File(file, "r") as root:
        for name in root["/"]:
            if getattr(root[name], "compression", None) == "gzip" and root[name].size:
                _require_chunks(name, root[name])


def _require_heap(data: mmap.mmap, start: int) -> None:
    """A heap's entries must fill it exactly. On one of size 0, HDF5 would loop for ever."""
    header = _HEAP_ENTRY.size
    at, end = start + header, start + _HEAP_ENTRY.unpack_from(data, start)[1]
    while at + header <= end:
        number, size = _HEAP_ENTRY.unpack_from(data, at)
        step = header + size + -size % 8 if number else size  # entry 0 is the free space
        if not header <= step <= end - at:
            raise ValueError("its text is damaged")
        at += step


def _require_chunks(name: str, array: h5py.Dataset) -> None:
    """HDF5 would give fill values for a chunk that its index has lost, or read one unpacked."""
    for window in array.iter_chunks():
        try:
            skipped_filters, packed = array.id.read_direct_chunk([part.start for part in window])
        except (OSError, RuntimeError):
            raise ValueError(f"part of {name} is missing") from None
        if skipped_filters or len(packed) < 8:  # zlib's least
            raise ValueError(f"part of {name} is damaged")

"""Text as editors and spreadsheets save it, and the JSON and TOML inside."""

import codecs
import json
import os
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from jaxteach.errors import InputError
from jaxteach.host.checks.values import shown, whole
from jaxteach.host.runtime.machine import size_text

PathLike = str | os.PathLike[str]


@contextmanager
def opened(path: PathLike, limit: int) -> Iterator[BinaryIO]:
    """Open a file of at most `limit` bytes."""
    try:
        with Path(path).open("rb") as file:
            if (size := os.fstat(file.fileno()).st_size) > limit:
                raise InputError(
                    f"the file has {size_text(size)}, and the limit is {size_text(limit)}"
                )
            yield file
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}") from None


def read_text(path: PathLike, limit: int) -> str:
    """Read UTF-8, UTF-16 or Windows Latin-1, with any byte-order mark and line ends."""
    with opened(path, limit) as file:
        # A pipe has no size to check, so it is read a block at a time.
        data = bytearray()
        while (block := file.read(1 << 20)) and len(data) <= limit:
            data += block
    if len(data) > limit:
        raise InputError(f"the file is over the limit of {size_text(limit)}")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif 0 in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252", "latin-1"]
    for encoding in encodings:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" in text:
            break
        if not text or text.isspace():
            raise InputError("the file is empty")
        return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError("the file is not text")


def parse_json(text: str) -> dict[str, Any]:
    """Parse one JSON object. NaN passes, so that a later check can say where it is."""
    try:
        content = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}"
        ) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise InputError(str(error)) from None
    if not isinstance(content, dict):
        raise InputError(f"expected a JSON object, not {shown(content)}")
    return content


def parse_toml(text: str) -> dict[str, Any]:
    """Parse a TOML document."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}") from None


def check_format(version: Any, newest: int) -> None:
    """Refuse a file that a later release wrote."""
    if whole("format", version, least=1) > newest:
        raise InputError(
            f"it has format {version}, and this release reads up to {newest}; upgrade jaxteach"
        )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"the key {key!r} appears {count} times")
    return dict(pairs)

"""Text as editors and spreadsheets save it, and the JSON and TOML inside."""

import json
import math
import os
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import IO, Any, BinaryIO

from jaxteach.errors import InputError
from jaxteach.host.checks import notes
from jaxteach.host.checks.values import shown, whole
from jaxteach.host.runtime.machine import size_text

PathLike = str | os.PathLike[str]

# The likeliest first. Rarer code pages are left out, since they win on a few names by chance.
_ENCODINGS = [
    *("utf_8", "cp1252", "cp1251", "gb18030", "cp950", "cp932", "cp949", "cp1253", "cp1256"),
    *("cp874", "euc_jp", "cp1254", "latin_1", "cp1250"),
    *("utf_16", "utf_32", "utf_16_le", "utf_16_be"),
]
# A log is not prose, and a few names often look tidier in a wrong encoding. So a match's chaos
# counts for less in the usual ones, and each place down the list adds a little.
_CHAOS_WEIGHTS, _CHAOS_A_PLACE = {"utf_8": 0, "cp1252": 0.01}, 0.001
# The library would take the cells on either side of a tab for one word.
_AS_SPACES = bytes.maketrans(b"\t\r\n", b"   ")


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


def read_bytes(file: IO[bytes] | BufferedIOBase, limit: int) -> bytes:
    """Read at most `limit` bytes from a stream that may have no size to check, such as a pipe."""
    data = BytesIO()
    while block := file.read(1 << 20):
        data.write(block)
        if data.tell() > limit:
            raise InputError(f"it holds more than the limit of {size_text(limit)}")
    return data.getvalue()


def read_text(path: PathLike, limit: int) -> str:
    """Read a text file, with a warning if it is not UTF-8."""
    with opened(path, limit) as file:
        text, guess = decode(read_bytes(file, limit))
    if guess:
        notes.add("{}", f"{path}: {guess}; to be sure of its names, save it as UTF-8")
    return text


def decode(data: bytes, encoding: str | None = None) -> tuple[str, str | None]:
    """Return text with plain line ends, and a note if its encoding was guessed and is not UTF-8."""
    chosen = _detected(data) if encoding is None else encoding
    try:
        text = _plain(data.decode(chosen))
    except UnicodeDecodeError as error:
        line = _plain(error.object[: error.start].decode(chosen, "replace")).count("\n") + 1
        raise InputError(f"line {line} is not {chosen}: {error.reason}") from None
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"unknown encoding {shown(chosen)}; give one such as utf-8, cp1252 or shift_jis"
        ) from None
    if (zero := text.find("\0")) >= 0:
        line, kind = text.count("\n", 0, zero) + 1, f"{encoding} text" if encoding else "text"
        raise InputError(f"the file is not {kind}: line {line} holds a NUL character")
    if not text or text.isspace():
        raise InputError("the file is empty")
    return text, None if encoding or chosen == "utf_8" else _guess_note(data, text, chosen)


def _detected(data: bytes) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(
        data.translate(_AS_SPACES),
        steps=16,
        threshold=math.inf,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )
    # UTF-16 is often valid in the usual encodings too, but it has zero bytes.
    weights = {} if 0 in data[:1000] else _CHAOS_WEIGHTS
    return min(
        (match.chaos * weights.get(name, 1) + _CHAOS_A_PLACE * _ENCODINGS.index(name), name)
        for match in matches
        for name in match.could_be_from_charset
    )[1]


def _plain(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _guess_note(data: bytes, text: str, encoding: str) -> str:
    """Name the encoding, the line that ruled out UTF-8, and a word by which to judge the guess."""
    if encoding.startswith("utf"):
        return f"the file was read as {encoding.replace('_', '-').upper()}"
    marked = _plain(data.decode(errors="surrogateescape"))
    line = marked.count("\n", 0, _first("[\udc80-\udcff]", marked)) + 1
    at = _first(r"[^\0-\x7f]", text)
    word = re.split(r"\W", text[max(at - 20, 0) : at])[-1]
    word += re.split(r"[\0-/:-@]", text[at : at + 20])[0]
    return f"line {line} is not UTF-8, so the whole file was read as {encoding}, as in {word!r}"


def _first(pattern: str, text: str) -> int:
    return match.start() if (match := re.search(pattern, text)) else 0


def parse_json(text: str) -> dict[str, Any]:
    """Parse one JSON object. NaN passes, so that a later check can say where it is."""
    try:
        content = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno}: not valid JSON: {_json_cause(error)}"
        ) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise InputError(str(error)) from None
    if not isinstance(content, dict):
        raise InputError(f"expected a JSON object, not {shown(content)}")
    return content


def _json_cause(error: json.JSONDecodeError) -> str:
    found = error.doc[error.pos : error.pos + 2]
    closes = found.startswith(("]", "}")) and error.doc[: error.pos].rstrip().endswith(",")
    # Python names the comma itself from 3.13 on.
    if closes or "trailing comma" in error.msg:
        return "a trailing comma, which JSON does not allow"
    if found.startswith(("//", "/*", "#")):
        return "a comment, which JSON does not allow"
    return error.msg + _unusual(found[:1])


def parse_toml(text: str) -> dict[str, Any]:
    """Parse a TOML document."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        found = ""
        if place := re.search(r"at line (\d+), column (\d+)\)$", str(error)):
            found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :]
        raise InputError(f"not valid TOML: {error}{_unusual(found[:1])}") from None


def _unusual(character: str) -> str:
    """Name a character that may pass for a plain one, as in text pasted from a page."""
    if character.isascii():
        return ""
    name = unicodedata.name(character, "character").lower()
    return f"; retype the {name} (U+{ord(character):04X}) there"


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

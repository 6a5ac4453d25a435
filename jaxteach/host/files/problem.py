"""Problem files: JSON, or `.npz` with the same keys."""

import inspect
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError, located
from jaxteach.host.checks.values import known_keys
from jaxteach.host.files.archive import read_archive
from jaxteach.host.files.text import PathLike, check_format, parse_json, read_text
from jaxteach.host.scenarios.problem import make_problem

FORMAT = 1
JSON_LIMIT = 500 * 10**6
ARCHIVE_LIMIT = 4 * 10**9

_KEYS = [key for key in inspect.signature(make_problem).parameters if key != "layout"]
_CONSTRAINTS = "A", "b", "A_eq", "b_eq"


def load_problem(path: PathLike) -> Problem:
    """Read a problem file, or a model's problem. Its keys are the arguments of `make_problem`.

    Raises:
        InputError: It names the file, the place and the cause.

    Example:
        >>> jaxteach.load_problem("examples/fractions.json").num_components
        2
    """
    with located(path):
        return problem_and_fit(path)[0]


def problem_and_fit(path: PathLike) -> tuple[Problem, Any]:
    """Return a file's problem, and what a model file holds under `fit`."""
    content = read_arguments(path, [*_KEYS, "fit"], FORMAT)
    fit = content.pop("fit", None)
    return make_problem(**content), fit


def read_arguments(path: PathLike, keys: Collection[str], newest: int) -> dict[str, Any]:
    """Return what a JSON or `.npz` file holds, having checked its format and its keys."""
    content = {key: value for key, value in _content(Path(path)).items() if value is not None}
    check_format(content.pop("format", 1), newest)
    known_keys(content, [*keys, "format"])
    return content


def _content(path: Path) -> dict[str, Any]:
    if path.suffix.lower() != ".npz" and not (path.is_file() and zipfile.is_zipfile(path)):
        return parse_json(read_text(path, JSON_LIMIT))
    arrays = read_archive(path, ARCHIVE_LIMIT)
    for key, array in arrays.items():
        if array.dtype.kind == "S":
            arrays[key] = array.astype(str) if array.tobytes().isascii() else _undecodable(key)
    # An archive is flat, so the constraints' parts stand at its top level.
    parts = {
        part: arrays.pop(key)
        for part in _CONSTRAINTS
        for key in (part, f"constraints.{part}", f"constraints/{part}")
        if key in arrays
    }
    return arrays | ({"constraints": parts} if parts else {})


def _undecodable(key: str) -> Any:
    raise InputError(f"{key} holds bytes that are not ASCII; save them as text")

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
        return problem_and_fit(read_content(path))[0]


def problem_and_fit(content: dict[str, Any]) -> tuple[Problem, Any]:
    """Return the problem in a file's content, and what a model file holds under `fit`."""
    arguments = checked_arguments(content, [*_KEYS, "fit"], FORMAT)
    fit = arguments.pop("fit", None)
    return make_problem(**arguments), fit


def read_content(path: PathLike) -> dict[str, Any]:
    """Return the keys of a JSON or `.npz` file that have values."""
    return {key: value for key, value in _content(Path(path)).items() if value is not None}


def is_memory_model(content: dict[str, Any]) -> bool:
    """Return whether a file's content is a memory model, and so no table."""
    keys = content.keys()
    return bool(keys & {"fsrs", "learners"}) and not keys & {"transitions", "components"}


def checked_arguments(
    content: dict[str, Any], keys: Collection[str], newest: int
) -> dict[str, Any]:
    """Return a file's content without its format, having checked that and its keys."""
    if is_memory_model(content):
        raise InputError(
            "this is a memory model; give it to `jaxteach schedule`, or to load_memory_model"
        )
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

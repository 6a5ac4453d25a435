"""Lesson files: versioned JSON with the settings, the seed and the transitions."""

import json
from typing import Any, Literal

import msgspec
import numpy as np

from jaxteach.core.problem.features import SparseFeatures
from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError
from jaxteach.host.files.atomic import replacing
from jaxteach.host.files.text import PathLike, check_format, parse_json, read_text

FORMAT = 1
LIMIT = 50 * 10**6


class EpisodeRecord(msgspec.Struct, forbid_unknown_fields=True):
    """One episode: its first state, and each instruction with the state that followed."""

    start: int
    steps: list[tuple[int, int]]


class LessonRecord(msgspec.Struct, forbid_unknown_fields=True):
    """All that a lesson is replayed from."""

    format: int
    problem: list[float]
    teacher: str
    options: dict[str, Any]
    seed: int
    dtype: Literal["float32", "float64"]
    episodes: list[EpisodeRecord]


def write(record: LessonRecord, path: PathLike) -> None:
    """Save a lesson, atomically."""
    with replacing(path) as file:
        file.write(json.dumps(msgspec.to_builtins(record), ensure_ascii=False).encode() + b"\n")


def read(path: PathLike, problem: Problem) -> LessonRecord:
    """Read a lesson on `problem`."""
    content = parse_json(read_text(path, LIMIT))
    check_format(content.get("format", FORMAT), FORMAT)
    try:
        record = msgspec.convert(content, LessonRecord, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"not a lesson file: {error}") from None
    ours = signature(problem)
    if len(record.problem) != len(ours) or not np.allclose(
        record.problem, ours, rtol=1e-11, atol=1e-11
    ):
        raise InputError("this lesson belongs to another problem, and was left as it is")
    if not record.episodes:
        raise InputError("not a lesson file: it has no episode")
    return record


def signature(problem: Problem) -> list[float]:
    """Return a few weighted sums that tell problems apart.

    Unlike a hash they survive rounding, so a lesson reopens on any machine, dense or sparse.
    """

    def probe(count: int) -> Any:
        return 1 + np.sqrt(np.arange(count) + 0.5) * 1000 % 1

    features, states = problem.features, probe(problem.num_states)
    onward = (
        states[np.asarray(features.successors)] if isinstance(features, SparseFeatures) else states
    )
    expected = np.sum(np.asarray(features.components, float) * onward, axis=-1) * problem.playable
    tables = problem.goal, problem.playable, problem.cost, *expected
    sums = (np.ravel(table) @ probe(np.size(table)) for table in tables)
    return [*problem.cost.shape, float(problem.discount), *map(float, sums)]

"""Lesson files: versioned JSON with the settings, the seed and the transitions."""

import json
from contextlib import ExitStack
from typing import Any, Literal

import jax
import msgspec
import numpy as np

from jaxteach.core.problem.features import SparseFeatures
from jaxteach.core.problem.problem import Problem
from jaxteach.core.problem.task import Task
from jaxteach.errors import InputError
from jaxteach.host.checks.structs import as_struct
from jaxteach.host.files.atomic import replacing
from jaxteach.host.files.lock import sole_writer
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


def write(record: LessonRecord, path: PathLike, known: list[EpisodeRecord] | None) -> None:
    """Save a lesson, atomically, but never over another writer's episodes.

    `known` is what the caller last read from this file or wrote to it; None overwrites anything.
    """
    # The file is opened first, so that a bad path is an `OSError`; the lock outlasts its renaming.
    with ExitStack() as held, replacing(path) as file:
        held.enter_context(sole_writer(path))
        if known is not None and _episodes_in(path) not in (None, known, record.episodes):
            raise InputError(
                f"{path}: another lesson has been saved there since this one read or wrote it, "
                "and nothing was changed. Load it again, or save this one under another name"
            )
        file.write(json.dumps(msgspec.to_builtins(record), ensure_ascii=False).encode() + b"\n")


def read(path: PathLike, problem: Problem | Task) -> LessonRecord:
    """Read a lesson on `problem`."""
    record = _parsed(path)
    ours = signature(problem)
    if len(record.problem) != len(ours) or not np.allclose(
        record.problem, ours, rtol=1e-11, atol=1e-11
    ):
        raise InputError("this lesson belongs to another problem, and was left as it is")
    if not record.episodes:
        raise InputError("not a lesson file: it has no episode")
    return record


def signature(problem: Problem | Task) -> list[float]:
    """Return a few weighted sums that tell problems apart.

    Unlike a hash they survive rounding, so a lesson reopens on any machine, dense or sparse.
    """

    def probe(count: int) -> Any:
        return 1 + np.sqrt(np.arange(count) + 0.5) * 1000 % 1

    if isinstance(problem, Task):
        arrays = [np.asarray(leaf, float) for leaf in jax.tree.leaves(problem)]
        return [n for one in arrays for n in (*one.shape, float(one.ravel() @ probe(one.size)))]
    features, states = problem.features, probe(problem.num_states)
    onward = (
        states[np.asarray(features.successors)] if isinstance(features, SparseFeatures) else states
    )
    expected = np.sum(np.asarray(features.components, float) * onward, axis=-1) * problem.playable
    tables = problem.goal, problem.playable, problem.cost, *expected
    sums = (np.ravel(table) @ probe(np.size(table)) for table in tables)
    return [*problem.cost.shape, float(problem.discount), *map(float, sums)]


def _parsed(path: PathLike) -> LessonRecord:
    content = parse_json(read_text(path, LIMIT))
    check_format(content.get("format", FORMAT), FORMAT)
    return as_struct("not a lesson file", content, LessonRecord, strict=False)


def _episodes_in(path: PathLike) -> list[EpisodeRecord] | None:
    try:
        return _parsed(path).episodes
    except InputError:  # gone or torn, so there are no steps to lose
        return None

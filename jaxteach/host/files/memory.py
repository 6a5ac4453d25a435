"""Memory-model files: FSRS weights with the costs of reviewing, for one learner or for many."""

from typing import Any, Literal

import msgspec
import numpy as np

from jaxteach.core.problem.memory.reviewer import Reviewer
from jaxteach.errors import InputError, located
from jaxteach.host.checks import values
from jaxteach.host.checks.structs import as_struct
from jaxteach.host.files.model import write_json
from jaxteach.host.files.problem import JSON_LIMIT
from jaxteach.host.files.text import PathLike, check_format, parse_json, read_text
from jaxteach.host.scenarios.reviewer import make_reviewers

FORMAT = 1
_HABITS = "goal_stability", "cost_by_grade", "first_grade_chances", "grade_chances_given_recall"
_KEYS = "fsrs", *_HABITS


class Bin(msgspec.Struct, forbid_unknown_fields=True):
    """Held-out reviews that the fitted or the default `weights` gave a similar chance of recall."""

    weights: Literal["fitted", "default"]
    predicted: float
    observed: float
    low: float
    high: float
    rows: int


class MemoryFit(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Where a fitted model came from. `day_starts` is None unless its log had times."""

    learner: str = ""
    rows: dict[str, Any] = {}
    order: str = ""
    day_starts: float | None = None
    timezone: str | None = None
    test_from: int | str | None = None
    heldout_loglik_per_row: dict[str, float | None] = {}
    notes: list[str] = []
    calibration: list[Bin] | None = None


def read_memory(path: PathLike) -> tuple[list[str], Reviewer, MemoryFit]:
    """Return a file's learners by name, their stacked reviewers, and the account of the fit."""
    return memory_of(_given(parse_json(read_text(path, JSON_LIMIT))))


def memory_of(content: dict[str, Any]) -> tuple[list[str], Reviewer, MemoryFit]:
    """As `read_memory`, for a file that has been read."""
    if content.keys() & {"transitions", "components"}:
        raise InputError(
            "this is a problem, not a memory model; read it with load_problem or load_model"
        )
    check_format(content.pop("format", 1), FORMAT)
    values.known_keys(content, [*_KEYS, "learners", "fit", "format"])
    fit = as_struct("fit", content.pop("fit", {}), MemoryFit)
    if (learners := content.pop("learners", None)) is None:
        return [fit.learner], _reviewer(content), fit
    if not isinstance(learners, dict) or not learners:
        raise InputError(
            f"learners must give each one's keys by name, not {values.shown(learners)}"
        )
    make_reviewers(**content)  # what all share is checked first, so that no learner is blamed
    parts = []
    for name, own in learners.items():
        with located(f"learners: {values.shown(name)}"):
            if not isinstance(own, dict):
                raise InputError(f'expected {{"fsrs": [21 numbers]}}, not {values.shown(own)}')
            values.known_keys(own, _KEYS)
            parts.append(_arrays(_reviewer(content | _given(own))))
    stacked = {key: np.concatenate([part[key] for part in parts]) for key in _KEYS}
    return list(learners), make_reviewers(**stacked), fit


def write_memory(names: list[str], reviewers: Reviewer, fit: MemoryFit, path: PathLike) -> None:
    """Save atomically, with a line for each key of a single learner, or for each of many."""
    columns = {key: np.asarray(array).tolist() for key, array in _arrays(reviewers).items()}
    learners = {name: {key: columns[key][at] for key in _KEYS} for at, name in enumerate(names)}
    content: dict[str, Any] = {"learners": learners}
    if len(names) == 1:
        content, fit = learners[names[0]], msgspec.structs.replace(fit, learner=names[0])
    account = msgspec.to_builtins(fit) or None
    write_json({"format": FORMAT, **content, "fit": account}, path, "learners", "fit")


def _reviewer(keys: dict[str, Any]) -> Reviewer:
    if "fsrs" not in keys:
        raise InputError("a memory model needs `fsrs`, the 21 weights of FSRS-6")
    reviewers = make_reviewers(**keys)
    if len(reviewers.goal_stability) > 1:
        raise InputError("these are the numbers of several learners; put each under `learners`")
    return reviewers


def _arrays(reviewers: Reviewer) -> dict[str, Any]:
    return {"fsrs": reviewers.memory.weights} | {key: getattr(reviewers, key) for key in _HABITS}


def _given(content: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in content.items() if value is not None}

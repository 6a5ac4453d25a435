"""A memory model: how each of some learners forgets, and what their reviews cost."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import astuple

from jaxteach.core.problem.memory.reviewer import Reviewer
from jaxteach.errors import located
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Mask
from jaxteach.host.files.memory import Bin, MemoryFit, read_memory, write_memory
from jaxteach.host.files.text import PathLike
from jaxteach.host.scenarios.cards import make_card_scenario
from jaxteach.host.scenarios.task import TaskScenario
from jaxteach.workflows.logs.reading.calendar import Calendar, make_calendar

_MOST_NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class MemoryModel:
    """What `fit_reviews` and `load_memory_model` return, and `schedule` takes.

    Attributes:
        names: The learners. A log or a file that names none has one, named `""`.
        reviewers: Their numbers, with a row for each learner: `memory.weights`, `[L, 21]`, and
            `goal_stability`, `cost_by_grade`, `first_grade_chances`, `grade_chances_given_recall`.
        calendar: The `day_starts` and `timezone` by which a log's times became days, or None.
        rows: How many were `read`, `used` and, by reason, `dropped`. Empty if written by hand.
        order: The order used, in words.
        heldout_loglik_per_row: Of the `model` and of the `default` weights, in nats.
        notes: What was assumed, and what the log was too small for.
        calibration: Held-out recall, `predicted` and `observed`, which `plots.calibration` draws.

    Example:
        >>> model = jaxteach.load_memory_model("examples/memory.json")
        >>> model.reviewers.memory.weights.shape, model.reviewers.goal_stability.tolist()
        ((1, 21), [365.0])
    """

    names: list[str]
    reviewers: Reviewer
    calendar: Calendar | None = None
    rows: dict[str, Any] = field(default_factory=dict)
    order: str = ""
    heldout_loglik_per_row: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The first held-out day, as the user would write it.
    test_from: int | str | None = None
    calibration: pd.DataFrame | None = None

    def __repr__(self) -> str:
        count = len(self.names)
        reviews = f", {self.rows['used']} reviews" if "used" in self.rows else ""
        return f"<MemoryModel: {count:,} learner{'s' * (count > 1)}{reviews}>"

    @property
    def scenario(self) -> TaskScenario:
        """These learners, to `sweep` or for a `Lesson`. Teachers take them as the candidates."""
        return make_card_scenario(self.reviewers)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, atomically. `jaxteach schedule` takes it as it is."""
        account = {name: getattr(self, name) for name in _ACCOUNT}
        if self.calibration is not None:
            account["calibration"] = [Bin(*row) for row in self.calibration.to_numpy(object)]
        calendar = vars(self.calendar) if self.calendar else {}
        write_memory(self.names, self.reviewers, MemoryFit(**account, **calendar), path)


_ACCOUNT = "rows", "order", "heldout_loglik_per_row", "notes", "test_from"


def load_memory_model(path: PathLike) -> MemoryModel:
    """Read a memory model that was fitted and saved, or written by hand.

    Raises:
        InputError: It names the file, the key and the cause.

    Example:
        >>> jaxteach.load_memory_model("examples/memory.json")
        <MemoryModel: 1 learner>
    """
    with located(path):
        names, reviewers, fit = read_memory(path)
        with located("fit"):
            timed = (fit.day_starts, fit.timezone) != (None, None)
            calendar = make_calendar(fit.day_starts, fit.timezone) if timed else None
    account = {name: getattr(fit, name) for name in _ACCOUNT}
    if fit.calibration is not None:
        account["calibration"] = pd.DataFrame(
            map(astuple, fit.calibration), columns=Bin.__struct_fields__
        )
    return MemoryModel(names, reviewers, calendar, **account)


def naming(names: list[str], whose: Mask) -> str:
    """Return the start of a note about the learners marked."""
    if len(names) == 1:
        return ""
    places = np.flatnonzero(whose)
    more = f" and {len(places) - _MOST_NAMED:,} more" * (len(places) > _MOST_NAMED)
    listed = ", ".join(values.shown(names[place]) for place in places[:_MOST_NAMED])
    return f"learner{'s' * (len(places) > 1)} {listed}{more}: "

"""The teachers that an experiment file can name."""

from pathlib import Path
from typing import Any

from jaxteach.core.teachers.cards.adaptive import AdaptiveScheduleTeacher
from jaxteach.core.teachers.cards.fixed import (
    FixedRetentionTeacher,
    KnownTypeTeacher,
    ScheduleTeacher,
)
from jaxteach.core.teachers.certainty_equivalent import CertaintyEquivalentTeacher
from jaxteach.core.teachers.classical import ClassicalTeacher
from jaxteach.core.teachers.concepts.beam import BeamSearchTeacher
from jaxteach.core.teachers.concepts.lookahead import LookaheadTeacher
from jaxteach.core.teachers.concepts.random_item import RandomItemTeacher
from jaxteach.core.teachers.cycle import CycleTeacher
from jaxteach.core.teachers.gradient.active import ActiveTeacher
from jaxteach.core.teachers.gradient.greedy import OmniscientTeacher, SurrogateTeacher
from jaxteach.core.teachers.gradient.imitation import ImitationTeacher
from jaxteach.core.teachers.hidden.baselines import MyopicTeacher, StreakTeacher, ThresholdTeacher
from jaxteach.core.teachers.hidden.planning import BeliefPlanningTeacher
from jaxteach.core.teachers.information_directed import InformationDirectedTeacher
from jaxteach.core.teachers.items import GreedyRecallTeacher, LowestRecallTeacher
from jaxteach.core.teachers.optimal import OptimalTeacher
from jaxteach.core.teachers.optimistic import OptimisticTeacher
from jaxteach.core.teachers.prior import PriorTeacher
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.core.teachers.random import RandomTeacher
from jaxteach.core.teachers.set_cover import CounterexampleTeacher, SetCoverTeacher
from jaxteach.core.teachers.thompson import ThompsonTeacher
from jaxteach.errors import InputError
from jaxteach.host.catalog.imports import imported
from jaxteach.host.checks import values

_TEACHERS: list[type[Teacher]] = [
    InformationDirectedTeacher,
    ThompsonTeacher,
    CertaintyEquivalentTeacher,
    OptimisticTeacher,
    PriorTeacher,
    RandomTeacher,
    OptimalTeacher,
    ClassicalTeacher,
    BeliefPlanningTeacher,
    MyopicTeacher,
    ThresholdTeacher,
    StreakTeacher,
    BeamSearchTeacher,
    LookaheadTeacher,
    RandomItemTeacher,
    OmniscientTeacher,
    SurrogateTeacher,
    ImitationTeacher,
    ActiveTeacher,
    CycleTeacher,
    SetCoverTeacher,
    CounterexampleTeacher,
    GreedyRecallTeacher,
    LowestRecallTeacher,
    KnownTypeTeacher,
    AdaptiveScheduleTeacher,
    ScheduleTeacher,
    FixedRetentionTeacher,
]
TEACHERS = {str(teacher.kind): teacher for teacher in _TEACHERS}


def teacher_class(kind: Any, folder: Path) -> type[Teacher]:
    """Return a built-in teacher's class by name, or a user's by `package.module:Class`."""
    if not isinstance(kind, str) or not {":", "."} & set(kind):
        return TEACHERS[values.choice("teacher", kind, TEACHERS)]
    found = imported(kind, folder)
    if not isinstance(found, type) or not issubclass(found, Teacher):
        raise InputError(
            f"{kind} must be a subclass of jaxteach.Teacher, not {values.shown(found)}"
        )
    return found

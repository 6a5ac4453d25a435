"""The teachers that an experiment file can name."""

from jaxteach.core.teachers.certainty_equivalent import CertaintyEquivalentTeacher
from jaxteach.core.teachers.classical import ClassicalTeacher
from jaxteach.core.teachers.information_directed import InformationDirectedTeacher
from jaxteach.core.teachers.optimal import OptimalTeacher
from jaxteach.core.teachers.optimistic import OptimisticTeacher
from jaxteach.core.teachers.prior import PriorTeacher
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.core.teachers.random import RandomTeacher
from jaxteach.core.teachers.thompson import ThompsonTeacher

_TEACHERS: list[type[Teacher]] = [
    InformationDirectedTeacher,
    ThompsonTeacher,
    CertaintyEquivalentTeacher,
    OptimisticTeacher,
    PriorTeacher,
    RandomTeacher,
    OptimalTeacher,
    ClassicalTeacher,
]
TEACHERS = {str(teacher.kind): teacher for teacher in _TEACHERS}

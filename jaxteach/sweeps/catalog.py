"""The teachers that an experiment file can name."""

from jaxteach.teachers.certainty_equivalent import CertaintyEquivalentTeacher
from jaxteach.teachers.classical import ClassicalTeacher
from jaxteach.teachers.information_directed import InformationDirectedTeacher
from jaxteach.teachers.optimal import OptimalTeacher
from jaxteach.teachers.optimistic import OptimisticTeacher
from jaxteach.teachers.prior import PriorTeacher
from jaxteach.teachers.protocol import Teacher
from jaxteach.teachers.random import RandomTeacher
from jaxteach.teachers.thompson import ThompsonTeacher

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

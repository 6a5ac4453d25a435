"""`Task` is what teachers know of a learner whose state they do not see."""

from typing import Any, ClassVar

import jax
from jax import Array

from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.problem.spaces import Choices, Space


class Task(PyTree):
    """Stands where a `Problem` does. A subclass adds what is known of one family of learners.

    Every teacher is given it, so it never holds the truth.
    """

    noun: ClassVar[str]
    """What messages call such a learner."""
    teachers: ClassVar[tuple[str, ...]] = ()
    """Any kinds for a refusal to name. The first that applies is then a lesson's default."""

    @property
    def instructions(self) -> Space:
        """What a teacher may give."""
        raise NotImplementedError

    @property
    def observations(self) -> Choices | None:
        """What a person can report in a live lesson, which starts from the observation −1."""
        return None

    @property
    def dtype(self) -> Any:
        """The floating-point type that episodes compute in."""
        return jax.dtypes.canonicalize_dtype(float)

    def ends(self, action: Array, observation: Array) -> bool:
        """Return whether this report, in a live lesson, shows that the episode has ended."""
        return False


class FunctionTask(Task):
    """What teachers know of a user's own learner: the instructions, and whatever is `known`."""

    noun = "a learner given as functions"

    space: Space
    known: Any = None

    @property
    def instructions(self) -> Space:
        return self.space

"""The teacher that repeats a list."""

import reprlib
from collections.abc import Sequence
from typing import Annotated, Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxteach.core.numerics.arrays import gather
from jaxteach.core.numerics.pytree import static
from jaxteach.core.problem.problem import Problem
from jaxteach.core.problem.spaces import Choices
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.core.teachers.services import Solver
from jaxteach.core.teachers.settings import SOLVED, as_tuple

# The most names that a message lists.
_LISTED = 6


class CycleTeacher(Teacher):
    """Gives a list of instructions in order, over and over, whatever the learner does.

    In a table, it skips those that the learner's state does not allow.

    Attributes:
        instructions: Their names, or their numbers from 0; by default all of them.

    Example:
        >>> lesson = jaxteach.Lesson(scenario, jaxteach.CycleTeacher([1, 0]))
        >>> lesson.instruction
        1
    """

    kind = "cycle"

    instructions: Sequence[int | str] = static(default=())
    order: Annotated[Any, SOLVED] = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "instructions", as_tuple(self.instructions))

    def objection(self, problem: Any) -> str:
        if not isinstance(choices := problem.instructions, Choices):
            return "it needs instructions that are numbered, and these are arrays"
        names = choices.names or ()
        for one in self.instructions:
            numbered = type(one) is int and 0 <= one < choices.count
            if not (numbered or (isinstance(one, str) and one in names)):
                more = ", …" * (len(names) > _LISTED)
                named = f", or named {', '.join(map(repr, names[:_LISTED]))}{more}" * bool(names)
                return (
                    f"there is no instruction {reprlib.repr(one)}; "
                    f"they are numbered 0 to {choices.count - 1}{named}"
                )
        return ""

    def with_solutions(self, solver: Solver) -> Self:
        if self.order is not None:
            return self
        choices = solver.problem.instructions
        given, names = self.instructions or range(choices.count), choices.names or ()
        order = [names.index(one) if isinstance(one, str) else one for one in given]
        # Without the static list, cycles of one length share a program.
        return self.replace(instructions=(), order=np.array(order, np.int32))

    def prepare(self, key: Array, problem: Any) -> Array | None:
        """Return whether each state of a table allows each place in the list."""
        if not isinstance(problem, Problem):
            return None
        return jnp.take(problem.allowed, self.order, axis=1)

    def init(self, key: Array, shared: Array | None, previous: Array | None) -> Array:
        return jnp.zeros((), jnp.int32)

    def act(
        self, key: Array, shared: Array | None, state: Array, position: Any
    ) -> tuple[Array, Array]:
        length = len(self.order)
        if shared is not None:
            waits = (jnp.arange(length, dtype=jnp.int32) - state) % length
            state = (state + jnp.min(jnp.where(gather(shared, position), waits, length))) % length
        return gather(self.order, state), (state + 1) % length

"""The teacher that fits a copy of a gradient learner, one answer at a time."""

from typing import Annotated, Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.arrays import gather
from jaxteach.core.numerics.pytree import static
from jaxteach.core.numerics.sampling import choose_index
from jaxteach.core.problem.descent import Descent
from jaxteach.core.problem.problem import Transition
from jaxteach.core.teachers.gradient.choice import best_example, lacking
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.core.teachers.services import Solver
from jaxteach.core.teachers.settings import Check
from jaxteach.errors import InputError


class ImitationTeacher(Teacher):
    """Keeps a copy of a gradient learner in its own features, and gives the best example for that.

    The copy v starts at 0. After each example x it asks for the learner's output on x, and moves:
    v ← v − ηᵥ(⟨v, x⟩ − output)x.

    Attributes:
        copy_rate: ηᵥ. By default 1/‖x‖², so that the copy then gives the same output.
        explore: Whether to move the copy by the learner's own rule, and then ask about a random
            example. It is not Liu et al.'s, and is far quicker if the learner does not start at 0.

    Example:
        >>> descent = jaxteach.builtin("gradient-descent", features="rotated")
        >>> print(jaxteach.sweep(descent, jaxteach.ImitationTeacher(), seeds=1).cost.item())
        98.0
    """

    kind = "imitation"
    teaches = Descent

    copy_rate: Annotated[ArrayLike | None, Check("number", above=0)] = None
    explore: Annotated[bool, Check("flag")] = static(default=False)

    def objection(self, problem: Any) -> str:
        return super().objection(problem) or lacking(problem, "pool", "output")

    def with_solutions(self, solver: Solver) -> Self:
        task: Any = solver.problem
        longest = np.square(task.x).sum(axis=1).max()
        if self.copy_rate is not None and self.copy_rate * longest >= 2:
            raise InputError(
                f"copy_rate must be below {2 / longest:.4g}, which is 2/‖x‖² for the pool's "
                f"longest example, or the copy can diverge; it is {self.copy_rate}"
            )
        return self

    def init(self, key: Array, shared: Descent, previous: Array | None) -> Array:
        return jnp.zeros_like(shared.target)

    def act(self, key: Array, shared: Descent, state: Array, position: Any) -> tuple[Array, Array]:
        assert shared.rate is not None
        example = best_example(shared, state, shared.rate)
        asked = example
        if self.explore:
            asked = choose_index(key, len(shared.y))
            state -= shared.rate * shared.gradient(state, example)
        return shared.instruction(example, gather(shared.x, asked)), state

    def observe(
        self, key: Array, shared: Descent, state: Array, transition: Transition
    ) -> tuple[Array, bool]:
        x = shared.instructions.parts(transition.action)[2]
        length = jnp.sum(x * x)
        rate = 1 / jnp.where(length > 0, length, 1) if self.copy_rate is None else self.copy_rate
        return state - rate * (jnp.sum(state * x) - transition.next_state["answer"]) * x, False

    def inspect(self, shared: Descent, state: Array) -> dict[str, Array]:
        return {"copy": state}

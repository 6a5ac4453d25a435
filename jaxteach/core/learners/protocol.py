"""What the engine asks of a simulated learner. Like a teacher, it is written for one episode."""

from typing import Any, Self

from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.pytree import PyTree


class Feedback(PyTree):
    """All that leaves a learner.

    Attributes:
        observation: What the teacher sees.
        cost: That of the instruction just given.
        done: Whether the episode has ended.
        legal: Whether that instruction was allowed.
        failed: Whether, if it has ended, it did so short of its goal.
    """

    observation: Any
    cost: ArrayLike
    done: Array
    legal: ArrayLike = True
    failed: ArrayLike = False


class LearnerProcess(PyTree):
    """A population of learners. The engine carries `hidden`, a pytree that no teacher sees.

    Its shapes and dtypes never change. The methods are pure, and their keys are already hashed.
    """

    @property
    def count(self) -> int:
        """How many learners there are."""
        return 1

    def init(self, key: Array, index: Array, start: Array) -> tuple[Any, Feedback]:
        """Start learner number `index` from `start`."""
        raise NotImplementedError

    def step(self, key: Array, hidden: Any, action: Array) -> tuple[Any, Feedback]:
        """Take one instruction."""
        raise NotImplementedError

    def revealed(self, hidden: Any) -> Any:
        """Return the state as a white-box teacher sees it."""
        return hidden

    def with_solutions(self, solver: Any) -> Self:
        """Return a copy that holds any plans behind `optimum` and `regret`. A sweep calls it."""
        return self

    def traced(self, action: Array) -> Self:
        """Return a copy whose signature tells what any code of a user's in it does now."""
        return self

    def optimum(self, hidden: Any) -> Array | None:
        """Return V*, the least expected cost from here. Write this and `regret`, or neither."""
        return None

    def regret(self, hidden: Any, action: Array) -> Array | None:
        """Return Q* − V*. Without it, the adjusted cost is the cost."""
        return None

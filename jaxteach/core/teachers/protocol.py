"""What a teacher is. It is written for one episode; the engine batches it."""

from collections.abc import Sequence
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.arrays import inverse_cdf, uniforms
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.planning.bellman import Solution
from jaxteach.core.problem.problem import Learner, Problem


class Transition(PyTree):
    """One step of an episode.

    Attributes:
        state: Where the learner was.
        action: The instruction given.
        next_state: Where it went. After a jump in a problem with no goal, this is S.
        done: Whether that ends the episode.

    Example:
        >>> class Counting(jaxteach.RandomTeacher):
        ...     def init(self, key, shared, previous):
        ...         return jnp.int32(0)
        ...
        ...     def observe(self, key, shared, state, transition):
        ...         return jnp.where(transition.action == 0, state + 1, state), False
    """

    state: Array
    action: Array
    next_state: Array
    done: Array


class PlanInfo(PyTree):
    """What the engine records about a plan.

    Attributes:
        converged: Whether the planner met its tolerance.
        cut: Whether the plan's set was smaller than B.
        empty: Whether that set missed B.
        exceeded: Whether the plan's values exceeded the bound that the teacher assumes.

    Example:
        >>> jaxteach.PlanInfo(converged=False).empty
        False
    """

    converged: ArrayLike = True
    cut: ArrayLike = False
    empty: ArrayLike = False
    exceeded: ArrayLike = False


class Teacher(PyTree):
    """The base of all teachers. The simplest subclass writes `act` alone.

    Annotated attributes become the fields of a frozen dataclass. They are traced, so a sweep over
    them compiles once, unless marked with `static`. Every method must be a pure JAX function, and
    `state` a pytree whose shapes and dtypes never change.

    Example:
        >>> class Always(jaxteach.Teacher):
        ...     action: int
        ...
        ...     def act(self, key, shared, state, position):
        ...         return self.action, state
        >>> jaxteach.sweep(scenario, [Always(0), Always(1)]).teacher.values.tolist()
        ['Always action=0', 'Always action=1']
    """

    kind: ClassVar[str | None] = None
    """The name in tables and experiment files; by default the class's."""

    def prepare(self, key: Array, problem: Problem) -> Any:
        """Return what all episodes share; by default the problem. It runs once."""
        return problem

    def init(self, key: Array, shared: Any, previous: Any) -> Any:
        """Return an episode's first state. `previous` is this learner's last state, or None."""
        return ()

    def plan(self, key: Array, shared: Any, state: Any) -> tuple[Any, PlanInfo]:
        """Do the costly work: before the first step, and whenever `observe` asks. Optional."""
        raise NotImplementedError

    def recall(self, shared: Any, state: Any) -> tuple[Any, PlanInfo, Array]:
        """Look in `shared` for the plan that is due. Optional; `plan` runs unless it is found.

        Returns the state with that plan, its record, and whether it was found. Keep it cheap.
        """
        return state, PlanInfo(), jnp.bool_(False)

    def act(self, key: Array, shared: Any, state: Any, position: Array) -> tuple[Array, Any]:
        """Return an allowed instruction for a learner in state `position`, and the new state."""
        raise NotImplementedError

    def observe(
        self, key: Array, shared: Any, state: Any, transition: Transition
    ) -> tuple[Any, ArrayLike]:
        """Return the state after a transition, and whether to plan before the next step."""
        return state, False

    def estimate(self, shared: Any, state: Any, position: Array) -> tuple[Array, Array]:
        """Return the teacher's estimate of θ and of the cost still to pay. Optional."""
        raise NotImplementedError

    def inspect(self, shared: Any, state: Any) -> dict[str, Array]:
        """Return arrays to record after each step, when trajectories are asked for."""
        return {}

    def ready(self, shared: Any) -> ArrayLike:
        """Return whether all planning in `prepare` converged. The host raises if not."""
        return True


class WhiteBoxTeacher(Teacher):
    """A teacher that knows its learners. The simulator fills in both fields.

    Attributes:
        learner: All L learners.
        solution: Their solutions, with a leading axis L.
    """

    learner: Learner | None = None
    solution: Solution | None = None

    def meet(self, shared: Any, state: Any, index: Array) -> Any:
        """Return the first state, given the learner's index; by default that index."""
        return index


def choose(key: Array, candidates: Array) -> Array:
    """Pick one of the `candidates`, `[A]` booleans or weights, from a single float32 draw."""
    return inverse_cdf(candidates, uniforms(key)[0])


def prior_center(problem: Problem, theta0: ArrayLike | Sequence[float] | None) -> Array:
    """Return θ0; by default the middle of B."""
    return jnp.asarray(problem.feasible.base_point() if theta0 is None else theta0, problem.dtype)

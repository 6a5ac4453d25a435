"""What a teacher is. It is written for one episode; the engine batches it."""

from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.pytree import PyTree, field_values, map_parts, parts
from jaxteach.core.problem.problem import Problem, Transition
from jaxteach.core.teachers.services import Context, Solver
from jaxteach.errors import InputError

if TYPE_CHECKING:
    import typing_extensions

    Shared = typing_extensions.TypeVar("Shared", default=Any)
    State = typing_extensions.TypeVar("State", default=Any)
else:
    Shared, State = TypeVar("Shared"), TypeVar("State")

# The methods that let the engine skip others. A subclass that rewrites those does not inherit them.
_SHORTCUTS = {"recall": ("plan",), "as_table": ("init", "plan", "act", "observe", "inspect")}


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


NO_PLAN = PlanInfo()
"""What a teacher that has no `plan` of its own returns from it."""


class Revealed(NamedTuple):
    """What a white-box teacher's `act` is given as its `position`."""

    observation: Any
    hidden: Any


class Teacher(PyTree, Generic[Shared, State]):
    """The base of all teachers. The simplest subclass writes `act` alone.

    Annotated attributes become the fields of a frozen dataclass. They are traced, so a sweep over
    them compiles once, unless marked with `static`. Every method must be a pure JAX function, and
    `state` a pytree whose shapes and dtypes never change. Fields may hold other teachers, which
    the `with_` methods reach.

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
    teaches: ClassVar[Any] = object
    """The class of the problems that it works with; by default any."""
    white_box: ClassVar[bool] = False
    """Whether `act` sees a hidden state: its `position` then has `observation` and `hidden`."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for shortcut, methods in _SHORTCUTS.items():
            author = _author(cls, shortcut)
            if author is not Teacher and any(
                cls.__mro__.index(_author(cls, name)) < cls.__mro__.index(author)
                for name in methods
            ):
                setattr(cls, shortcut, getattr(Teacher, shortcut))

    def prepare(self, key: Array, problem: Any) -> Shared:
        """Return what all episodes share; by default the problem. It runs once."""
        shared: Shared = jax.tree.map(jnp.asarray, problem)
        return shared

    def init(self, key: Array, shared: Shared, previous: State | None) -> State:
        """Return an episode's first state. `previous` is this learner's last state, or None."""
        return ()  # type: ignore[return-value]

    def plan(self, key: Array, shared: Shared, state: State) -> tuple[State, PlanInfo]:
        """Do the costly work: before the first step, and whenever `observe` asks. Optional."""
        return state, NO_PLAN

    def recall(self, shared: Shared, state: State) -> tuple[State, PlanInfo, Array]:
        """Look in `shared` for what `plan` would give. Optional; `plan` runs unless it is found.

        Returns the state with that plan, its record, and whether it was found. Keep it cheap. A
        subclass that writes its own `plan` does not inherit this.
        """
        return state, PlanInfo(), jnp.bool_(False)

    def act(self, key: Array, shared: Shared, state: State, position: Any) -> tuple[Array, State]:
        """Return an allowed instruction, and the teacher's new `state`.

        `position` is the learner's state or, if that is hidden, the last observation.
        """
        raise NotImplementedError(f"{type(self).__name__} has no `act`")

    def observe(
        self, key: Array, shared: Shared, state: State, transition: Transition
    ) -> tuple[State, ArrayLike]:
        """Return the state after a transition, and whether to plan before the next step."""
        return state, False

    def estimate(self, shared: Shared, state: State, position: Any) -> tuple[Array, Array]:
        """Return the teacher's estimate of θ and of the cost still to pay. Optional."""
        raise NotImplementedError

    def inspect(self, shared: Shared, state: State) -> dict[str, Array]:
        """Return arrays to record after each step, when trajectories are asked for."""
        return {}

    def ready(self, shared: Shared) -> ArrayLike:
        """Return whether all planning in `prepare` converged. The host raises if not."""
        return True

    def objection(self, problem: Any) -> str:
        """Say why it cannot teach this problem's learners, or nothing. It runs before all else."""
        if isinstance(problem, self.teaches):
            return ""
        own = ", ".join(getattr(problem, "teachers", ()))
        advice = f"; choose from: {own}" * bool(own)
        return f"it needs {self.teaches.noun}, and this is {problem.noun}{advice}"

    def with_defaults(self, context: Context) -> Self:
        """Return a copy in which fields named `theta0` and `delta0` are the scenario's, if None.

        What is filled in from the `Context` counts as a setting, so it tells one experiment from
        another.
        """
        unset = {name for name, value in field_values(self).items() if value is None}
        prior = {name: getattr(context, name) for name in unset & {"theta0", "delta0"}}
        return map_parts(lambda inner: inner.with_defaults(context), self, Teacher).replace(**prior)

    def with_solutions(self, solver: Solver) -> Self:
        """Return a copy that holds what it needs from the `Solver`. It runs before `prepare`."""
        return map_parts(lambda inner: inner.with_solutions(solver), self, Teacher)

    def with_learner_index(self, index: Array) -> Self:
        """Return the copy whose `init` starts an episode with this row of `solver.truth()`."""
        return map_parts(lambda inner: inner.with_learner_index(index), self, Teacher)

    def with_posterior(self, state: State) -> Self:
        """Return a copy whose prior is the belief in `state`, for `Lesson.informed_teacher`."""
        if len(parts(self, Teacher)) != 1:
            raise InputError(f"{type(self).__name__} keeps no belief to pass on")
        return map_parts(lambda inner: inner.with_posterior(state), self, Teacher)

    # Draws any particles. It follows `with_defaults`, and the host's check of what that filled in.
    def with_particles(self, problem: Problem) -> Self:
        return map_parts(lambda inner: inner.with_particles(problem), self, Teacher)

    # `[S, A]` or `[L, S, A]` booleans, if the teacher only ever picks at random among those.
    def as_table(self, shared: Shared) -> Array | None:
        return None


def kind_of(teacher: Any) -> str:
    """Return a teacher's name in tables and messages. A subclass does not inherit a `kind`."""
    return vars(type(teacher)).get("kind") or type(teacher).__name__


def writes(teacher: Teacher, method: str) -> bool:
    """Return whether `teacher` has a `method` in place of the default one."""
    return _author(type(teacher), method) is not Teacher


def is_built_in(node: PyTree) -> bool:
    """Return whether a teacher and all its parts are the library's, whose code does not change."""
    ours = type(node).__module__.startswith("jaxteach.")
    return ours and all(map(is_built_in, parts(node, PyTree)))


def _author(kind: type, method: str) -> type:
    return next(base for base in kind.__mro__ if method in vars(base))

"""What a confidence set is: the θ that an optimistic teacher still finds plausible."""

from collections.abc import Callable
from typing import Any

from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.confidence.regions import Region
from jaxteach.core.numerics.arrays import contract
from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.problem.problem import Problem, Transition


class Values:
    """The V that chose an instruction, as `ConfidenceSet.update` gets it. Call it on states.

    Example:
        >>> values = jaxteach.Values(lambda states: jnp.array([2.0, 1.0, 0.0])[states])
        >>> transition = jaxteach.Transition(state=0, action=0, next_state=1, done=False)
        >>> print(values(transition.next_state), values.expected(problem, transition).round(1))
        1.0 [1.1 1.9]
    """

    def __init__(self, read: Callable[[Any], Array]) -> None:
        self._read = read

    def __call__(self, states: Any) -> Array:
        return self._read(states)

    def expected(self, problem: Problem, transition: Transition) -> Array:
        """Return φ_V, `[d]`, at the transition's state and instruction."""
        weights, successors = problem.features.row(transition.state, transition.action)
        return contract(weights, self(successors))


class ConfidenceSet(PyTree):
    """The base of the sets that `OptimisticTeacher` plans over. Write `init`, `update`, `region`.

    As in a `Teacher`, annotated attributes become fields, and methods are pure JAX functions for
    one episode. `statistics` is a pytree whose shapes and dtypes never change, and `steps` counts
    the transitions in it.

    Example:
        >>> class Everything(jaxteach.ConfidenceSet):
        ...     def init(self, problem, theta0, delta0):
        ...         return theta0
        ...
        ...     def update(self, problem, statistics, transition, values):
        ...         return statistics
        >>> teacher = jaxteach.OptimisticTeacher(confidence=Everything())
    """

    def init(self, problem: Problem, theta0: Array, delta0: Array) -> Any:
        """Return the statistics before any transition."""
        raise NotImplementedError

    def update(
        self, problem: Problem, statistics: Any, transition: Transition, values: Values
    ) -> Any:
        """Add a transition, whose instruction was chosen by these `Values`."""
        raise NotImplementedError

    def region(self, problem: Problem, statistics: Any, steps: Array) -> Region:
        """Return the part of B to plan over. It runs once for each plan."""
        raise NotImplementedError

    def information(self, statistics: Any) -> ArrayLike:
        """Return how much is known, as log det Σ does. A rise of log 2 calls for a new plan."""
        return 0.0

    def covers_feasible(self, problem: Problem, statistics: Any, steps: Array) -> ArrayLike:
        """Return whether the set surely contains B, so that a shared plan serves. Keep it cheap."""
        return False

    def inspect(self, problem: Problem, statistics: Any, steps: Array) -> dict[str, Array]:
        """Return arrays to record after each step, when trajectories are asked for."""
        return {}

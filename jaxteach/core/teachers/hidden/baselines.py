"""What a planner over beliefs is compared with: a short lookahead, and two rules of mastery."""

from typing import Annotated, Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.arrays import contract, epsilon, rounding, spread
from jaxteach.core.numerics.pytree import static
from jaxteach.core.numerics.sampling import choose
from jaxteach.core.problem.pomdp import Pomdp
from jaxteach.core.problem.problem import Transition
from jaxteach.core.teachers.hidden.filtering import FilteringTeacher
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.core.teachers.services import Solver
from jaxteach.core.teachers.settings import SOLVED, Check
from jaxteach.errors import InputError

_MOST_NUMBERS = 10**7
_TIED = 2e-6
# A policy that never ends is charged this many of the dearest steps, within float32's range.
_ENDLESS, _LARGEST = 1e12, 1e36


class _Mastery(NamedTuple):
    pomdp: Pomdp
    stop: Array
    lacking: Array  # [S] booleans


class MyopicTeacher(FilteringTeacher):
    """Looks `depth` steps ahead exactly, over every instruction and every observation.

    It values a belief at that depth by the best policy that ignores observations from then on:
    one that repeats one instruction, or one that picks at random. On a learner that its model
    describes, it does no worse on average than any of those. It breaks ties at random.

    Attributes:
        depth: The steps. A decision weighs (A·O)^depth beliefs.

    Example:
        >>> skill = jaxteach.builtin("knowledge-tracing")
        >>> results = jaxteach.sweep(skill, jaxteach.MyopicTeacher(), seeds=100)
        >>> int(jaxteach.summarize(results).reached[0])
        100
    """

    kind = "myopic"

    depth: Annotated[int, Check("whole", least=1, most=20)] = static(default=1)
    blind_costs: Annotated[Array | None, SOLVED] = None

    def with_solutions(self, solver: Solver) -> Self:
        actions, states, observations = solver.problem.emissions.shape
        beliefs = (actions * observations) ** self.depth
        if beliefs * max(states, actions) > _MOST_NUMBERS:
            raise InputError(
                f"the myopic teacher would weigh {beliefs:,} beliefs in each decision, and the "
                f"limit here is {_MOST_NUMBERS // max(states, actions):,}; lower its depth"
            )
        return super().with_solutions(solver).replace(blind_costs=_blind_costs(solver.problem))

    def act(self, key: Array, shared: Pomdp, state: Array, position: Any) -> tuple[Array, Array]:
        assert self.blind_costs is not None
        costs = _lookahead(shared, self.blind_costs, state, self.depth)
        # A free instruction that changes nothing ties with the best, and must not always win.
        return choose(key, costs <= jnp.min(costs) + _TIED * jnp.abs(jnp.min(costs))), state


class ThresholdTeacher(FilteringTeacher):
    """Practises until its belief in mastery reaches `threshold`, and then stops.

    It needs two instructions, of which one always ends the episode. Mastery is being in a state
    where that one costs the least.

    Attributes:
        threshold: By custom 0.95.

    Example:
        >>> teachers = [jaxteach.ThresholdTeacher(), jaxteach.ThresholdTeacher(0.99)]
        >>> results = jaxteach.sweep(jaxteach.builtin("knowledge-tracing"), teachers)
        >>> results.teacher.values.tolist()
        ['threshold threshold=0.95', 'threshold threshold=0.99']
    """

    kind = "threshold"

    threshold: Annotated[ArrayLike, Check("number", least=0, most=1)] = 0.95

    def objection(self, problem: Any) -> str:
        if cause := super().objection(problem) or _not_stopping(problem):
            return cause
        if np.ptp(problem.cost[~problem.goal, _stop(problem)]) == 0:
            return "stopping costs the same in every state, so none counts as mastery"
        return ""

    def prepare(self, key: Array, problem: Pomdp) -> _Mastery:
        pomdp: Pomdp = super().prepare(key, problem)
        stop = _stop(pomdp).astype(jnp.int32)
        cost = pomdp.cost[:, stop]
        least = jnp.min(jnp.where(pomdp.goal, jnp.inf, cost))
        return _Mastery(pomdp, stop, cost > least + rounding(least))

    def model(self, shared: _Mastery) -> Pomdp:
        return shared.pomdp

    def act(self, key: Array, shared: _Mastery, state: Array, position: Any) -> tuple[Array, Array]:
        # The doubt keeps its digits where the belief would round to 1.
        doubt = jnp.sum(jnp.where(shared.lacking, state, 0))
        sure = doubt <= 1 - self.threshold + epsilon(state.dtype) / 2
        return jnp.where(sure, shared.stop, 1 - shared.stop), state


class StreakTeacher(Teacher[Any, Array]):
    """Practises until `length` answers running are right, and then stops.

    It needs two instructions, of which one always ends the episode, and an observation named
    `right`. It uses no chances.

    Attributes:
        length: By custom 3.

    Example:
        >>> skill = jaxteach.builtin("knowledge-tracing")
        >>> int(jaxteach.sweep(skill, jaxteach.StreakTeacher()).steps.min())
        4
    """

    kind = "streak"
    teaches = Pomdp

    length: Annotated[ArrayLike, Check("whole", least=1)] = 3

    def objection(self, problem: Any) -> str:
        if cause := super().objection(problem) or _not_stopping(problem):
            return cause
        named = "right" in (problem.observation_names or ())
        return "" if named else "it needs an observation named 'right'"

    def prepare(self, key: Array, problem: Pomdp) -> tuple[Array, Array]:
        right = (problem.observation_names or ()).index("right")
        return jnp.int32(_stop(problem)), jnp.int32(right)

    def init(self, key: Array, shared: Any, previous: Array | None) -> Array:
        return jnp.zeros((), jnp.int32)

    def act(self, key: Array, shared: Any, state: Array, position: Any) -> tuple[Array, Array]:
        stop, _ = shared
        return jnp.where(state >= self.length, stop, 1 - stop), state

    def observe(
        self, key: Array, shared: Any, state: Array, transition: Transition
    ) -> tuple[Array, ArrayLike]:
        _, right = shared
        return jnp.where(transition.next_state == right, state + 1, 0), False

    def inspect(self, shared: Any, state: Array) -> dict[str, Array]:
        return {"streak": state}


def _ending(pomdp: Pomdp) -> Array:
    """Mark the instructions that always lead to a goal."""
    ending: Array = ((pomdp.transitions == 0) | pomdp.goal).all(axis=(1, 2))
    return ending


def _stop(pomdp: Pomdp) -> Array:
    return _ending(pomdp).argmax()


def _not_stopping(pomdp: Pomdp) -> str:
    if len(ending := _ending(pomdp)) == 2 and ending.sum() == 1:
        return ""
    return (
        f"it needs two instructions, one to practise and one that always ends the episode, and "
        f"this learner has {len(ending)}, with {ending.sum()} of the second kind"
    )


def _blind_costs(pomdp: Pomdp) -> Any:
    """Return the cost from each state of repeating each instruction, then of random ones.

    The result is `[S, A + 1]`, in float64.
    """
    moves, cost = np.asarray(pomdp.transitions, float), np.asarray(pomdp.cost, float).T
    live, columns = ~np.asarray(pomdp.goal), []
    endless = _ENDLESS * (np.abs(cost).max() or 1)
    # A leak keeps every system regular, and what drains through it is the chance of never ending.
    leak = (float(pomdp.discount) == 1) / _ENDLESS
    for chain, paid in zip([*moves, moves.mean(axis=0)], [*cost, cost.mean(axis=0)], strict=True):
        system = np.eye(len(live)) - (float(pomdp.discount) - leak) * chain * live
        total, stuck = np.linalg.solve(system, np.stack([paid, leak * live], axis=1)).T
        columns.append(total + np.where(stuck > 1e-6, endless * stuck, 0))
    return np.clip(np.stack(columns, axis=1), -_LARGEST, _LARGEST)


def _lookahead(pomdp: Pomdp, leaves: Array, beliefs: Array, depth: int) -> Array:
    """Return each instruction's cost, `[A, ...]`, for beliefs, `[S, ...]`, times their chances.

    The short axes come first, since a reduction along the last is slower.
    """
    emissions = jnp.transpose(pomdp.emissions, (1, 2, 0))
    moved = contract(jnp.transpose(pomdp.transitions), beliefs, (1, 0))
    after = moved[:, None] * spread(emissions, beliefs)
    if depth == 1:
        later = contract(leaves, after, (0, 0))
    else:
        later = _lookahead(pomdp, leaves, after, depth - 1)
    return contract(pomdp.cost, beliefs, (0, 0)) + pomdp.discount * later.min(axis=0).sum(axis=0)

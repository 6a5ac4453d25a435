"""The teacher of Rafferty et al. (2016), as Brückner and Nioche's program has it."""

import reprlib
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxteach.core.numerics.arrays import contract, gather, rounding
from jaxteach.core.numerics.pytree import select, static
from jaxteach.core.numerics.sampling import choose
from jaxteach.core.problem import concepts
from jaxteach.core.problem.concepts import ACTIVITIES, EXAMPLE, NOTHING, QUIZ, ConceptTask
from jaxteach.core.problem.problem import Transition
from jaxteach.core.teachers.concepts.beliefs import Belief, HeldBelief, ModelKind, first_belief
from jaxteach.core.teachers.protocol import PlanInfo, Teacher
from jaxteach.core.teachers.settings import Check, as_tuple

_DISCOUNT = 0.99
# A learner who lacks the target is taken to need this many more of the cheapest activity.
_LEAF = 10
_PARTICLES = 16
_DEEPEST = 3


class _Shared(NamedTuple):
    task: ConceptTask
    wrong: Array  # 1 for each hypothesis that differs from the target on some item, else 0


class _State(NamedTuple):
    belief: Belief
    action: Array  # chosen with that belief
    observation: Array  # what followed it, until the next plan takes it in


class LookaheadTeacher(Teacher):
    """Tracks a concept learner's state, and searches a few activities ahead before each one.

    It tries every activity on a sample of the items. Where the search ends, it expects to pay ten
    times the cheapest activity unless the learner holds the target.

    Attributes:
        model: The kind of learner that it assumes; by default the true one.
        samples: How many items to sample at each step ahead, for one to three steps.
        condition_on_tests: Whether failed tests inform its belief. As published, they do not.

    Example:
        >>> letters = jaxteach.builtin("letter-arithmetic", target=(2, 0, 1), transition_noise=0)
        >>> results = jaxteach.sweep(letters, jaxteach.LookaheadTeacher(samples=[3]), seeds=10)
        >>> int(results.steps.max())
        3
    """

    kind = "lookahead"
    teaches = ConceptTask

    model: ModelKind = static(default=None)
    samples: Sequence[int] = static(default=(8, 8))
    condition_on_tests: Annotated[ArrayLike, Check("flag")] = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "samples", as_tuple(self.samples))

    def objection(self, problem: Any) -> str:
        counts = all(type(count) is int and count > 0 for count in self.samples)
        if counts and 1 <= len(self.samples) <= _DEEPEST:
            return super().objection(problem)
        shown = reprlib.repr(list(self.samples))
        return f"samples must be 1 to {_DEEPEST} whole numbers above 0, not {shown}"

    def prepare(self, key: Array, problem: ConceptTask) -> _Shared:
        task = super().prepare(key, problem).assuming(self.model)
        # The published belief moves when remembered evidence conflicts, unlike its learner.
        task = task.assuming("memory-strict" if task.kind == "memory" else None)
        return _Shared(task, jnp.any(~task.agrees, axis=0).astype(task.prior.dtype))

    def init(self, key: Array, shared: _Shared, previous: _State | None) -> _State:
        return _State(first_belief(shared.task, _PARTICLES), jnp.int32(0), jnp.int32(NOTHING))

    def plan(self, key: Array, shared: _Shared, state: _State) -> tuple[_State, PlanInfo]:
        belief = select(state.observation == NOTHING, state.belief, self._updated(shared, state))
        for_search, for_ties = jax.random.split(key)
        items, costs = _search(for_search, shared, belief, self.samples)
        best = choose(for_ties, (costs <= costs.min() + rounding(costs)).ravel())
        action = shared.task.instruction(best % len(ACTIVITIES), items[best // len(ACTIVITIES)])
        return _State(belief, action, jnp.int32(NOTHING)), PlanInfo()

    def act(
        self, key: Array, shared: _Shared, state: _State, position: Any
    ) -> tuple[Array, _State]:
        return state.action, state

    def observe(
        self, key: Array, shared: _Shared, state: _State, transition: Transition
    ) -> tuple[_State, bool]:
        return _State(state.belief, transition.action, transition.next_state), True

    def inspect(self, shared: _Shared, state: _State) -> dict[str, Array]:
        """Record the belief in the target with which each instruction was chosen."""
        return {"belief_in_target": state.belief.expected(shared.task, 1 - shared.wrong)}

    def _updated(self, shared: _Shared, state: _State) -> Belief:
        task, belief = shared.task, state.belief
        activity, item = task.instruction_parts(state.action)
        answer, result = concepts.report_parts(state.observation)
        answered = belief.given(task, task.likelihood(item, answer))[0]
        belief = select((activity == EXAMPLE) | (answer == NOTHING), belief, answered)
        told = _corrected(task, belief, item, jnp.where(activity == EXAMPLE, NOTHING, answer))
        belief = select(activity == QUIZ, belief, told.reduced(_PARTICLES))
        informs = (result == concepts.FAILED) & self.condition_on_tests
        return select(informs, belief.given(task, task.fails)[0], belief)


def _corrected(task: ConceptTask, belief: Belief, item: Array, answer: Array) -> Belief:
    """Show the evidence. As published, a discrete learner who answered rightly does not move."""
    shown = belief.shown(task, item)
    if not isinstance(belief, HeldBelief):
        return shown
    right = answer == gather(task.truths, item)
    return shown.replace(weights=jnp.where(right, belief.weights, shown.weights))


def _search(
    key: Array, shared: _Shared, belief: Belief, samples: Sequence[int]
) -> tuple[Array, Array]:
    """Return n sampled items, and the expected cost of each activity on each, `[n, 3]`."""
    task, count = shared.task, min(samples[0], shared.task.num_items)
    for_items, for_later = jax.random.split(key)
    items = lax.top_k(jax.random.uniform(for_items, (task.num_items,), jnp.float32), count)[1]

    def branches(item: Array, keys: Array) -> Array:
        def value(activity: int, belief: Belief) -> Array:
            return jnp.min(_search(keys[activity], shared, belief, samples[1:])[1])

        def after(answer: Array) -> tuple[Array, Array]:
            answered, chance = belief.given(task, task.likelihood(item, answer))
            corrected = _corrected(task, answered, item, answer)
            return chance, jnp.stack([value(QUIZ, answered), value(concepts.FEEDBACK, corrected)])

        asked = contract(*jax.vmap(after)(jnp.arange(len(task.answer_names), dtype=jnp.int32)))
        return jnp.append(value(EXAMPLE, belief.shown(task, item)), asked)

    if len(samples) > 1:
        keys = jax.random.split(for_later, (count, len(ACTIVITIES)))
        later = lax.map(lambda pair: branches(*pair), (items, keys))
    else:
        # A leaf is linear in the belief, so answers average out. Feedback then does no more than
        # an example, which is cheaper.
        shown = belief.expected_if_shown(task, shared.wrong, items)
        unmoved = jnp.broadcast_to(belief.expected(task, shared.wrong), shown.shape)
        later = _LEAF * jnp.min(task.costs) * jnp.stack([shown, unmoved, shown], axis=1)
    return items, task.costs + _DISCOUNT * later

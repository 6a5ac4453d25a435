"""A teacher that plans a concept learner's whole lesson."""

from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import gather
from jaxteach.core.numerics.pytree import select, static, take
from jaxteach.core.problem.concepts import EXAMPLE, ConceptTask
from jaxteach.core.teachers.concepts.beliefs import Belief, ModelKind, first_belief
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.core.teachers.settings import Check

_PARTICLES = 32
# The default width is as many plans as make this many products a step, within these limits.
_WORK, _NARROWEST, _WIDEST = 2**27, 16, 256
# A learner who would fail a test now is taken to fail this many in all, to rank unfinished plans.
_FAILURES = 2
# Once no greater share of learners is left, the examples so far repeat.
_NEGLIGIBLE = 1e-9
# Forecasts this close, relative to their size, differ only by float32's rounding.
_ALIKE = 2e-6


class _Plan(NamedTuple):
    items: Array
    belief: Belief  # given that every test so far was failed
    left: Array  # the chance of that
    excess: Array  # the expected failed tests so far, less those of the beam's best


class BeamSearchTeacher(Teacher):
    """Shows a concept learner the sequence of examples with the least expected time that it finds.

    Examples draw no answers, so the only thing that it can see in a lesson that goes on is a failed
    test. It therefore plans once, for all learners, with beliefs that are conditioned on failing.

    Attributes:
        model: The kind of learner that it assumes; by default the true one.
        width: How many sequences the search keeps at each step; by default 256, or as few as 16
            in a large task.

    Example:
        >>> letters = jaxteach.builtin("letter-arithmetic", target=(2, 0, 1), transition_noise=0)
        >>> float(jaxteach.sweep(letters, jaxteach.BeamSearchTeacher(width=4)).cost.max())
        21.0
    """

    kind = "beam-search"
    teaches = ConceptTask

    model: ModelKind = static(default=None)
    width: Annotated[int | None, Check("whole", least=1, most=512)] = static(default=None)

    def prepare(self, key: Array, problem: ConceptTask) -> Array:
        """Return the lesson's instructions."""
        task: ConceptTask = super().prepare(key, problem).assuming(self.model)
        products = task.answers.size * (_PARTICLES if task.kind == "continuous" else 1)
        width = self.width or min(max(_WORK // products, _NARROWEST), _WIDEST)
        return task.instruction(EXAMPLE, _search(task, width))

    def init(self, key: Array, shared: Array, previous: Array | None) -> Array:
        return jnp.zeros((), jnp.int32)

    def act(self, key: Array, shared: Array, state: Array, position: Any) -> tuple[Array, Array]:
        return gather(shared, state), (state + 1) % len(shared)


def _search(task: ConceptTask, width: int) -> Array:
    """Return an item for each step of the longest lesson."""
    length, items = task.period * task.tests, jnp.arange(task.num_items, dtype=jnp.int32)

    def unfinished(carry: tuple[Array, _Plan]) -> Array:
        return jnp.logical_and(carry[0] < length, carry[1].left[0] > _NEGLIGIBLE)

    def extend(carry: tuple[Array, _Plan]) -> tuple[Array, _Plan]:
        step, beam = carry
        fails = jax.vmap(lambda one: one.expected_if_shown(task, task.fails, items))(beam.belief)
        excess = jnp.where(_repeated(fails), jnp.inf, beam.excess)
        scores = excess[:, None] + _FAILURES * beam.left[:, None] * fails
        parents, chosen = jnp.divmod(lax.top_k(-scores.ravel(), width)[1], task.num_items)
        beam = take(beam._replace(excess=excess), parents)
        beam = jax.vmap(lambda plan, item: _extended(task, plan, step, item))(beam, chosen)
        return step + 1, beam._replace(excess=beam.excess - jnp.min(beam.excess))

    one = jnp.ones((), task.prior.dtype)
    empty = _Plan(jnp.zeros(length, jnp.int32), first_belief(task, _PARTICLES), one, 0 * one)
    beam = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (width, *leaf.shape)), empty)
    steps, beam = loops.while_loop(unfinished, extend, (jnp.int32(0), beam))
    planned: Array = beam.items[0, jnp.arange(length) % steps]
    return planned


def _extended(task: ConceptTask, plan: _Plan, step: Array, item: Array) -> _Plan:
    belief = plan.belief.shown(task, item).reduced(_PARTICLES)
    plan = plan._replace(items=plan.items.at[step].set(item), belief=belief)
    belief, chance = belief.given(task, task.fails)
    tested = _Plan(plan.items, belief, plan.left * chance, plan.excess + plan.left * chance)
    return select((step + 1) % task.period == 0, tested, plan)


def _repeated(fails: Array) -> Array:
    """Mark plans whose forecasts, `[width, I]`, are a better plan's in some order.

    Mirror images and reorderings of one plan would otherwise fill the beam.
    """
    marks = jnp.stack([fails.min(axis=1), fails.mean(axis=1), fails.max(axis=1)], axis=1)
    alike = jnp.all(jnp.abs(marks[:, None] - marks) <= _ALIKE * marks, axis=2)
    return jnp.any(jnp.tril(alike, -1), axis=1)

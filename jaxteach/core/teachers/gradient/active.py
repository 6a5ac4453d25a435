"""The teacher that finds a gradient learner's weights by exams."""

from typing import Annotated, Any

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxteach.core.numerics.pytree import PyTree, select
from jaxteach.core.problem.descent import Descent
from jaxteach.core.problem.problem import Transition
from jaxteach.core.teachers.gradient.choice import best_example
from jaxteach.core.teachers.gradient.exams import Exam, SignExam
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.core.teachers.settings import Check

# An exam by signs is right to this share of the tolerance.
_MARGIN = 1 / 4


class _State(PyTree):
    """What the active teacher keeps.

    Attributes:
        exam: The one in progress, or else the last.
        copy: The learner's weights as last found, moved on by the examples since.
        rate: The copy's learning rate; 0 while nothing is known of the learner's.
        evidence: The sum of squares behind that rate, if it is fitted.
        descent: Minus the sum of the copy's gradients since the last exam.
        shown: The examples since then.
    """

    exam: Exam
    copy: Array
    rate: Array
    evidence: Array
    descent: Array
    shown: Array


class ActiveTeacher(Teacher):
    """Finds a gradient learner's weights by an exam, then teaches a copy that moves as they should.

    An exam takes d queries, or about d·log₂(1/tolerance) if only signs are answered. Where the
    learner's steps cannot be foreseen, it examines again, and fits the rate to what it finds.

    Attributes:
        interval: The most examples between exams. By default there is no limit if the steps can be
            foreseen; if not it is 1, or d with signs.

    Example:
        >>> descent = jaxteach.builtin("gradient-descent", spread=1, features="rotated")
        >>> results = jaxteach.sweep(descent, jaxteach.ActiveTeacher(), seeds=1)
        >>> print(f"{results.cost.item():.0f} examples, {results.steps.item()} with the queries")
        87 examples, 97 with the queries
    """

    kind = "active"
    teaches = Descent

    interval: Annotated[ArrayLike | None, Check("whole", least=1)] = None

    def init(self, key: Array, shared: Descent, previous: _State | None) -> _State:
        blank, zero = jnp.zeros_like(shared.target), jnp.zeros_like(shared.tolerance)
        exam = Exam(blank, jnp.int32(0))
        if shared.answers == "sign":
            exam = SignExam.first(blank, _MARGIN * shared.tolerance)
        rate = zero if shared.rate is None else shared.rate
        return _State(exam, blank, rate, zero, blank, jnp.int32(0))

    def act(
        self, key: Array, shared: Descent, state: _State, position: Any
    ) -> tuple[Array, _State]:
        example = shared.instruction(best_example(shared, state.copy, state.rate))
        query = shared.instruction(query=state.exam.query())
        return jnp.where(state.exam.over, example, query), state

    def observe(
        self, key: Array, shared: Descent, state: _State, transition: Transition
    ) -> tuple[_State, bool]:
        example = jnp.maximum(shared.instructions.parts(transition.action)[0], 0)
        asked = state.replace(exam=state.exam.answered(transition.next_state))
        asked = select(asked.exam.over, self._marked(shared, asked), asked)
        return select(state.exam.over, self._taught(shared, state, example), asked), False

    def inspect(self, shared: Descent, state: _State) -> dict[str, Array]:
        return {"copy": state.copy, "rate": state.rate}

    def _taught(self, task: Descent, state: _State, example: Array) -> _State:
        """Move the copy by an example, and start an exam if one is due."""
        step = -task.gradient(state.copy, example)
        copy, shown = state.copy + state.rate * step, state.shown + 1
        # Within the exam's error of the target, the copy cannot say which way to go.
        blurred = jnp.linalg.norm(copy - task.target) < state.exam.doubt()
        due = blurred | (state.rate == 0)
        if self.interval is not None:
            due |= shown >= self.interval
        elif not task.predictable:
            due |= shown >= (len(copy) if task.answers == "sign" else 1)
        exam = select(due, state.exam.again(blurred), state.exam)
        return state.replace(exam=exam, copy=copy, descent=state.descent + step, shown=shown)

    def _marked(self, task: Descent, state: _State) -> _State:
        """Take up what an exam has found. The rate is a least-squares fit over all exams."""
        found, rate, evidence = state.exam.found, state.rate, state.evidence
        if not task.predictable:
            evidence += jnp.sum(state.descent**2)
            surprise = jnp.sum((found - state.copy) * state.descent)
            rate = jnp.maximum(rate + surprise / jnp.where(evidence > 0, evidence, 1), 0)
        return _State(state.exam, found, rate, evidence, jnp.zeros_like(found), jnp.int32(0))

"""The white-box teachers of the machine-teaching literature, which are all myopic rules."""

from typing import Self

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxteach.core.numerics.pytree import PyTree
from jaxteach.core.planning.bellman import best_actions
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.fixed import FixedTeacher, WhiteBoxTeacher
from jaxteach.core.teachers.services import Context
from jaxteach.errors import InputError


class Rule(PyTree):
    """Among the `candidates`, give the instruction that lowers the expected `potential` most.

    Attributes:
        candidates: `[S, A]` booleans; by default every allowed instruction.
        potential: `[S]`, such as the distance from the target. With 0, any candidate will do.

    Example:
        >>> teacher = jaxteach.ClassicalTeacher(rule=jaxteach.Rule(potential=np.array([2, 1, 0])))
        >>> print(f"{jaxteach.sweep(scenario, teacher).adjusted_cost.sel(start=0).mean():.3f}")
        2.703
    """

    candidates: ArrayLike = True
    potential: ArrayLike = 0.0


class ClassicalTeacher(FixedTeacher, WhiteBoxTeacher):
    """Follows a greedy rule, such as a built-in learner's, knowing θ. Ties are broken at random.

    Attributes:
        rule: A `Rule`, or the name of one of the scenario's `rules`; by default their first.

    Example:
        >>> teacher = jaxteach.ClassicalTeacher(rule="set-cover")
        >>> results = jaxteach.sweep(jaxteach.builtin("version-space"), teacher, seeds=5)
        >>> int(results.cost.max())
        4
    """

    kind = "classical"

    rule: str | Rule | None = None

    def with_defaults(self, context: Context) -> Self:
        rule, names = self.rule, list(context.rules)
        if not isinstance(rule, Rule):
            if not names:
                raise InputError(
                    "the classical teacher must know θ and a rule, and there is no classical rule "
                    "here; the scenarios version-space, gradient, skills and memory have `rules`"
                )
            if rule is not None and rule not in names:
                raise InputError(f"unknown rule {rule!r}. Choose from: {', '.join(names)}")
            rule = context.rules[rule or names[0]]
        return super().with_defaults(context).replace(rule=rule)

    def prepare(self, key: Array, problem: Problem) -> Array:
        learner, rule = self.learner, self.rule
        if learner is None or not isinstance(rule, Rule):
            raise ValueError("ClassicalTeacher needs its learners and its rule")
        candidates = problem.allowed & jnp.broadcast_to(rule.candidates, problem.cost.shape)
        potential = jnp.broadcast_to(jnp.asarray(rule.potential, problem.dtype), problem.goal.shape)

        def best(theta: Array) -> Array:
            expected = learner.features.mix(theta).expect(potential)[0]
            return best_actions(jnp.where(candidates, expected, jnp.inf), problem.allowed)

        tables: Array = lax.map(best, learner.theta)
        return tables

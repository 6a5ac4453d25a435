"""The teachers that see a gradient learner afresh at each step: its weights, or all its outputs."""

from typing import Annotated, Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import contract
from jaxteach.core.numerics.pytree import static
from jaxteach.core.problem.descent import Descent, Weights, losses, slopes
from jaxteach.core.teachers.gradient.choice import best_example, exact_scores, lacking, scores
from jaxteach.core.teachers.protocol import Revealed, Teacher
from jaxteach.core.teachers.settings import Check


class OmniscientTeacher(Teacher):
    """Sees a gradient learner's weights, and gives the example that takes them nearest the target.

    It is white-box: it knows the learner's features and rate too, and asks nothing.

    Attributes:
        lookahead: Above 1, it tries each of its best `candidates`, follows the greedy rule until
            this many examples are spent, and gives the one that led nearest.
        candidates: How many it tries.

    Example:
        >>> descent = jaxteach.builtin("gradient-descent")
        >>> print(jaxteach.sweep(descent, jaxteach.OmniscientTeacher(), seeds=1).cost.item())
        98.0
    """

    kind = "omniscient"
    teaches = Descent
    white_box = True

    lookahead: Annotated[int, Check("whole", least=1, most=1000)] = static(default=1)
    candidates: Annotated[int, Check("whole", least=1, most=1000)] = static(default=32)

    def act(self, key: Array, shared: Descent, state: Any, position: Revealed) -> tuple[Array, Any]:
        learner: Weights = position.hidden
        task = learner.own(shared)
        if self.lookahead == 1:
            return shared.instruction(best_example(task, learner.weights, learner.rate)), state
        merits = -exact_scores(task, learner.weights, learner.rate)
        tried = lax.top_k(merits, min(self.candidates, len(merits)))[1]
        steps, nearest = jax.vmap(lambda first: self._follow(task, learner, first))(tried)
        best = jnp.argmin(jnp.where(steps == jnp.min(steps), nearest, jnp.inf))
        return shared.instruction(tried[best]), state

    def _follow(self, task: Descent, learner: Weights, first: Array) -> tuple[Array, Array]:
        """Return the steps that end short of the goal from `first` on, and the least distance."""

        def after(weights: Array, example: Array) -> Array:
            return weights - learner.rate * task.gradient(weights, example)

        def greedy(weights: Array, _: None) -> tuple[Array, Array]:
            weights = after(weights, best_example(task, weights, learner.rate))
            return weights, weights

        start = after(learner.weights, first)
        path = jnp.vstack([start, loops.scan(greedy, start, None, length=self.lookahead - 1)[1]])
        distances = jnp.nan_to_num(jnp.linalg.norm(path - task.target, axis=1), nan=jnp.inf)
        # By the last distance alone, an example that changes nothing could win for ever.
        places = jnp.where(distances <= learner.radius, jnp.arange(len(path)), len(path))
        return jnp.min(places), jnp.min(distances)


class SurrogateTeacher(Teacher):
    """Chooses as the omniscient teacher does, from the learner's outputs on the whole pool.

    In place of ⟨w − w*, g⟩ it puts the example's loss less the target's loss, which convexity makes
    a lower bound. It asks for every output before each example.

    Example:
        >>> descent = jaxteach.builtin("gradient-descent")
        >>> print(jaxteach.sweep(descent, jaxteach.SurrogateTeacher(), seeds=1).cost.item())
        98.0
    """

    kind = "surrogate"
    teaches = Descent

    def objection(self, problem: Any) -> str:
        return super().objection(problem) or lacking(problem, "pool")

    def init(self, key: Array, shared: Descent, previous: Array | None) -> Array:
        """The state says whether it has asked yet."""
        return jnp.array(False)

    def act(
        self, key: Array, shared: Descent, state: Array, position: dict[str, Array]
    ) -> tuple[Array, Array]:
        assert shared.rate is not None
        loss, x, y, outputs = shared.loss, shared.x, shared.y, position["outputs"]
        excess = losses(loss, outputs, y) - losses(loss, contract(x, shared.target), y)
        best = jnp.argmin(scores(shared.rate, x, slopes(loss, outputs, y), excess))
        return shared.instruction(jnp.where(state, best, -1), pool=True), jnp.bool_(True)

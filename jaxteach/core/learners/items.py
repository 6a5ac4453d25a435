"""The learner that forgets each of many items at its own pace."""

import jax.numpy as jnp
from jax import Array

from jaxteach.core.learners.protocol import Feedback, LearnerProcess
from jaxteach.core.numerics.sampling import uniforms
from jaxteach.core.problem.items import History, Items


class ForgetfulLearner(LearnerProcess):
    """A step costs the share of items forgotten one step later, over T.

    So an episode's cost is 1 less the mean recall over its steps and items.
    """

    task: Items

    def init(self, key: Array, index: Array, start: Array) -> tuple[History, Feedback]:
        free = jnp.zeros((), self.task.theta.dtype)
        return self.task.blank(), Feedback(jnp.int32(-1), free, jnp.bool_(False))

    def step(self, key: Array, hidden: History, action: Array) -> tuple[History, Feedback]:
        recall = 1 - self.task.forgotten(hidden)[action]
        return self.answer(hidden, action, uniforms(key)[0] < recall)

    def answer(self, hidden: History, item: Array, right: Array) -> tuple[History, Feedback]:
        """Take a step whose answer is given."""
        task, hidden = self.task, hidden.after(item, right)
        cost = jnp.mean(task.forgotten(hidden)) / task.steps
        return hidden, Feedback(right.astype(jnp.int32), cost, hidden.now >= task.steps)

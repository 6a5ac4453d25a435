"""A teacher of your own, on the fast engine: keep an instruction until it stops working."""

import jax
import jax.numpy as jnp

import jaxteach


class WinStay(jaxteach.Teacher):
    """Draws another instruction after `patience` steps in a row without progress."""

    patience: int = 2

    def init(self, key, shared, previous):
        return {"action": jnp.int32(0), "failures": jnp.int32(self.patience)}

    def act(self, key, problem, state, position):
        fresh = jax.random.categorical(key, jnp.where(problem.allowed[position], 0, -jnp.inf))
        switch = (state["failures"] >= self.patience) | ~problem.allowed[position, state["action"]]
        action = jnp.where(switch, fresh, state["action"]).astype(jnp.int32)
        return action, {"action": action, "failures": jnp.where(switch, 0, state["failures"])}

    def observe(self, key, problem, state, transition):
        failures = jnp.where(transition.next_state > transition.state, 0, state["failures"] + 1)
        return state | {"failures": failures}, False


# `patience` is data, so the three share one compilation.
teachers = [*map(WinStay, (1, 2, 4)), jaxteach.RandomTeacher()]
table = jaxteach.summarize(jaxteach.sweep(jaxteach.builtin("styles"), teachers, seeds=1000))
print(table[["teacher", "mean_cost", "stderr"]].to_string(index=False))

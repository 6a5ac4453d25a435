"""Train a small network by policy gradient on the environment, then rank it with the others."""

import jax
import jax.numpy as jnp
import optax

import jaxteach

STEPS, EPISODES, UPDATES = 60, 128, 300
scenario = jaxteach.builtin("styles", levels=10)
environment = jaxteach.make_environment(scenario, max_steps=STEPS)
ACTIONS = scenario.problem.num_actions


def logits(weights, memory):
    """The network sees how often each instruction has helped, and how often it has not."""
    return jnp.tanh(jnp.log1p(memory.ravel()) @ weights["inner"]) @ weights["outer"]


def remember(memory, action, before, after):
    """Count one step."""
    return memory.at[action, (after > before).astype(int)].add(1)


def episode(weights, key):
    """Return each step's cost, and the log-probability of its instruction."""

    def step(carry, key):
        (state, memory), (for_teacher, for_learner) = carry, jax.random.split(key)
        scores = jax.nn.log_softmax(logits(weights, memory))
        action = jax.random.categorical(for_teacher, scores)
        after = environment.step(for_learner, state, action)
        memory = remember(memory, action, state.position, after.position)
        return (after, memory), (after.cost, scores[action] * ~state.terminated)

    keys = jax.random.split(key, STEPS + 1)
    return jax.lax.scan(step, (environment.reset(keys[0]), jnp.zeros((ACTIONS, 2))), keys[1:])[1]


def loss(weights, key):
    """REINFORCE, with the batch's mean cost to go as the baseline."""
    costs, scores = jax.vmap(episode, (None, 0))(weights, jax.random.split(key, EPISODES))
    to_go = jax.lax.cumsum(costs, axis=1, reverse=True)
    return jnp.mean((to_go - to_go.mean(axis=0)) * scores)


def update(carry, key):
    """One step of Adam."""
    weights, state = carry
    changes, state = optimiser.update(jax.grad(loss)(weights, key), state)
    return (optax.apply_updates(weights, changes), state), None


class NeuralTeacher(jaxteach.Teacher):
    """The trained network, on the same engine as the built-in teachers."""

    weights: dict

    def init(self, key, shared, previous):
        return jnp.zeros((ACTIONS, 2))

    def act(self, key, shared, memory, position):
        return jax.random.categorical(key, logits(self.weights, memory)), memory

    def observe(self, key, shared, memory, transition):
        return remember(memory, transition.action, transition.state, transition.next_state), False


keys, optimiser = jax.random.split(jax.random.key(0), UPDATES + 1), optax.adam(0.02)
weights = {
    "inner": jax.random.normal(keys[0], (2 * ACTIONS, 32)) / 4,
    "outer": jnp.zeros((32, ACTIONS)),
}
(weights, _), _ = jax.lax.scan(update, (weights, optimiser.init(weights)), keys[1:])

teachers = {
    "optimal": jaxteach.OptimalTeacher(),
    "information-directed": jaxteach.InformationDirectedTeacher(),
    "neural": NeuralTeacher(weights),
    "random": jaxteach.RandomTeacher(),
}
table = jaxteach.summarize(jaxteach.sweep(scenario, teachers, seeds=1000))
print(table[["teacher", "mean_cost", "stderr"]].sort_values("mean_cost").to_string(index=False))

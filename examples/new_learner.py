"""A learner of your own: it climbs ten levels, and hard exercises tire some kinds more."""

import jax.numpy as jnp

import jaxteach

LEVELS = 10
EASY, HARD, REST = range(3)


def kind(stamina):
    """Return one kind's row for a state, 2·level + tired, and an instruction."""

    def row(state, action):
        level, tired = divmod(state, 2)
        climbs = jnp.array([0.35, 0.9, 0])[action] * jnp.where(tired, 0.2, 1)
        tires = jnp.select([action == REST, tired == 1, action == HARD], [0, 1, 1 - stamina], 0)
        chances = jnp.outer(jnp.array([1 - climbs, climbs]), jnp.array([1 - tires, tires]))
        return 2 * level + jnp.arange(4), chances.ravel()

    return row


problem = jaxteach.make_mixture(
    [kind(stamina=0.95), kind(stamina=0.1)],
    num_states=2 * LEVELS + 2,
    num_actions=3,
    goal=[2 * LEVELS, 2 * LEVELS + 1],
    cost=[[1, 1, 4]] * (2 * LEVELS + 2),
    actions=["easy", "hard", "rest"],
)
scenario = jaxteach.make_scenario(problem, [[1, 0], [0, 1]], starts=[0])
teachers = jaxteach.OptimalTeacher(), jaxteach.InformationDirectedTeacher(), jaxteach.PriorTeacher()
table = jaxteach.summarize(jaxteach.sweep(scenario, teachers, seeds=500))
print(table[["teacher", "adjusted_cost", "adjusted_stderr"]].to_string(index=False))

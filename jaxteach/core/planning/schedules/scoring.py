"""What a schedule really costs: cards are followed through their true states, with no grid."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import gather, total
from jaxteach.core.numerics.pytree import cast, select
from jaxteach.core.numerics.sampling import inverse_cdf
from jaxteach.core.planning.schedules.plan import SchedulePlan
from jaxteach.core.problem.memory.protocol import LAPSE, Card
from jaxteach.core.problem.memory.reviewer import Reviewer

LANES = 256
MOST_STEPS = 2**21
"""The reviews after which a lane gives up."""
_ROUND = 64
# Recall is averaged over an interval by Gauss's rule.
_NODES, _WEIGHTS = (part.tolist() for part in np.polynomial.legendre.leggauss(4))


class Totals(NamedTuple):
    """Sums over a lane's cards. `recall_days` is the integral of recall over `days`."""

    cards: Array
    seconds: Array
    reviews: Array
    lapses: Array
    days: Array
    recall_days: Array


def score(key: Array, reviewer: Reviewer, plan: SchedulePlan, quota: Array) -> Totals:
    """Bring `quota` cards to the goal in each of `LANES` lanes, one card after another.

    A lane that gave up has fewer `cards`. To stop all lanes at once would favour quick cards.
    """
    dtype = plan.values.dtype
    reviewer, plan = cast((reviewer, plan), jnp.float32)

    def advance(card: Card, draw: Array) -> tuple[Card, Totals]:
        days = reviewer.days(card, plan.retention_of(card))
        grade = LAPSE + inverse_cdf(reviewer.chances(card, days), draw)
        recalls = [reviewer.memory.recall(card, days * (1 + x) / 2) for x in _NODES]
        recall_days = days * total([w / 2 * r for w, r in zip(_WEIGHTS, recalls, strict=True)])
        seconds = gather(reviewer.cost_by_grade, grade - LAPSE)
        nothing = jnp.zeros_like(days)
        review = Totals(
            nothing, seconds, nothing + 1, nothing + (grade == LAPSE), days, recall_days
        )
        new = reviewer.first(1 + inverse_cdf(reviewer.first_grade_chances, draw))
        # A learnt card makes way for a new one, whose first study is free.
        card, gained = select(
            reviewer.learnt(card),
            (new, Totals(*[nothing] * len(review))),
            (reviewer.review(card, days, grade), review),
        )
        return card, gained._replace(cards=nothing + reviewer.learnt(card))

    def step(carry: tuple[Card, Totals], draws: Array) -> tuple[tuple[Card, Totals], None]:
        cards, gained = jax.vmap(advance)(carry[0], draws)
        busy = carry[1].cards < quota
        return (cards, jax.tree.map(lambda a, b: a + jnp.where(busy, b, 0), carry[1], gained)), None

    def run(carry: tuple[tuple[Card, Totals], Array]) -> tuple[tuple[Card, Totals], Array]:
        draws = jax.random.uniform(jax.random.fold_in(key, carry[1]), (_ROUND, LANES), jnp.float32)
        return loops.scan(step, carry[0], draws)[0], carry[1] + _ROUND

    def unfinished(carry: tuple[tuple[Card, Totals], Array]) -> Array:
        return jnp.any(carry[0][1].cards < quota) & (carry[1] < MOST_STEPS)

    learnt = Card(jnp.full(LANES, reviewer.goal_stability), jnp.ones(LANES, jnp.float32))
    nothing = Totals(*[jnp.zeros(LANES, dtype)] * len(Totals._fields))
    return loops.while_loop(unfinished, run, ((learnt, nothing), jnp.int32(0)))[0][1]

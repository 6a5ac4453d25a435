"""Plan for each learner, and try that plan and the best fixed retention on simulated cards."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics import loops
from jaxteach.core.planning.schedules.plan import SchedulePlan, plan_schedule
from jaxteach.core.planning.schedules.scoring import LANES, Totals, score
from jaxteach.core.problem.memory.reviewer import Reviewer

MOST_REVIEWS = 100_000
"""A schedule is not simulated if a card costs more than this many usual reviews."""
# Past this many for each card, fewer cards are simulated.
_AFFORDABLE_REVIEWS = 500


class Trial(NamedTuple):
    """What is found for one learner. In a pair, the planned schedule comes before the fixed one.

    Attributes:
        plan: The planned schedule.
        days: Its waits, `[D, S]`.
        retention: The best fixed retention.
        claims: What the grid says that each costs, or `inf` if that is not proved.
        quotas: The cards that each lane was to finish, or 0.
        totals: `[2, lanes]`, what the lanes did.
    """

    plan: SchedulePlan
    days: Array
    retention: Array
    claims: Array
    quotas: Array
    totals: Totals


def trial(settings: tuple[Array, Array, Array], reviewer: Reviewer) -> Trial:
    """Run one learner's, given the retentions to choose among, the number of cards and a seed."""
    retentions, cards, seed = settings

    def claim(plan: SchedulePlan) -> Array:
        return jnp.where(plan.converged, plan.value_of_new_card(reviewer), jnp.inf)

    def each_fixed() -> Array:
        claims: Array = lax.map(lambda one: claim(plan_schedule(reviewer, one[None])), retentions)
        return claims

    plan = plan_schedule(reviewer, retentions)
    # The grid picks the rival, so that the luck of a simulation does not.
    fixed = loops.when(plan.converged, each_fixed, jnp.full_like(retentions, jnp.inf))
    best, claims = retentions[jnp.argmin(fixed)], jnp.stack([claim(plan), jnp.min(fixed)])

    lapse, recalls = reviewer.cost_by_grade[0], reviewer.cost_by_grade[1:]
    usual = (1 - best) * lapse + best * jnp.sum(recalls * reviewer.grade_chances_given_recall)
    reviews = claims / usual
    wanted = jnp.ceil(cards / LANES * jnp.minimum(1, _AFFORDABLE_REVIEWS / reviews))
    quotas = jnp.where(reviews <= MOST_REVIEWS, wanted, 0)

    def simulated(table: Array, quota: Array) -> Totals:
        return score(jax.random.key(seed), reviewer, plan.replace(retention=table), quota)

    tables = jnp.stack([plan.retention, jnp.full_like(plan.retention, best)])
    totals = lax.map(lambda parts: simulated(*parts), (tables, quotas))
    days = reviewer.days(plan.grid.cards, plan.retention).astype(int)
    return Trial(plan, days, best, claims, quotas, totals)

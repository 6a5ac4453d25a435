"""The optimistic teacher's plans, and those that lanes share."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxteach.core.confidence.protocol import ConfidenceSet
from jaxteach.core.confidence.regions import Region, Widened
from jaxteach.core.numerics import loops
from jaxteach.core.numerics.arrays import rounding
from jaxteach.core.numerics.platform import on_gpu
from jaxteach.core.numerics.pytree import PyTree, static
from jaxteach.core.numerics.sampling import pack
from jaxteach.core.planning.accuracy import least_cost
from jaxteach.core.planning.bellman import best_actions
from jaxteach.core.planning.extended import PlannerName, optimistic_plan
from jaxteach.core.planning.operator import OptimisticBackup
from jaxteach.core.planning.pruning import prunes
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.evidence import Evidence
from jaxteach.core.teachers.paces import Pace, PaperPace
from jaxteach.core.teachers.protocol import PlanInfo

# The table of shared plans is filled this many at a time, each batch starting from the last.
_BATCH = 16
MOST_SHARED = 512
_TABLE_WORK = 2**27  # entries of φ that one backup of the whole table may read
# φ_V is kept for the shared plans if rows are longer than this, and it has at most so many entries.
_SHORT_ROW, _MOST_KEPT = 16, 2**22


class Policy(PyTree):
    """What an episode keeps of a plan: V, `[S]`, and the instructions that attain it, packed."""

    values: Array
    best: Array


class Schedule(PyTree):
    """The optimistic teacher for one problem, with every default filled in."""

    problem: Problem
    backup: OptimisticBackup
    confidence: ConfidenceSet
    first: Evidence
    pace: Pace
    value_bound: Array
    planner: PlannerName = static()

    def region(self, evidence: Evidence) -> Region:
        """Return the plausible part of B."""
        return self.confidence.region(self.problem, evidence.statistics, evidence.steps)

    def calls_for_plan(self, evidence: Evidence) -> Array:
        """Return whether the plan in force has had its time."""
        return evidence.calls_for_plan(self.confidence, self.pace.delay)

    def plan(self, region: Region, steps: Array, guess: Array) -> tuple[Policy, PlanInfo]:
        """Make the plan that is due after `steps`."""
        discount, tolerance = self.pace.at(self.problem, steps, guess)
        plan = optimistic_plan(
            self.backup,
            region,
            discount=discount,
            tolerance=tolerance,
            planner=self.planner,
            guess=guess,
        )
        # Only Lemma 1's radius rests on C.
        assumed = isinstance(self.pace, PaperPace)
        exceeded = assumed & (jnp.max(plan.values) > self.value_bound + self._slack())
        info = PlanInfo(
            plan.converged, jnp.logical_not(region.whole), jnp.bool_(region.empty), exceeded
        )
        # In the planner's own layout, so that the transposes cancel.
        best = best_actions(plan.q.T, self.backup.allowed, axis=0).T
        return Policy(plan.values, pack(best)), info

    def shared_plans(self, *, beyond_first: bool) -> tuple[Policy, PlanInfo]:
        """Return the plans that no episode's data can affect, stacked by the step they are due at.

        Entry 0 is line 1's. Entry t is the plan at step t of any episode whose set contains B, as
        nearly all do under Lemma 1's radius: it then depends on t alone, through ν and ξ.
        """
        first = self.region(self.first)

        # In a batch, all 16 would pay for the first plan's exact minima.
        apart = prunes(first, self.backup) and beyond_first

        def plan_at(steps: Array, guess: Array) -> tuple[Policy, PlanInfo]:
            region = Widened.of(first, self.problem.feasible, (steps > 0) | apart)
            region = region.replace(region=None) if apart else region
            return self.plan(region if beyond_first else first, steps, guess)

        def batch(guess: Array, steps: Array) -> tuple[Array, tuple[Policy, PlanInfo]]:
            policy, info = jax.vmap(plan_at, (0, None))(steps, guess)
            return policy.values[-1], (policy, info)

        width = _BATCH if self.problem.features.gains_from_batching else 1
        affordable = _TABLE_WORK // self.problem.features.components.size
        count = min(max(affordable, _BATCH), MOST_SHARED) // _BATCH * _BATCH if beyond_first else 1
        steps = jnp.arange(count, dtype=jnp.int32).reshape(-1, min(count, width))
        zeros = jnp.zeros(self.problem.num_states, self.problem.dtype)
        _, plans = loops.scan(batch, zeros, steps)
        table: tuple[Policy, PlanInfo] = jax.tree.map(
            lambda x: x.reshape(count, *x.shape[2:]), plans
        )
        if apart:
            alone = self.plan(first, jnp.int32(0), zeros)
            table = jax.tree.map(lambda stack, one: stack.at[0].set(one), table, alone)
        return table

    def expectations(self, table: Policy) -> Array | None:
        """Return φ_V for each plan in `table`, `[d, S, A, n]`, where looking it up pays."""
        size, *_, slots = self.problem.features.components.shape
        pays = (
            slots > _SHORT_ROW and size * self.problem.cost.size * len(table.values) <= _MOST_KEPT
        )
        if not pays or on_gpu():
            return None
        return jax.vmap(self.problem.features.expect, out_axes=-1)(table.values)

    def _slack(self) -> Array:
        """A value's rounding error grows with the steps that it sums."""
        steps = self.value_bound / least_cost(self.problem)
        return rounding(self.value_bound) * jnp.maximum(steps, 1)

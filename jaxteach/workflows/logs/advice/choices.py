"""The best instruction in each state, and how sure that is.

Random halves of the learners differ from the whole log about as much as it differs from the truth.
So the halves that were fitted for the verdict also serve as resamples.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.special import stdtr

from jaxteach.core.planning.bellman import Solution
from jaxteach.core.problem.problem import Problem
from jaxteach.host.checks.values import Floats, Mask
from jaxteach.host.exact.kernel import kernel_matrix
from jaxteach.host.exact.solve import solve
from jaxteach.host.scenarios.learner import make_learner
from jaxteach.workflows.logs.advice.halves import memberships
from jaxteach.workflows.logs.likelihoods.types import Types
from jaxteach.workflows.logs.models.cells import FEW_ROWS
from jaxteach.workflows.logs.models.transition_cells import TransitionCells

COLUMNS = ["type", "state", "instruction", "sure", "evidence", "runner_up", "margin", "rows"]
CLEAR, UNCLEAR, THIN, ALONE = "clear", "no clear choice", "too few rows", "only one tried"
# The share of clear choices that may be chance, and the level for one choice over many states.
_FALSE_DISCOVERIES, _LEVEL = 0.025, 0.01
_LEAST_SURE = 0.95
# An instruction with few rows, and this many times fewer than its state's commonest, is set aside.
_RARE = 5
_TIE = 1e-9


@dataclass(frozen=True)
class Leader:
    """The `instruction` that is clearly best on average over some states, and how `sure`."""

    instruction: int
    sure: float


class Choices:
    """The plan for one kind of learner, and the same choices in each resample.

    Attributes:
        values: The cost of the plan from each state, `[S]`.
        forward: Whether each cell brings the learner nearer the goal, `[C]`.
        chances: Each pair's chance of that, `[P]`.
        rows: Each pair's rows, `[P]`.
    """

    def __init__(
        self, cells: TransitionCells, table: Floats, members: Floats, counts: Floats, shares: Floats
    ) -> None:
        """Take the fitted `table`, `[C]`, and each learner's weight among its `members`.

        The resamples give their `counts` of each cell, `[C, K, B]`, and weights for those types.
        """
        self._cells, (self.state, self.action) = cells, cells.moves[:2, cells.first]
        self._starts = np.flatnonzero(np.diff(self.state, prepend=-1))
        self._place = np.searchsorted(self.state[self._starts], self.state)
        places = cells.log.codes["learner"], cells.pair[cells.of_row]
        taken = sparse.csr_array((np.ones(len(cells.of_row)), places))
        self.rows, self._takers = taken.T @ members, taken.sign().T @ members
        self._learners = members.sum()
        problem, _ = cells.problem(table[:, None])
        plan = self._plan(problem)
        self.values = np.asarray(plan.values)
        before, after = self.values[cells.moves[[0, 2]]]
        moved = cells.moves[0] != cells.moves[2]
        self.forward = np.where(np.isfinite(before), after < before, moved)
        self.forward |= np.isin(cells.moves[2], cells.goal)  # even where the last step is free
        self.chances = np.add.reduceat(table * self.forward, cells.first)
        self._chosen = np.asarray(plan.policy)[self.state] == self.action
        self._price = np.asarray(problem.cost)[self.state, self.action]
        self._costs = self._price + np.add.reduceat(table * after, cells.first)
        self._safe = np.isfinite(self._costs)
        self._resampled = self._resample(problem, plan, table, counts, shares)

    def table(self) -> pd.DataFrame:
        """Return a row for each state that leads to the goal, with a `p_value` for its choice."""
        best = np.flatnonzero(self._chosen & self._safe)
        others = ~self._chosen & np.isin(self._place, self._place[best])
        rivals = others & ~(self._rare & self._by_state(np.logical_or, others & ~self._rare))
        own = np.zeros((len(self._starts), self._resampled.shape[1]))
        own[self._place[best]] = self._resampled[best]
        gaps = _gaps(self._resampled, own[self._place])
        # An instruction that may end in a dead end loses in every resample.
        gaps[~self._safe] = np.abs(own[self._place[~self._safe]]).max(initial=1)
        at = self._place[best]
        least = np.minimum.reduceat(np.where(rivals[:, None], gaps, np.inf), self._starts)[at]
        takers = np.minimum(self._takers, self._by_state(np.add, self._takers * self._chosen))
        p_values = np.where(rivals, _p_values(gaps, takers), 0)
        second = np.lexsort((self._costs, ~rivals, self._place))[self._starts[at]]
        alone, names = ~rivals[second], self._cells.log.names
        thin = np.minimum(self.rows[best], self.rows[second]).round() < FEW_ROWS
        actions = np.array(names["action"], object)
        return pd.DataFrame(
            {
                "state": np.array(names["state"], object)[self.state[best]],
                "instruction": actions[self.action[best]],
                "sure": np.where(alone, np.nan, _wins(least)),
                "evidence": np.select([alone, thin], [ALONE, THIN], UNCLEAR).astype(object),
                "runner_up": np.where(alone, "", actions[self.action[second]]),
                "margin": np.where(alone, np.nan, self._costs[second] - self._costs[best]),
                "rows": self.rows[best].round().astype(int),
                "p_value": np.maximum.reduceat(p_values, self._starts)[at],
            },
            index=self.state[best],
        )

    def leader(self, states: Any = None) -> Leader | None:
        """Return the instruction that beats the others on average over `states`, if one does."""
        used = self._safe & (self._by_state(np.add, 1 * self._safe) > 1)
        weights = self.rows * (used if states is None else used & np.isin(self.state, states))
        totals = np.bincount(self.action, weights)
        if len(tried := np.flatnonzero(totals >= FEW_ROWS)) < 2:
            return None
        parts = (weights / np.maximum(self._by_state(np.add, weights), _TIE))[:, None]
        excess = self._resampled - self._by_state(np.add, parts * self._resampled)
        scores = np.zeros((len(totals), excess.shape[1]))
        np.add.at(scores, self.action, weights[:, None] * excess)
        scores = scores[tried] / totals[tried, None] + np.abs(self._resampled).mean()
        best = int(scores.mean(axis=1).argmin())
        gaps = _gaps(np.delete(scores, best, axis=0), scores[best])
        sure = float(_wins(gaps.min(axis=0)))
        clear = _p_values(gaps, self._learners).max() <= _LEVEL and sure >= _LEAST_SURE
        return Leader(int(tried[best]), sure) if clear else None

    def _by_state(self, combine: np.ufunc, by_pair: Any) -> Any:
        return combine.reduceat(by_pair, self._starts)[self._place]

    def _plan(self, problem: Problem) -> Solution:
        """Solve without the rare instructions, which one lucky row could make look best."""
        most = self._by_state(np.maximum, self.rows)
        self._rare = (self.rows < np.minimum(FEW_ROWS, most / _RARE)) & (most >= FEW_ROWS)
        allowed = np.array(problem.allowed)
        allowed[self.state[self._rare], self.action[self._rare]] = False
        plan = solve(problem.replace(allowed=allowed))
        if self._rare.any() and (lost := np.isinf(np.asarray(plan.values))).any():
            allowed[lost] = np.asarray(problem.allowed)[lost]
            plan = solve(problem.replace(allowed=allowed))
        return plan

    def _resample(
        self, problem: Problem, plan: Solution, table: Floats, counts: Floats, shares: Floats
    ) -> Floats:
        """Return the cost of giving each pair once and then following the plan, `[P, B]`."""
        first, landing = self._cells.first, self._cells.moves[2]
        values = np.where(np.isfinite(self.values), self.values, 0)
        counts = counts * self._safe[self._cells.pair, None, None]
        rows = np.add.reduceat(counts, first)
        totals = np.add.reduceat(counts * values[landing, None, None], first)
        # Each pair gets one imagined row like its state's others. The fit's own smoothing would
        # count a single bad outcome against its pair even in the halves that lack it.
        usual = self._by_state(np.add, totals) + _TIE * values[self.state, None, None]
        usual /= self._by_state(np.add, rows) + _TIE
        once = self._price[:, None] + np.sum((totals + usual) / (rows + 1) * shares, axis=1)
        # Later steps change too. To first order, so that one hopeless half cannot swamp the rest.
        live = np.isfinite(self.values) & ~np.asarray(problem.goal)
        changes, best = np.zeros((len(values), once.shape[1])), self._chosen & self._safe
        changes[self.state[best]] = once[best] - values[self.state[best], None]
        if live.any():
            taken = np.arange(len(values)) * problem.num_actions + plan.policy
            chain = sparse.csr_array(kernel_matrix(make_learner(problem, None))[taken])
            system = sparse.identity(live.sum()) - chain[live][:, live]
            changes[live] = splu(sparse.csc_matrix(system)).solve(changes[live])
        return np.asarray(once + np.add.reduceat(table[:, None] * changes[landing], first))


def choices(
    cells: TransitionCells, whole: Types, halves: Mask, fits: list[Types]
) -> dict[str, Choices]:
    """Return the choices for each type, and for `"all"`. `fits` are those of `halves`, aligned."""
    tables, by_cell = np.asarray(whole.tables), cells.counts.T
    members = memberships(cells, whole)
    parts = (
        memberships(cells, fit) * half[:, None] for fit, half in zip(fits, halves.T, strict=True)
    )
    counts = np.stack([by_cell @ part for part in parts], axis=-1)
    shares = np.stack([fit.shares for fit in fits], axis=-1)
    mixed = Choices(cells, tables @ np.asarray(whole.shares), members.sum(axis=1), counts, shares)
    if len(shares) == 1:
        return {"0": mixed, "all": mixed}
    return {
        str(kind): Choices(cells, tables[:, kind], members[:, kind], counts[:, [kind]], np.ones(1))
        for kind in range(len(shares))
    } | {"all": mixed}


def advice_table(groups: dict[str, Choices]) -> pd.DataFrame:
    """Join the groups' tables, indexed by state, and mark the choices that are clear.

    Among many states some would look sure by chance, so Benjamini and Hochberg's rule decides.
    """
    table = pd.concat([group.table().assign(type=name) for name, group in groups.items()])
    compared = table["evidence"] == UNCLEAR
    ordered = np.sort(table["p_value"][compared])
    limits = _FALSE_DISCOVERIES * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)
    found = table["p_value"] <= ordered[ordered <= limits].max(initial=-1)
    table.loc[compared & found & (table["sure"] >= _LEAST_SURE), "evidence"] = CLEAR
    return table[COLUMNS]


def _gaps(rivals: Floats, best: Floats) -> Floats:
    return np.asarray(np.where(np.abs(rivals - best) > _TIE * np.abs(best), rivals - best, 0))


def _wins(gaps: Floats) -> Floats:
    """Return the share of resamples with a positive gap. A tie counts as half."""
    return np.asarray((1 + np.sign(gaps).mean(axis=-1)) / 2)


def _p_values(gaps: Floats, learners: Any) -> Floats:
    """Test each row's gap. It is two-sided, since the best was picked from the same log."""
    mean = gaps.mean(axis=1)
    scores = mean / np.maximum(gaps.std(axis=1), _TIE * np.abs(mean) + np.finfo(float).tiny)
    # The spread is itself noisy, both with few splits and with few `learners` in a half.
    degrees = 1 / (2 / gaps.shape[1] + 2 / np.maximum(learners, 1))
    return np.asarray(np.minimum(2 * stdtr(degrees, -scores), 1))

"""`schedule`: from a memory model to the cheapest intervals, and what they save."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxteach.core.planning.schedules.grid import STABILITIES
from jaxteach.core.planning.schedules.plan import RETENTIONS
from jaxteach.core.planning.schedules.scoring import LANES
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.files.text import PathLike
from jaxteach.host.runtime.batching import map_on_devices
from jaxteach.host.runtime.machine import local_devices, require_memory
from jaxteach.host.runtime.progress import shown
from jaxteach.workflows.logs.memory.due import next_reviews, read_for
from jaxteach.workflows.logs.memory.model import MemoryModel, load_memory_model, naming
from jaxteach.workflows.logs.memory.trials import MOST_REVIEWS, Trial, trial
from jaxteach.workflows.logs.notes import warn
from jaxteach.workflows.logs.reading.table import Source

SCHEDULES = OPTIMAL, FIXED = "optimal", "best_fixed_retention"
CAVEAT = "The saving holds only if the model does: every card here was simulated from it."

_CARDS, _FEWEST_CARDS = 400_000, 10_000
_BYTES_A_LEARNER = 2_000 * STABILITIES
# A simulation further than this from the grid's claim, beyond its own error, is worth a warning.
_DISCORD = 0.1


class Schedule:
    """What `schedule` returns. Its savings hold only if the model does.

    Attributes:
        costs: A row for each `learner` and `schedule`, which is `"optimal"` or
            `"best_fixed_retention"`. For a card from first study to the goal it has the mean
            `seconds`, with its `stderr`, `reviews` and `days`; the `recall_at_review`, and the
            `mean_recall` over those days. All come from the simulated `cards`, but for
            `grid_seconds`, which is what the grid claims. `retention` is the fixed one.
        policy: A row for each `learner`, `difficulty` and `stability` of the grid, with the
            `retention` to wait for, and so the `days`, and the grid's `seconds_to_goal`.
        model: The memory model.
        notes: Why a row has no figures, or why they are in doubt.

    Example:
        >>> plan = jaxteach.schedule("examples/memory.json", cards=10_000)
        >>> hardest = plan.policy.query("difficulty == 10 and 20 < stability < 40")
        >>> print(f"{hardest.retention.mean():.1f}")
        0.8
    """

    def __init__(self, model: MemoryModel, trials: Trial) -> None:
        self.model, self._trials = model, trials
        self.costs, self.policy = _costs(model.names, trials), _policy(model.names, trials)
        self.notes = list(_notes(model.names, self.costs))

    def __repr__(self) -> str:
        count, cost = len(self.model.names), self.costs.groupby("schedule")["seconds"].mean()
        return (
            f"<Schedule: {count:,} learner{'s' * (count > 1)}, {cost[OPTIMAL]:.4g} seconds a card "
            f"against {cost[FIXED]:.4g} at the best fixed retention>"
        )

    def next_reviews(
        self,
        log: Source,
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        day_starts: float | None = None,
        timezone: str | None = None,
    ) -> pd.DataFrame:
        """Say when each card of a review log is due.

        The options are those of `fit_reviews`, and by default days turn as in the fitted log.
        Returns each `learner` and `card`, soonest first, with its `last_review`, `stability` and
        `difficulty`; the `retention` to wait for, and so the `days` until it is `due`. A card that
        is `learnt` has passed the goal, and gets the best fixed retention. `attrs["rows"]`
        accounts for the log's rows.
        """
        days: dict[str, Any] = {"day_starts": day_starts, "timezone": timezone}
        rows = read_for(self.model, log, columns=columns, encoding=encoding, **days)
        table, notes = next_reviews(self.model, self._trials, rows)
        warn(notes)
        return table


def schedule(
    model: MemoryModel | PathLike,
    *,
    least_retention: float = 0.7,
    cards: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Schedule:
    """Find the intervals that bring a card to its goal stability in the least expected study time.

    Each learner's are planned on a grid with no discount, and then scored without it, on simulated
    cards, beside the best fixed retention.

    Args:
        model: A memory model, or its file.
        least_retention: The lowest chance of recall to wait for, from 0.5 to 0.99.
        cards: How many to simulate for each learner and schedule. By default the learners share
            400,000, and each has at least 10,000. Cards that take hundreds of reviews are fewer.
        seed: For the simulation.
        progress: Whether to show a bar.

    Raises:
        InputError: The goal is out of every learner's reach. If only of some, `notes` names them.

    Example:
        >>> costs = jaxteach.schedule("examples/memory.json", cards=10_000).costs
        >>> bool(costs.seconds[0] < costs.seconds[1]), costs.schedule.tolist()
        (True, ['optimal', 'best_fixed_retention'])
    """
    if isinstance(model, str | os.PathLike):
        model = load_memory_model(model)
    if not isinstance(model, MemoryModel):
        raise InputError(
            f"model must come from fit_reviews or load_memory_model, not be {values.shown(model)}"
        )
    count = len(model.names)
    least = values.number("least_retention", least_retention, least=0.5, most=RETENTIONS[-1])
    cards = max(_CARDS // count, _FEWEST_CARDS) if cards is None else cards
    cards = values.whole("cards", cards, least=1, most=10**7)
    retentions = np.arange(np.ceil(round(100 * least, 6)), 100) / 100
    settings = retentions, np.asarray(cards), np.asarray(values.whole("seed", seed))
    require_memory(count * _BYTES_A_LEARNER, f"the schedules of {count:,} learners", "split them")
    with jax.enable_x64(True), shown(progress):
        devices = local_devices(None)
        trials = map_on_devices(
            trial, settings, model.reviewers, devices, width=1, phase="learners"
        )
    found = Schedule(model, trials)
    if not found.costs["cards"].any():
        raise InputError(found.notes[0])
    warn(found.notes)
    return found


def _costs(names: list[str], trials: Trial) -> pd.DataFrame:
    lanes, quotas = trials.totals, np.asarray(trials.quotas)
    scored = (quotas > 0) & (lanes.cards == quotas[..., None]).all(axis=-1)
    sums = jax.tree.map(lambda lane: np.where(scored, lane.sum(axis=-1), np.nan), lanes)
    with np.errstate(invalid="ignore"):  # cards that first study brings to the goal have no recall
        figures = {
            "retention": np.where(scored & [False, True], trials.retention[:, None], np.nan),
            "seconds": sums.seconds / sums.cards,
            "stderr": lanes.seconds.std(axis=-1, ddof=1) * LANES**0.5 / sums.cards,
            "reviews": sums.reviews / sums.cards,
            "days": sums.days / sums.cards,
            "recall_at_review": 1 - sums.lapses / sums.reviews,
            "mean_recall": sums.recall_days / sums.days,
            "cards": np.nan_to_num(sums.cards).astype(int),
            "grid_seconds": trials.claims,
        }
    rows = pd.MultiIndex.from_product([names, SCHEDULES], names=["learner", "schedule"])
    return pd.DataFrame({name: one.ravel() for name, one in figures.items()}, rows).reset_index()


def _policy(names: list[str], trials: Trial) -> pd.DataFrame:
    plans = trials.plan
    tables: dict[str, Any] = {
        "learner": np.array(names, object)[:, None, None],
        "difficulty": plans.grid.difficulties[:, :, None],
        "stability": plans.grid.stabilities[:, None],
        "retention": plans.retention,
        "days": trials.days,
        "seconds_to_goal": plans.values,
    }
    shape, kept = plans.values.shape, np.asarray(plans.converged)
    return pd.DataFrame({k: np.broadcast_to(v, shape)[kept].ravel() for k, v in tables.items()})


def _notes(names: list[str], costs: pd.DataFrame) -> Iterator[str]:
    unscored, fixed = costs["cards"] == 0, costs["schedule"] == FIXED
    lost = costs["learner"].isin(costs["learner"][unscored & ~fixed])
    gap = (costs["seconds"] - costs["grid_seconds"]).abs() - 4 * costs["stderr"]
    too_many = f"cards can take over {MOST_REVIEWS:,} reviews"
    for rows, cause in (
        (lost, f"the goal is out of reach: {too_many} on any schedule; lower goal_stability"),
        (unscored & ~lost, f"no fixed retention was scored: {too_many} at each"),
        (
            gap > _DISCORD * costs["grid_seconds"],
            "the simulation is far from the grid's claim: either the grid is too coarse for this "
            "model, or rare cards cost so much that the standard error is too small",
        ),
    ):
        if (whose := rows.to_numpy().reshape(len(names), -1).any(axis=1)).any():
            yield naming(names, whose) + cause

"""`compare`: would adaptive teaching help these learners?

A saving inside one fitted model mostly reflects that model's noise. So the teacher is fitted on
half of the learners, and the world in which it is scored on the other half.
"""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from jaxteach.core.engine.outcome import Status
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.information_directed import InformationDirectedTeacher
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.errors import InputError, TeachingWarning
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.exact.solve import evaluate, solve
from jaxteach.host.runtime.progress import report, shown
from jaxteach.host.scenarios.learner import make_learner
from jaxteach.host.scenarios.scenario import make_scenario
from jaxteach.workflows.logs.advice.comparison import Comparison
from jaxteach.workflows.logs.advice.verdict import savings_table, verdict
from jaxteach.workflows.logs.likelihoods.types import Types
from jaxteach.workflows.logs.models import evidence
from jaxteach.workflows.logs.models.cells import Tabular
from jaxteach.workflows.logs.models.fit import of_types, tabulate, warn
from jaxteach.workflows.logs.models.types import types_of
from jaxteach.workflows.logs.reading.log import about, read_log
from jaxteach.workflows.logs.reading.table import Source
from jaxteach.workflows.sweeps.sweep import sweep

_SEEDS = 200


def compare(
    log: Source,
    *,
    problem: Problem | None = None,
    types: int | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    threshold: float = 0.5,
    skills: Sequence[str] | None = None,
    mastery: int = 3,
    goal: Sequence[str] | None = None,
    repeats: int = 20,
    seed: int = 0,
    progress: bool = False,
) -> Comparison:
    """Estimate what the information-directed teacher would save on learners that it has not seen.

    The arguments are those of `fit`, with `problem` giving only the names, the goal and the costs.
    The learners are split in half `repeats` times.

    Example:
        >>> result = jaxteach.compare(log, types=3, goal=["level 8"], repeats=4)
        >>> result.gain, result.savings.shape
        (True, (12, 7))
    """
    repeats, seed = values.whole("repeats", repeats, least=2, most=1000), values.whole("seed", seed)
    with about(log), shown(progress):
        report("reading")
        rows = read_log(log, columns, threshold, encoding)
        cells = tabulate(rows, problem, skills, mastery, goal)
        if (count := cells.counts.shape[0]) < 4:
            raise InputError(
                f"too little data: a comparison needs 4 learners, and the log has {count}"
            )
        model, whole = of_types(cells, types, threshold, seed)
        size, notes, start = len(model.theta0), list(model.notes), model.scenario.starts[0]
        random = np.random.default_rng([seed, 3])
        halves = np.stack([random.permutation(count) < count // 2 for _ in range(repeats)], axis=1)
        fits = types_of(cells, np.hstack([halves, ~halves]), size, seed)
    members = _members(cells, whole)
    worlds = [_aligned(cells, fit, members) for fit in fits[repeats:]]
    known = solve(model.problem, np.eye(size)).values[:, start]
    ceiling, table, truncated = np.nan, savings_table(None, None), np.zeros(2, int)
    if np.isfinite(np.asarray(known)).all():
        fixed = _fixed_costs(cells, whole, model.problem, start) @ model.theta0
        ceiling = max(1 - float(model.theta0 @ known / (fixed.min() or 1)), 0)
        runs = []
        with shown(progress):
            for k, pair in enumerate(zip(fits, worlds, strict=False)):
                report("teaching each split", k, repeats)
                runs.append(_costs(cells, *pair, seed + k))
        table = savings_table(
            np.stack([run[0] for run in runs]), np.stack([w.shares for w in worlds])
        )
        truncated = np.sum([run[1] for run in runs], axis=0)
    for name, episodes in zip(("adaptive", "fixed-order"), truncated, strict=True):
        if episodes:
            notes.append(
                f"{episodes:,} {name} episodes were truncated, so that cost is a lower bound"
            )
    warn(notes)
    gain, words = verdict(table, ceiling, size, bool(truncated[0]))
    curves = evidence.learning_curves(cells, members.argmax(axis=1))
    calibration = evidence.calibration(cells, fits[0], ~halves[:, 0])
    return Comparison(model, ceiling, table, gain, words, curves, calibration, notes)


class _InTurn(Teacher):
    """Gives the allowed instructions one after another."""

    def init(self, key: Array, shared: Problem, previous: Any) -> Array:
        return jnp.zeros((), jnp.int32)

    def act(
        self, key: Array, shared: Problem, state: Array, position: Array
    ) -> tuple[Array, Array]:
        waits = (jnp.arange(shared.num_actions, dtype=jnp.int32) - state) % shared.num_actions
        action = jnp.argmin(jnp.where(shared.allowed[position], waits, shared.num_actions))
        return action, action.astype(jnp.int32) + 1


def _costs(cells: Tabular, teacher: Types, world: Types, seed: int) -> tuple[Floats, Any]:
    """Return the cost of adaptive teaching and of each baseline, `[4, K]`, and the truncations."""
    believed, start = cells.problem(np.asarray(teacher.tables))
    truth = cells.problem(np.asarray(world.tables))[0]
    learner = make_learner(truth, np.eye(len(world.shares)))
    scenario = make_scenario(
        believed, learner, starts=[start], theta0=teacher.shares, pure_types=True
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TeachingWarning)  # `compare` reports their total
        teachers = [InformationDirectedTeacher(), _InTurn()]
        results = sweep(scenario, teachers, seeds=_SEEDS, root_seed=seed % 2**31)
    adaptive, in_turn = results["adjusted_cost"].values.mean(axis=(1, 3, 4), dtype=float)
    random, pooled = _fixed_costs(cells, teacher, truth, start)
    truncated = np.count_nonzero(
        results["status"].values & Status.TRUNCATED.value, axis=(1, 2, 3, 4)
    )
    return np.stack([adaptive, random, in_turn, pooled]), truncated


def _fixed_costs(cells: Tabular, teacher: Types, truth: Problem, start: int) -> Floats:
    """Return the exact cost of random and of pooled teaching, `[2, K]`."""
    pooled, _ = cells.problem(np.asarray(teacher.pooled)[:, None])
    policies = truth.allowed / truth.allowed.sum(axis=1, keepdims=True), solve(pooled).policy
    types = np.eye(truth.num_components)
    return np.stack([evaluate(truth, policy, types)[:, start] for policy in policies])


def _members(cells: Tabular, fit: Any) -> Floats:
    return np.asarray(softmax(cells.joint(fit.tables, fit.shares), axis=1))


def _aligned(cells: Tabular, fit: Types, members: Floats) -> Types:
    """Number a fit's types as those of the whole log, by the learners that they share."""
    _, order = linear_sum_assignment(members.T @ _members(cells, fit), maximize=True)
    return fit.replace(tables=fit.tables[:, order], shares=fit.shares[order])

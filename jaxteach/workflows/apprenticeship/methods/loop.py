"""The loop of Section 4, and the driver that it shares with the explorers."""

from enum import IntFlag
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics.arrays import rounding
from jaxteach.core.numerics.pytree import PyTree, select, static
from jaxteach.workflows.apprenticeship.methods.dynamics import Dynamics, Plan, Planner, Trials


class Ending(IntFlag):
    """A run's flags. Exactly one of the first three is set."""

    CONVERGED = 1
    CAPPED = 2
    SINGULAR = 4
    DIVERGED = 8
    UNDEFINED_STEP = 16
    UNDEFINED_GRADIENT = 32
    FLAT_GRADIENT = 64


class Attempt(PyTree):
    """One iteration: a plan, its true utility, its trials, and whether it is the last.

    The trials are `taken` unless the method stopped before them.
    """

    plan: Plan
    utility: Array
    trials: Trials
    taken: Array
    passed: Array


class IterationFigures(PyTree):
    """An iteration's figures. The counts are running totals, without the demonstrations."""

    utility: Array
    promised: Array
    measured: Array
    trials: Array
    crashes: Array


class SeedResult(PyTree):
    """One seed's result. `history`, `[cap]`, repeats its last entry once the run has ended."""

    policy: Any
    status: Array
    iterations: Array
    history: IterationFigures


class Method(PyTree):
    """A way to reach a good policy on an unknown system."""

    cap: int = static()

    def begin(self, key: Array, dynamics: Any) -> tuple[Any, Array, Array]:
        """Return the first statistics, the utility to reach, and the flags of any trials."""
        raise NotImplementedError

    def attempt(self, key: Array, dynamics: Any, statistics: Any, bar: Array) -> Attempt:
        """Plan, and try the plan."""
        raise NotImplementedError


class Apprentice(Method):
    """Fit, plan, test, and stop within α/2 of the demonstrator.

    Attributes:
        demonstrator: A policy, or the `Trials` that were recorded.
        target: The utility to match in place of the demonstrations' mean, or None.
        demonstrations: N_T, for a policy.
        tests: k1.
    """

    planner: Planner
    demonstrator: Any
    alpha: Array
    target: Array | None
    demonstrations: int = static()
    tests: int = static()

    def begin(self, key: Array, dynamics: Dynamics) -> tuple[Any, Array, Array]:
        shown = self.demonstrator
        if not isinstance(shown, Trials):
            shown = dynamics.run(key, shown, self.demonstrations)
        target = jnp.mean(dynamics.returns(shown)) if self.target is None else self.target
        return dynamics.statistics(shown), target - self.alpha / 2, _trial_flags(dynamics, shown)

    def attempt(self, key: Array, dynamics: Dynamics, statistics: Any, bar: Array) -> Attempt:
        for_plan, for_trials = jax.random.split(key)
        plan = self.planner.plan(for_plan, dynamics, statistics)
        trials = dynamics.run(for_trials, plan.policy, self.tests)
        # Discrete returns often meet the bar exactly, and then rounding must not decide.
        passed = plan.sound & (jnp.mean(dynamics.returns(trials)) >= bar - rounding(bar))
        return Attempt(plan, dynamics.utility(plan.policy), trials, plan.sound, passed)


def run(shared: tuple[Dynamics, Method], key: Array) -> SeedResult:
    """Run a method with one seed, until it passes its test or reaches its cap."""
    dynamics, method = shared
    statistics, bar, status = method.begin(jax.random.fold_in(key, 0), dynamics)

    def iterate(
        carry: tuple[SeedResult, IterationFigures, Any],
    ) -> tuple[SeedResult, IterationFigures, Any]:
        run, last, statistics = carry
        count = run.iterations + 1
        attempt = method.attempt(jax.random.fold_in(key, count), dynamics, statistics, bar)
        returns, crashed = dynamics.returns(attempt.trials), dynamics.crashed(attempt.trials)
        tried = last.replace(
            measured=jnp.mean(returns),
            trials=last.trials + len(returns),
            crashes=last.crashes + jnp.sum(crashed, dtype=jnp.int32),
        )
        record = select(attempt.taken, tried, last)
        record = record.replace(utility=attempt.utility, promised=attempt.plan.promised)
        status = (
            run.status
            | _flag(Ending.CONVERGED, attempt.passed)
            | _flag(Ending.SINGULAR, ~attempt.plan.sound)
            | _flag(Ending.CAPPED, attempt.plan.sound & ~attempt.passed & (count >= method.cap))
            | attempt.taken * _trial_flags(dynamics, attempt.trials)
            | attempt.taken * _flag(Ending.UNDEFINED_GRADIENT, attempt.plan.undefined_gradient)
            | attempt.taken * _flag(Ending.FLAT_GRADIENT, attempt.plan.flat_gradient)
        )
        history = jax.tree.map(lambda rows, row: rows.at[count - 1].set(row), run.history, record)
        run = SeedResult(attempt.plan.policy, status, count, history)
        return run, record, dynamics.updated(statistics, attempt.trials)

    zero, none = jnp.zeros_like(bar), jnp.int32(0)
    blank = IterationFigures(zero, zero, zero, none, none)
    history = jax.tree.map(lambda row: jnp.zeros(method.cap, row.dtype), blank)
    first = SeedResult(dynamics.idle(), status, none, history)
    ended = int(Ending.CONVERGED | Ending.CAPPED | Ending.SINGULAR)
    result, last, _ = lax.while_loop(
        lambda carry: carry[0].status & ended == 0, iterate, (first, blank, statistics)
    )
    over = jnp.arange(method.cap, dtype=jnp.int32) >= result.iterations
    return result.replace(history=select(over, last, result.history))


def _trial_flags(dynamics: Dynamics, trials: Trials) -> Array:
    diverged, undefined = ~jnp.all(trials.sound), jnp.any(dynamics.undefined(trials))
    return _flag(Ending.DIVERGED, diverged) | _flag(Ending.UNDEFINED_STEP, undefined)


def _flag(flag: Ending, condition: Array | bool) -> Array:
    return jnp.asarray(condition, jnp.int32) * int(flag)

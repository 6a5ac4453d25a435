"""The formulas of Abbeel and Ng. Rewards lie between 0 and `max_reward`."""

from typing import Any, NamedTuple

import numpy as np
from jax.typing import ArrayLike

from jaxteach.bounds.checks import checked


class Sizes(NamedTuple):
    """What `apprenticeship_sizes` returns.

    Attributes:
        iterations: N, the most that the apprentice takes.
        tests: k1, the trials that each plan needs.
        demonstrations: N_T, the trials that the demonstrator must give.

    Example:
        >>> sizes = {"states": 2, "actions": 2, "horizon": 2, "max_reward": 1}
        >>> needed = jaxteach.bounds.apprenticeship_sizes(**sizes, alpha=1, delta=0.1)
        >>> print(f"{needed.iterations:.3g} and {needed.demonstrations:.3g}")
        1.11e+07 and 2.52e+07
    """

    iterations: Any
    tests: Any
    demonstrations: Any


def simulation_error(
    epsilon: ArrayLike, eta: ArrayLike = 0.0, *, horizon: ArrayLike, max_reward: ArrayLike
) -> Any:
    """The Simulation Lemma: a policy's utilities in two MDPs differ by at most (Hε + η)·H·Rmax.

    The MDPs' rows are within the total variation `epsilon` on some set of pairs, and a trial leaves
    that set with probability at most `eta`.

    Example:
        >>> print(jaxteach.bounds.simulation_error(0.01, 0.1, horizon=10, max_reward=1))
        2.0
    """
    distance, leaving, h, r = checked(
        epsilon=epsilon, eta=eta, horizon=horizon, max_reward=max_reward
    )
    return (h * distance + leaving) * h * r


def bernoulli_trials(successes: ArrayLike, *, chance: ArrayLike, delta: ArrayLike) -> Any:
    """Lemma 2: the trials that give this many successes, with probability 1 − δ.

    Example:
        >>> print(f"{jaxteach.bounds.bernoulli_trials(10, chance=0.1, delta=0.05):.1f}")
        259.9
    """
    a, phi, risk = checked(successes=successes, chance=chance, delta=delta)
    return 2 / phi * (a - np.log(risk))


def multinomial_samples(outcomes: ArrayLike, *, accuracy: ArrayLike, delta: ArrayLike) -> Any:
    """Lemma 4: the samples after which frequencies stay within a total variation of `accuracy`.

    Example:
        >>> print(f"{jaxteach.bounds.multinomial_samples(2, accuracy=0.1, delta=0.05):.1f}")
        668.5
    """
    k, distance, risk = checked(outcomes=outcomes, accuracy=accuracy, delta=delta)
    return k**2 / (4 * distance**2) * np.log(k**2 / (risk * distance))


def demonstrations_needed(
    *,
    states: ArrayLike,
    actions: ArrayLike,
    horizon: ArrayLike,
    max_reward: ArrayLike,
    alpha: ArrayLike,
    delta: ArrayLike,
) -> Any:
    """Lemma 5: the N_T that puts the demonstrator's utility within α/8 in every later model.

    Example:
        >>> sizes = {"states": 2, "actions": 2, "horizon": 2, "max_reward": 1}
        >>> print(f"{jaxteach.bounds.demonstrations_needed(**sizes, alpha=1, delta=0.1):.4g}")
        2.082e+07
    """
    s, a, h, r, gap, risk = checked(
        states=states,
        actions=actions,
        horizon=horizon,
        max_reward=max_reward,
        alpha=alpha,
        delta=delta,
    )
    return _demonstrations(s**3 * a, h, r / gap, risk)


def apprenticeship_sizes(
    *,
    states: ArrayLike,
    actions: ArrayLike,
    horizon: ArrayLike,
    max_reward: ArrayLike,
    alpha: ArrayLike,
    delta: ArrayLike,
) -> Sizes:
    """Lemma 6: a bound on the `iterations`, and the `tests` and `demonstrations` that it needs.

    Example:
        >>> sizes = {"states": 2, "actions": 2, "horizon": 2, "max_reward": 1}
        >>> print(f"{jaxteach.bounds.apprenticeship_sizes(**sizes, alpha=1, delta=0.1).tests:.0f}")
        10551
    """
    s, a, h, r, gap, risk = checked(
        states=states,
        actions=actions,
        horizon=horizon,
        max_reward=max_reward,
        alpha=alpha,
        delta=delta,
    )
    size, ratio = s**3 * a, r / gap
    visits = 64 * h**4 * ratio**2 * size * np.log(64 * h**2 * ratio * size / risk)
    iterations = 32 * h * ratio * (np.log(4 / risk) + visits)
    tests = 128 * (h * ratio) ** 2 * np.log(8 * iterations / risk)
    return Sizes(iterations, tests, _demonstrations(size, h, ratio, risk / 8))


def gaussian_distance(distance: ArrayLike, *, sigma: ArrayLike) -> Any:
    """Proposition 7: the total variation between N(μ, σ²I) whose means are `distance` apart.

    It is at most distance/(√(2π)·σ), as in the proof; the statement has σ under the root.

    Example:
        >>> print(f"{jaxteach.bounds.gaussian_distance(0.1, sigma=0.1):.6f}")
        0.398942
    """
    apart, spread = checked(distance=distance, sigma=sigma)
    return apart / (np.sqrt(2 * np.pi) * spread)


def _demonstrations(size: Any, horizon: Any, ratio: Any, risk: Any) -> Any:
    return 4096 * size * horizon**5 * ratio**3 * np.log(32 * horizon**2 * ratio * size / risk)

"""The formulas of Wang et al.

The theorems are O(·) statements, so they are given with the constant 1: they are rates, not bounds.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxteach.bounds.checks import checked


def confidence_radius(
    steps: ArrayLike,
    *,
    value_bound: ArrayLike,
    size: ArrayLike,
    lam: ArrayLike,
    delta0: ArrayLike,
    delta: ArrayLike,
    scale: ArrayLike = 1.0,
) -> Any:
    """Lemma 1: scale·C·√(d·log(4(t² + t³C²/λ)/δ)) + √λ·δ0. It also works under `jit`.

    Args:
        steps: t ≥ 1, the number of transitions seen.
        value_bound: C, a bound on every value function that was regressed on.
        size: d, the number of components.
        lam: λ, the ridge penalty.
        delta0: δ0, a bound on ‖θ − θ0‖.
        delta: δ, the probability with which θ may lie outside the set.
        scale: Shrinks the first term. Any value below 1 gives up the guarantee.

    Example:
        >>> settings = {"value_bound": 10, "size": 2, "lam": 4, "delta0": 0.5, "delta": 0.05}
        >>> print(f"{jaxteach.bounds.confidence_radius(1, **settings):.4f}")
        40.0900
    """
    given = {"steps": steps, "value_bound": value_bound, "size": size, "lam": lam}
    given |= {"delta0": delta0, "delta": delta, "scale": scale}
    xp: Any = jnp if any(isinstance(value, Array) for value in given.values()) else np
    if xp is np:
        checked(**given)
    t = xp.asarray(steps, xp.result_type(float, *map(xp.asarray, (value_bound, lam))))
    # In logarithms throughout, since t³C² overflows float32.
    growth = xp.logaddexp(0, xp.log(t / lam) + 2 * xp.log(value_bound))
    noise = xp.sqrt((2 * xp.log(2 * t) + growth - xp.log(delta)) * size)
    return noise * value_bound * scale + xp.sqrt(lam) * delta0


def replan_count(
    steps: ArrayLike, *, value_bound: ArrayLike, size: ArrayLike, lam: ArrayLike
) -> Any:
    """Lemma 2, corrected: at most d·log₂(1 + TC²/λ) + log₂(1 + T/λ) replans in T `steps`.

    The printed count has natural logarithms, and can fail.

    Example:
        >>> print(f"{jaxteach.bounds.replan_count(100, value_bound=10, size=2, lam=4):.4f}")
        27.2770
    """
    t, c, d, penalty = checked(steps=steps, value_bound=value_bound, size=size, lam=lam)
    return d * np.log2(1 + t * c**2 / penalty) + np.log2(1 + t / penalty)


def value_shift(epsilon: ArrayLike, *, discount: ArrayLike, greatest_cost: ArrayLike) -> Any:
    """Lemma 10: optimal values differ by at most 2εγ·c_max/(1 − γ)².

    `epsilon` is the largest total variation between two kernels' rows: half their L1 distance.

    Example:
        >>> print(f"{jaxteach.bounds.value_shift(0.01, discount=0.9, greatest_cost=1):.1f}")
        1.8
    """
    distance, gamma, cost = checked(epsilon=epsilon, discount=discount, greatest_cost=greatest_cost)
    return 2 * distance * gamma * cost / (1 - gamma) ** 2


def misspecified_value_bound(
    max_cost: ArrayLike, *, epsilon: ArrayLike, discount: ArrayLike, greatest_cost: ArrayLike
) -> Any:
    """Theorem 3's choice of C: the true C*, `max_cost`, plus `value_shift`.

    Example:
        >>> settings = {"epsilon": 0.01, "discount": 0.9, "greatest_cost": 1}
        >>> print(f"{jaxteach.bounds.misspecified_value_bound(5, **settings):.1f}")
        6.8
    """
    return checked(max_cost=max_cost)[0] + value_shift(
        epsilon, discount=discount, greatest_cost=greatest_cost
    )


def undiscounted_rate(
    max_cost: ArrayLike,
    *,
    size: ArrayLike,
    delta0: ArrayLike,
    delta: ArrayLike,
    least_cost: ArrayLike,
) -> Any:
    """Theorem 1: the rate of Algorithm 1's cost when γ = 1, for C* = `max_cost`.

    Example:
        >>> settings = {"size": 2, "delta0": 0.5, "delta": 0.1, "least_cost": 1}
        >>> print(f"{jaxteach.bounds.undiscounted_rate(30, **settings):.3g}")
        1.68e+05
    """
    c, d, distance, risk, cheapest = checked(
        max_cost=max_cost, size=size, delta0=delta0, delta=delta, least_cost=least_cost
    )
    ratio = c * d / (risk * cheapest)
    return (1 + d * np.sqrt(np.log1p(ratio * distance))) * _log(ratio) ** 1.5 * c**2 * d / cheapest


def epiphany_rate(
    max_cost: ArrayLike,
    *,
    size: ArrayLike,
    delta0: ArrayLike,
    delta: ArrayLike,
    discount: ArrayLike,
) -> Any:
    """Theorem 2: the rate when γ < 1.

    Example:
        >>> settings = {"size": 2, "delta0": 0.5, "delta": 0.1, "discount": 0.9}
        >>> print(f"{jaxteach.bounds.epiphany_rate(10, **settings):.0f}")
        781
    """
    c, d, distance, risk, gamma = checked(
        max_cost=max_cost, size=size, delta0=delta0, delta=delta, discount=discount
    )
    steps = np.log(risk) / np.log(gamma)
    return (
        c
        * (1 + d * np.sqrt(np.log1p(c**2 * distance**2 * steps)))
        * np.sqrt(steps * _log(c * steps / risk))
    )


def misspecified_rate(
    value_bound: ArrayLike,
    *,
    epsilon: ArrayLike,
    size: ArrayLike,
    delta0: ArrayLike,
    delta: ArrayLike,
    discount: ArrayLike,
) -> Any:
    """Theorem 3, with C from `misspecified_value_bound`; or Proposition 1, with C* itself.

    Example:
        >>> settings = {"size": 2, "delta0": 0.5, "delta": 0.1, "discount": 0.9}
        >>> print(f"{jaxteach.bounds.misspecified_rate(10, epsilon=0.1, **settings):.0f}")
        803
    """
    c, distance, risk, gamma = checked(
        value_bound=value_bound, epsilon=epsilon, delta=delta, discount=discount
    )
    linear = epiphany_rate(c, size=size, delta0=delta0, delta=delta, discount=discount)
    return linear + distance * np.log(risk) / np.log(gamma) * c


def _log(value: Any) -> Any:
    """The rates assume that their logarithms are positive."""
    return np.log(np.maximum(value, 1))

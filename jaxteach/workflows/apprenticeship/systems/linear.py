"""`make_linear_system`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats, brackets
from jaxteach.workflows.apprenticeship.methods.feedback import Given
from jaxteach.workflows.apprenticeship.methods.linear import Function, LinearDynamics
from jaxteach.workflows.apprenticeship.systems.system import System, demonstrator_of
from jaxteach.workflows.apprenticeship.systems.units import ALPHA, DIVERGED, Default


def make_linear_system(
    *,
    state_matrix: ArrayLike,
    input_matrix: ArrayLike,
    reward: Function,
    horizon: int,
    start: ArrayLike,
    noise: ArrayLike,
    start_noise: ArrayLike = 0.0,
    demonstrator: Callable[[Array, Array, Array], Array] | None = None,
    recorded: Sequence[Mapping[str, ArrayLike]] | None = None,
    features: Function | None = None,
    input_features: Function | None = None,
    inputs: int | None = None,
    input_cost: Function | None = None,
    limit: float | None = None,
    alpha: float = ALPHA,
    demonstrations: int = 5,
    tests: int = 5,
) -> System:
    """Check a system x′ = Aφ(x) + Bψ(u) + w with ‖u‖ ≤ 1, and its demonstrator.

    The functions are JAX functions of one state, `[n]`, or one input, `[m]`. The planner does best
    where they are differentiable.

    Args:
        state_matrix: A, `[n, p]`, which the apprentice only samples.
        input_matrix: B, `[n, q]`, likewise.
        reward: R(x). A trial earns H + 1 of them.
        horizon: H.
        start: The mean of x₀, `[n]`.
        noise: The standard deviation σ of each entry of w, or its covariance, `[n, n]`.
        start_noise: The same for x₀.
        demonstrator: A function of a key, the step and x that returns u. It is cut to ‖u‖ ≤ 1.
        recorded: In its place, trials: each has `states`, `[H + 1, n]`, and `actions`, `[H, m]`.
        features: φ; by default x itself.
        input_features: ψ; by default u itself.
        inputs: m, if it is not q.
        input_cost: A function of u, taken from the reward.
        limit: A trial has diverged once an entry of x passes this; by default 10,000 times as
            far as the start, the inputs and the noise would take that entry in a stable system.
        alpha: See `System`.
        demonstrations: Likewise.
        tests: Likewise.

    Example:
        >>> system = jaxteach.make_linear_system(
        ...     state_matrix=[[1.1]],
        ...     input_matrix=[[0.5]],
        ...     reward=lambda x: jnp.exp(-x @ x),
        ...     horizon=10,
        ...     start=[1.0],
        ...     noise=0.05,
        ...     demonstrator=lambda key, step, x: -0.4 * x,
        ... )
    """
    mean = np.atleast_1d(values.finite("start", start))
    if mean.ndim != 1 or not mean.size:
        raise InputError(
            f"start must be a list of numbers, not of the shape {values.shape_of(mean)}"
        )
    size = len(mean)
    by_state = _matrix("state_matrix", state_matrix, size)
    by_input = _matrix("input_matrix", input_matrix, size)
    inputs = by_input.shape[1] if inputs is None else values.whole("inputs", inputs, least=1)
    roots = _root("noise", noise, size), _root("start_noise", start_noise, size)
    scale = max(np.abs(part).max() for part in (by_input, mean, *roots)) or 1
    limit = Default(DIVERGED * scale) if limit is None else values.number("limit", limit, above=0)
    parts: dict[str, Any] = {
        "matrix": np.hstack([by_state, by_input]),
        "noise": roots[0],
        "start": mean,
        "start_noise": roots[1],
        "limit": limit,
    }
    dynamics = LinearDynamics(
        horizon=values.whole("horizon", horizon, least=1),
        **parts,
        inputs=inputs,
        features=_function("features", features or _same, size, by_state.shape[1]),
        input_features=_function(
            "input_features", input_features or _same, inputs, by_input.shape[1]
        ),
        reward=_function("reward", reward, size, 1),
        input_cost=_function("input_cost", input_cost or _free, inputs, 1),
    )

    def policy(function: Any) -> Given:
        if callable(function):
            _function("it", lambda x: function(jax.random.key(0), jnp.int32(0), x), size, inputs)
            return Given(function)
        raise InputError(f"it must be a function, not {values.shown(function)}")

    shown = demonstrator_of(demonstrator, recorded, policy, partial(_trial, dynamics))
    return System(dynamics, shown, alpha, demonstrations, tests)


def _same(point: Array) -> Array:
    return point


def _free(point: Array) -> Array:
    return jnp.zeros((), point.dtype)


def _matrix(name: str, given: Any, rows: int) -> Floats:
    matrix = values.finite(name, given)
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or len(matrix) != rows or not matrix.size:
        raise InputError(
            f"{name} needs {rows} rows, one for each entry of start, "
            f"not the shape {values.shape_of(matrix)}"
        )
    return matrix


def _root(name: str, given: Any, size: int) -> Floats:
    """Return F, where the covariance is FFᵀ. It may be singular."""
    if not values.is_list(given):
        return values.number(name, given, least=0) * np.eye(size)
    covariance = values.finite(name, given)
    if covariance.shape != (size, size):
        raise InputError(
            f"{name} must be one standard deviation or a covariance, {brackets([size, size])}, "
            f"not {values.shape_of(covariance)}"
        )
    # As correlations, so that an entry in small units is neither lost nor excused.
    deviations = np.sqrt(np.abs(np.diagonal(covariance)))
    products = np.outer(deviations, deviations)
    correlations = np.divide(covariance, products, np.sign(covariance), where=products > 0)
    variances, axes = np.linalg.eigh(correlations)
    if np.abs(correlations - correlations.T).max() > 1e-5 or variances.min() < -1e-5:
        raise InputError(f"{name} is not a covariance: symmetric, with no negative eigenvalue")
    return np.asarray(deviations[:, None] * axes * np.sqrt(np.maximum(variances, 0)) @ axes.T)


def _function(name: str, function: Any, takes: int, gives: int) -> Function:
    if not callable(function):
        raise InputError(f"{name} must be a function, not {values.shown(function)}")
    try:
        point = jax.ShapeDtypeStruct((takes,), jnp.float32)
        result = jax.eval_shape(lambda x: jnp.asarray(function(x)), point)
    except (TypeError, ValueError, IndexError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} must be a JAX function of {takes} numbers: {cause}") from error
    if result.ndim > 1 or result.size != gives:
        raise InputError(
            f"{name} must give {gives} numbers, not the shape {values.shape_of(result)}"
        )
    checked: Function = function
    return checked


def _trial(dynamics: LinearDynamics, states: Any, actions: Any) -> tuple[Floats, Floats]:
    parts = []
    for name, given, shape in (
        ("states", states, (dynamics.horizon + 1, len(dynamics.start))),
        ("actions", actions, (dynamics.horizon, dynamics.inputs)),
    ):
        array = values.finite(name, given)
        parts.append(array[:, None] if array.ndim == 1 else array)
        if parts[-1].shape != shape:
            raise InputError(f"{name} must be {brackets(shape)}, not {values.shape_of(array)}")
    lengths = np.linalg.norm(parts[1], axis=1)
    if (bad := values.first(lengths > 1 + 1e-4)) is not None:
        raise InputError(f"step {bad[0]}: ‖u‖ = {lengths[bad]:.6g}, and inputs are bounded by 1")
    return parts[0], parts[1]

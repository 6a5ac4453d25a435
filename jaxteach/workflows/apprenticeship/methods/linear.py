"""Linearly parameterised dynamics, x′ = Aφ(x) + Bψ(u) + w, and their ridge regression."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxteach.core.numerics.arrays import contract, epsilon
from jaxteach.core.numerics.linalg import solve_upper, triangle
from jaxteach.core.numerics.pytree import PyTree, static
from jaxteach.workflows.apprenticeship.methods.dynamics import Dynamics, Trials
from jaxteach.workflows.apprenticeship.methods.feedback import Feedback, call

Function = Callable[[Array], Array]


class Regression(PyTree):
    """Triangular square roots of sums of outer products, which float32 holds without loss.

    Attributes:
        transitions: Of the rows (φ(x), ψ(u), x′).
        count: The number of those rows.
        behaviour: Of the demonstrations' rows (1, x, u).
        spreads: The median deviation of each entry of (φ(x), ψ(u)) in the demonstrations.
    """

    transitions: Array
    count: Array
    behaviour: Array
    spreads: Array


class LinearDynamics(Dynamics):
    """A policy is a `Feedback` or a `Given`.

    Attributes:
        matrix: [A B], `[n, p + q]`.
        noise: F, `[n, n]`, where w has the covariance FFᵀ.
        start: The mean of x₀, `[n]`.
        start_noise: As `noise`, for x₀.
        limit: One or `[n]`. A trial whose x passes it has diverged, and stays, earning at most 0.
        inputs: m, the length of u.
    """

    SAMPLE = 2048

    matrix: Array
    noise: Array
    start: Array
    start_noise: Array
    limit: Array
    inputs: int = static()
    features: Function = static()
    input_features: Function = static()
    reward: Function = static()
    input_cost: Function = static()

    def regressors(self, state: Array, action: Array) -> Array:
        """Return (φ(x), ψ(u))."""
        return jnp.concatenate([call(self.features, state), call(self.input_features, action)])

    def draw(self, key: Array, count: int) -> Array:
        """Return the standard normal draws of `count` trials, the same in either dtype."""
        shape = count, self.horizon + 1, len(self.start)
        return jax.random.normal(key, shape, jnp.float32).astype(self.start.dtype)

    def run(self, key: Array, policy: Any, count: int) -> Trials:
        for_noise, for_policy = jax.random.split(key)
        keys = jax.random.split(for_policy, (count, self.horizon))
        return self.replay(policy, self.draw(for_noise, count), keys)

    def replay(self, policy: Any, draws: Array, keys: Array | None = None) -> Trials:
        """Run the trials that have these `draws`."""

        def advance(carry: tuple[Array, Array], given: Any) -> tuple[Any, Any]:
            (state, sound), (step, noise, key) = carry, given
            action = policy(key, step, state)
            landing = contract(self.matrix, self.regressors(state, action)) + noise
            moves = sound & ~jnp.isnan(landing)
            sound = sound & jnp.all(jnp.abs(landing) <= self.limit)
            landing = jnp.where(moves, jnp.clip(landing, -self.limit, self.limit), state)
            return (landing, sound), (landing, jnp.where(sound, action, 0), sound)

        def trial(draws: Array, keys: Array | None) -> Trials:
            first = self.start + contract(self.start_noise, draws[0])
            steps = jnp.arange(self.horizon, dtype=jnp.int32)
            given = steps, contract(draws[1:], self.noise, (1, 1)), keys
            _, (states, actions, sound) = lax.scan(advance, (first, jnp.bool_(True)), given)
            return Trials(jnp.concatenate([first[None], states]), actions, sound)

        return jax.vmap(trial)(draws, keys)

    def earnings(self, trials: Trials) -> Array:
        """Return each step's reward, less the cost of the input that led to it, `[N, H + 1]`."""

        def each(function: Function, points: Array) -> Array:
            return jax.vmap(jax.vmap(partial(call, function)))(points)[..., 0]

        costs = jnp.pad(each(self.input_cost, trials.actions), ((0, 0), (1, 0)))
        earned, sound = each(self.reward, trials.states) - costs, trials.sound
        sound = jnp.pad(sound, ((0, 0), (1, 0)), constant_values=True)
        return jnp.where(sound, earned, jnp.fmin(earned, 0))

    def undefined(self, trials: Trials) -> Array:
        at_limit = jnp.abs(trials.states[:, -1]) >= jnp.reshape(self.limit, (1, -1))
        return self.crashed(trials) & ~jnp.any(at_limit, axis=1)

    def utility(self, policy: Any) -> Array:
        return jnp.mean(self.returns(self.sample(policy)))

    def idle(self) -> Feedback:
        return Feedback.idle(len(self.start), self.inputs, self.horizon, self.start.dtype)

    def statistics(self, demonstrations: Trials) -> Regression:
        states, actions = demonstrations.states[:, :-1], demonstrations.actions
        rows = jnp.concatenate([jnp.ones_like(states[..., :1]), states, actions], axis=-1)
        blank = jnp.zeros((rows.shape[-1],) * 2, rows.dtype)
        behaviour = _with_rows(blank, rows, demonstrations.sound)
        empty = jnp.zeros((sum(self.matrix.shape),) * 2, rows.dtype)
        # Medians, since a few wild steps must not set the scale.
        regressors = jax.vmap(jax.vmap(self.regressors))(states, actions)
        regressors = jnp.where(demonstrations.sound[..., None], regressors, jnp.nan)
        middle = jnp.nanmedian(regressors, axis=(0, 1), keepdims=True)
        spreads = jnp.nanmedian(jnp.abs(regressors - middle), axis=(0, 1))
        return self.updated(Regression(empty, jnp.int32(0), behaviour, spreads), demonstrations)

    def updated(self, statistics: Regression, trials: Trials) -> Regression:
        regressors = jax.vmap(jax.vmap(self.regressors))(trials.states[:, :-1], trials.actions)
        rows = jnp.concatenate([regressors, trials.states[:, 1:]], axis=-1)
        return statistics.replace(
            transitions=_with_rows(statistics.transitions, rows, trials.sound),
            count=statistics.count + jnp.sum(trials.sound, dtype=jnp.int32),
        )


def ridge(root: Array, penalties: Array) -> tuple[Array, Array, Array]:
    """Regress the other columns on the first `size`, with no intercept.

    Each coefficient pays the square of its product with one of the `penalties`, `[size]`.
    Returns the coefficients, `[size, others]`, a square root of the residuals' sum of outer
    products, and whether the regression was well posed. If not, the coefficients are 0.
    """
    size = len(penalties)
    penalty = jnp.eye(size, root.shape[1], dtype=root.dtype) * penalties[:, None]
    whole = triangle(jnp.concatenate([root, penalty]))
    left, right = whole[:size, :size], whole[:size, size:]
    sound = jnp.all(jnp.abs(jnp.diagonal(left)) > least_pivot(left))
    coefficients = jnp.where(sound, solve_upper(left, right), 0)
    return coefficients, root[:, size:] - contract(root[:, :size], coefficients), sound


def least_pivot(columns: Array) -> Array:
    """Return how much of each column the others must leave, for that to be more than rounding."""
    lengths: Array = jnp.linalg.norm(columns, axis=0)
    return 100 * epsilon(columns.dtype) * lengths


def _with_rows(root: Array, rows: Array, kept: Array) -> Array:
    rows = jnp.where(kept[..., None], rows, 0).reshape(-1, len(root))
    return triangle(jnp.concatenate([root, rows]))

"""The built-in systems."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from msgspec import Meta

from jaxteach.errors import located
from jaxteach.host.checks import values
from jaxteach.host.checks.options import Chance, Count, Positive, Spread, converted
from jaxteach.workflows.apprenticeship.systems.discrete import make_discrete_system
from jaxteach.workflows.apprenticeship.systems.linear import make_linear_system
from jaxteach.workflows.apprenticeship.systems.system import System

Side = Annotated[int, Meta(ge=3, le=300)]


def cliff(
    *, rows: Side = 4, columns: Side = 6, slip: Chance = 0.015, horizon: Count = 20
) -> System:
    """A grid with a cliff between start and goal; the demonstrator keeps two rows from the edge."""
    crash, goal = rows * columns, columns - 1
    row, column = np.divmod(np.arange(crash + 1), columns)
    moves = {"down": (-1, 0), "up": (1, 0), "left": (0, -1), "right": (0, 1)}
    to_row, to_column = np.stack([row, column])[..., None] + np.array([*moves.values()]).T[:, None]
    inside = (to_row >= 0) & (to_row < rows) & (to_column >= 0) & (to_column < columns)
    over = (to_row == 0) & (to_column > 0) & (to_column < goal)
    landings = np.where(inside & ~over, to_row * columns + to_column, crash)
    landings[[goal, crash]] = [[goal], [crash]]
    reward = np.full(crash + 1, 0.1)
    reward[[goal, crash]] = 1, 0
    chances = np.where(np.eye(4), 1 - slip, slip / 3)
    return make_discrete_system(
        transitions=np.broadcast_to(chances, (crash + 1, 4, 4)),
        successors=np.broadcast_to(landings[:, None], (crash + 1, 4, 4)),
        reward=reward,
        horizon=horizon,
        crash=[crash],
        alpha=1,
        actions=list(moves),
        demonstrator=np.select([(column == goal) | (row > 2), row < 2], [0, 1], 3),
    )


@cache  # The same functions then give the same compiled program.
def plant(*, noise: Spread = 0.03, start_noise: Spread = 0.05, horizon: Count = 30) -> System:
    """Two unstable states and one input; the demonstrator's trials cannot separate A from B."""
    return make_linear_system(
        state_matrix=[[2, 0.4], [0.4, 2]],
        input_matrix=[0, 0.5],
        features=_bounded(2),
        reward=_near_zero(0.25),
        horizon=horizon,
        start=[0.5, 0],
        noise=noise,
        start_noise=start_noise,
        demonstrator=lambda key, step, x: -0.9 * x[0] - x[1],
        alpha=1,
    )


@cache
def masses(
    *,
    count: Annotated[int, Meta(ge=2, le=50)] = 4,
    stiffness: Positive = 1.0,
    noise: Spread = 0.01,
    horizon: Count = 40,
) -> System:
    """Masses on springs, to be stilled from its ends; the demonstrator damps weakly."""
    eye, step, radius = np.eye(count), 0.3, 4
    springs = stiffness * (np.eye(count, k=1) + np.eye(count, k=-1) - 2 * eye)
    # Semi-implicit Euler on (positions, velocities), with a little negative damping.
    kick, push = np.hstack([step * springs, 1.01 * eye]), step * eye[:, [0, -1]]

    def damp(key: Array, _: Array, state: Array) -> Array:
        ends = jnp.stack([state[count], state[-1]])
        return -0.4 * ends + 0.1 * jax.random.normal(key, (2,), jnp.float32).astype(state.dtype)

    return make_linear_system(
        state_matrix=radius * np.vstack([np.hstack([eye, 0 * eye]) + step * kick, kick]),
        input_matrix=np.vstack([step * push, push]),
        features=_bounded(radius),
        reward=_near_zero(0.5),
        horizon=horizon,
        start=np.zeros(2 * count),
        noise=noise,
        start_noise=0.4,
        demonstrator=damp,
        alpha=1,
        demonstrations=10,
        tests=20,
    )


def _bounded(radius: float) -> Callable[[Array], Array]:
    # The norm's own gradient is NaN at 0.
    return lambda x: x / jnp.sqrt(jnp.maximum(jnp.sum(x**2), radius**2))


def _near_zero(width: float) -> Callable[[Array], Array]:
    return lambda x: jnp.exp(-jnp.sum(x**2) / width)


SYSTEMS: dict[str, Callable[..., System]] = {"cliff": cliff, "plant": plant, "masses": masses}


def builtin_system(name: str, /, **options: Any) -> System:
    """Return `"cliff"`, `"plant"` or `"masses"`. `jaxteach list` shows their options.

    Example:
        >>> jaxteach.builtin_system("cliff", horizon=30).tests
        10
    """
    builder = SYSTEMS[values.choice("built-in system", name, SYSTEMS)]
    checked = converted(name, builder, options)
    with located(name):
        return builder(**checked)

"""The search for one learner's most probable FSRS weights: Fisher scoring, within bounds."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from jaxteach.core.numerics import linalg
from jaxteach.core.numerics.arrays import contract
from jaxteach.core.numerics.pytree import select
from jaxteach.workflows.logs.likelihoods.reviews import Evidence

# In standard deviations of the prior.
_FIRST_REACH = 2.0
# In nats. Over a step that promised more, the change of slope says little about its end.
_SHORT_STEP = 3.0


class Prior(NamedTuple):
    """Independent normal distributions, cut off. A point counts deviations from their centres.

    Attributes:
        center: `[21]`.
        deviation: That of each weight, or of its logarithm where it is `logarithmic`.
        logarithmic: Booleans.
        bounds: `[2, 21]`, the least and the most of each weight.
    """

    center: Any
    deviation: Any
    logarithmic: Any
    bounds: Any

    def weights(self, point: Array) -> Array:
        """Return the weights at a point."""
        offset = point * self.deviation
        return jnp.where(self.logarithmic, self.center * jnp.exp(offset), self.center + offset)

    def point(self, weights: Array) -> Array:
        """Return the point of some weights."""
        offset = jnp.where(self.logarithmic, jnp.log(weights / self.center), weights - self.center)
        return jnp.asarray(offset / self.deviation)


class Scoring(NamedTuple):
    """The state of `fisher_scoring`.

    Attributes:
        best: The best point so far, with its `value`, `slope` and `curvature`.
        reach: The longest step that is trusted.
        promised: What the step just proposed should gain on `value`.
    """

    best: Any
    value: Any
    slope: Any
    curvature: Any
    reach: Any
    promised: Any


class Search(NamedTuple):
    """The `point` whose evidence is wanted next, its `weights`, and the optimiser's `state`."""

    point: Any
    weights: Any
    state: Scoring


def begun(prior: Prior, count: int) -> Search:
    """Return `count` searches at the prior's centre, stacked in NumPy arrays."""
    point = np.zeros_like(prior.center)
    search = Search(point, prior.center, _unstarted(point))
    stacked: Search = jax.tree.map(lambda leaf: np.repeat([leaf], count, axis=0), search)
    return stacked


def advanced(prior: Prior, known: tuple[Search, Evidence, Array]) -> Search:
    """Take one step, given the evidence at the search's weights, and the factor to put on it."""
    (point, _, state), evidence, trust = known
    loss, slope, information = (trust * part for part in evidence)
    box, ones = [prior.point(bound) for bound in prior.bounds], jnp.ones_like(point)
    rates = jax.jvp(prior.weights, (point,), (ones,))[1]
    step, state = fisher_scoring(*box).update(
        slope * rates + point,
        state,
        point,
        value=loss + jnp.sum(point**2) / 2,
        curvature=information * jnp.outer(rates, rates) + jnp.diag(ones),
    )
    point = optax.projections.projection_box(optax.apply_updates(point, step), *box)
    return Search(point, jnp.clip(prior.weights(point), *prior.bounds), state)


def fisher_scoring(least: Array, most: Array) -> optax.GradientTransformationExtraArgs:
    """Return Newton's method on a given `curvature`, in a box and a trust region.

    A point whose `value` is no better is given up, and a shorter step is tried from the best. So
    each update needs one pass over the data, and a batch never waits for a line search.
    """

    def update(
        slope: Array, state: Scoring, point: Array, *, value: Array, curvature: Array
    ) -> tuple[Array, Scoring]:
        moved, better = point - state.best, value < state.value
        turned, distance = slope - state.slope, optax.tree.norm(moved)
        best, value, slope, curvature = select(better, (point, value, slope, curvature), state[:4])
        telling = ~better | (state.promised < _SHORT_STEP)
        curvature = jnp.where(telling, _corrected(curvature, moved, turned), curvature)
        reach = jnp.where(better, jnp.maximum(state.reach, 2 * distance), distance / 2)
        step = _newton_step(slope, curvature, least - best, most - best)
        step *= jnp.minimum(1, reach / optax.tree.norm(step))
        promised = -contract(slope + contract(curvature, step) / 2, step)
        return best + step - point, Scoring(best, value, slope, curvature, reach, promised)

    return optax.GradientTransformationExtraArgs(_unstarted, update)


def _unstarted(point: Any) -> Scoring:
    return Scoring(point, np.inf, 0 * point, np.eye(len(point)), _FIRST_REACH, np.inf)


def _corrected(curvature: Array, moved: Array, turned: Array) -> Array:
    """Make `curvature` agree with how the slope turned over the last move, as BFGS does.

    Fisher's information knows nothing of the kinks that FSRS's minima and maxima make.
    """
    expected, seen = contract(curvature, moved), contract(moved, turned)
    foreseen = contract(moved, expected)
    change = jnp.outer(turned, turned) / seen - jnp.outer(expected, expected) / foreseen
    return curvature + jnp.where(seen > foreseen / 10, change, 0)


def _newton_step(slope: Array, curvature: Array, least: Array, most: Array) -> Array:
    """Descend the quadratic model. A weight that meets a bound stays there, and the rest go on."""

    def advance(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        step, free, _ = carry
        matrix = jnp.where(jnp.outer(free, free), curvature, jnp.eye(len(step), dtype=step.dtype))
        way = linalg.solve(matrix, jnp.where(free, -slope - contract(curvature, step), 0))
        room = jnp.where(free & (way != 0), (jnp.where(way < 0, least, most) - step) / way, jnp.inf)
        share = jnp.clip(jnp.min(room), 0, 1)
        return step + share * way, free & (room > share), share < 1

    # Each pass but the last fixes a weight, so there are at most 22.
    held = jnp.where(slope > 0, -least, most) < 1e-9
    first = jnp.zeros_like(slope), ~held, jnp.bool_(True)
    return lax.while_loop(lambda carry: carry[2], advance, first)[0]

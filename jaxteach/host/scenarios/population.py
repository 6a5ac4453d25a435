"""`sample_learners`: independent draws from a population of learners."""

from collections.abc import Callable

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike
from scipy.special import softmax

from jaxteach.core.problem.feasible.simplex import Simplex
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.particles import most_even_shares
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.runtime.machine import require_memory
from jaxteach.host.scenarios.scenario import Scenario, make_scenario, require_scenario, with_options

MOST_LEARNERS = 10**6
# Learners are drawn this many at a time, whatever the count, so that more keep the first.
_BATCH = 256
# A smaller weight would look like a slip of rounding.
_LEAST_WEIGHT = 1e-12
# A δ0 below this share of B's reach leaves only θ0.
_LEAST_RADIUS = 1e-6

# Returns up to `_BATCH` learners. `RandomState` never changes its draws, so a sweep can resume.
_Draw = Callable[[RandomState], Floats]


def sample_learners(
    scenario: Scenario | Problem,
    count: int,
    *,
    seed: int = 0,
    concentration: ArrayLike | None = None,
) -> Scenario:
    """Return `scenario` with `count` independent learners, drawn from its prior or a Dirichlet.

    By default they mix B's corners by Dirichlet weights of mean θ0, and any further than δ0 from
    θ0 is drawn again. With `pure_types` each is one component, by the chances θ0. A sweep's
    intervals then cover the population's mean.

    Args:
        scenario: Gives the problem, the starts and the prior. A `Problem` has the default ones.
        count: How many. A larger count keeps the earlier learners.
        seed: Another value gives independent learners.
        concentration: A Dirichlet's parameters in place of the prior: one for each corner of B, or
            one for all. On the simplex 1 is uniform, and less favours the corners.

    Example:
        >>> population = jaxteach.sample_learners(scenario, 200, concentration=0.5)
        >>> population.learner.theta.shape, population.sampled
        ((200, 2), True)
    """
    if isinstance(scenario, Problem):
        scenario = make_scenario(scenario, scenario.feasible.base_point())
    require_scenario(scenario)
    if scenario.learner.features is not scenario.problem.features:
        raise InputError(
            "these learners have other features than the problem, so B does not describe them; "
            "sample on their own problem, and give that `learner` with sampled=True"
        )
    count = values.whole("the number of learners", count, least=1, most=MOST_LEARNERS)
    seed = values.whole("seed", seed)
    require_memory(40 * count * scenario.problem.num_components, f"{count:,} learners", "use fewer")
    draw = _prior(scenario) if concentration is None else _chosen(scenario, concentration)
    random, batches, drawn = RandomState(seed), [], 0
    while drawn < count:
        batches.append(draw(random))
        drawn += len(batches[-1])
    sampled = scenario.replace(learner=np.concatenate(batches)[:count], sampled=True)
    return with_options(sampled, sample=count, learner_seed=seed, concentration=concentration)


def _chosen(scenario: Scenario, concentration: ArrayLike) -> _Draw:
    corners = np.asarray(scenario.problem.feasible.vertices(), float)
    given = values.finite("concentration", concentration)
    if given.shape not in ((), (len(corners),)):
        raise InputError(
            f"concentration must be one number, or [{len(corners)}], one for each corner of B, "
            f"not {values.shape_of(given)}"
        )
    for extreme in given.min(), given.max():
        values.number("concentration", extreme, above=0, most=1e12)
    return lambda random: _dirichlet(random, np.broadcast_to(given, len(corners))) @ corners


def _prior(scenario: Scenario) -> _Draw:
    feasible = scenario.problem.feasible
    corners = np.asarray(feasible.vertices(), float)
    theta0 = np.asarray(feasible.base_point() if scenario.theta0 is None else scenario.theta0)
    if scenario.pure_types:
        return lambda random: corners[random.choice(len(corners), _BATCH, p=theta0)]
    distances = np.linalg.norm(corners - theta0, axis=1)
    reach = distances.max()
    radius = reach if scenario.delta0 is None else min(scenario.delta0, reach)
    if feasible.dimension == 0 or radius <= _LEAST_RADIUS * reach:
        return lambda _: np.tile(theta0, (_BATCH, 1))
    on_simplex = isinstance(feasible, Simplex)
    mean = theta0 if on_simplex else most_even_shares(np, (corners - theta0) / reach)
    # As for the Bayesian teachers' particles. At a corner it would be 0.
    total = max(mean @ distances**2 / radius**2, _LEAST_WEIGHT)

    def draw(random: RandomState) -> Floats:
        thetas = _dirichlet(random, total * mean) @ corners
        # The margin keeps a corner that lies at δ0 from being decided by rounding.
        return np.asarray(thetas[np.linalg.norm(thetas - theta0, axis=1) <= radius * (1 + 1e-9)])

    return draw


def _dirichlet(random: RandomState, parameters: Floats) -> Floats:
    """Draw Gamma(α) as Gamma(α + 1)·U^(1/α), in logarithms, since a small α underflows."""
    shape = _BATCH, len(parameters)
    falls = random.standard_exponential(shape) / np.maximum(parameters, 1e-300)
    weights = softmax(np.log(random.standard_gamma(parameters + 1, shape)) - falls, axis=1)
    weights[weights < _LEAST_WEIGHT] = 0
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))

"""δ0: how far learners' own θ lie from θ0, net of sampling noise.

Transitions are linear in θ, so a row's score has the mean F·(θ − θ0), where F is its pair's Fisher
information. Two different rows of one learner share θ but no noise, so the products of their scores
measure the spread alone.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import nnls
from scipy.special import erfcx, ndtri, stdtrit

from jaxteach.core.problem.features import SparseFeatures
from jaxteach.host.checks.values import Floats
from jaxteach.host.runtime.machine import require_memory
from jaxteach.workflows.logs.models.known_features import KnownFeatures

COVERAGE = 0.95
# Scores are taken this far from θ0 towards B's middle, where no possible outcome has chance 0.
_INWARDS = 0.1
_DRAWS = 2000


@dataclass(frozen=True)
class Spread:
    """`delta0`, one standard deviation along the learners' main `axis`, and any `notes`."""

    delta0: float
    axis: Floats
    notes: list[str]


def spread(known: KnownFeatures, theta0: Floats, learners: Any) -> Spread:
    """Return the radius that holds 95% of learners' θ, were they normal, judged on some of them."""
    feasible = known.problem.feasible
    tangent, corners = feasible.basis()[:, : feasible.dimension], feasible.vertices() - theta0
    reach, size = float(np.linalg.norm(corners, axis=1).max()), feasible.dimension
    counts = known.counts[learners]
    require_memory(32 * size**2 * (size**2 + sum(counts.shape)), "δ0", "use fewer components")
    scores, fisher = _scores(known, theta0, tangent)
    information = counts @ fisher
    total = information.sum(axis=0).reshape(size, size)
    strengths, axes = np.linalg.eigh(total)
    # A direction is unidentified when two standard errors span half of B along it.
    blind = strengths * np.ptp(corners @ tangent @ axes, axis=0) ** 2 < 16
    notes = [
        f"the log cannot identify θ along {(np.round(tangent @ axis, 2) + 0.0).tolist()}"
        for axis in axes.T[blind]
    ]
    informative = int(np.count_nonzero((counts @ (np.abs(fisher).sum(axis=1) > 0)) > 1))
    if informative < 3:
        notes.append("too little data to measure the spread between learners, so δ0 covers B")
        return Spread(reach, 0 * theta0, notes)

    weights = (information[:, :: size + 1].sum(axis=1) + (2 * size / reach) ** 2) ** -2.0
    variances, errors, directions = _variances(counts, scores, fisher, weights, axes[:, ~blind])
    between = (directions * np.minimum(variances, reach**2)) @ directions.T
    # θ0 is itself uncertain, and with few learners so is the spread.
    doubt = np.linalg.inv(total + np.eye(size) / reach**2)
    widening = stdtrit(informative - 1, (1 + COVERAGE) / 2) / ndtri((1 + COVERAGE) / 2)
    covariance = widening**2 * (between * (informative + 1) / (informative - 1) + doubt)
    delta0 = _radius(corners @ tangent, covariance)
    # Moving draws into B must not shrink a spread that was measured inside it.
    measured = np.where(variances > 3 * errors, variances, 0)
    squares = np.random.default_rng(0).chisquare(1, (_DRAWS, len(measured))) @ measured
    delta0 = min(max(delta0, float(np.quantile(squares, COVERAGE) ** 0.5 * widening)), reach)
    strengths, axes = np.linalg.eigh(between)
    return Spread(delta0, tangent @ axes[:, -1] * min(abs(strengths[-1]) ** 0.5, delta0), notes)


def _radius(corners: Floats, covariance: Floats) -> float:
    """Return a quantile of the distances of normal draws, each moved to the likeliest point of B.

    Near a corner, B itself bounds a direction that the data leave open.
    """
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), corners.T)
    distances, unit = [], np.eye(len(whitened) + 1)[-1]
    for draw in np.random.default_rng(0).normal(size=(_DRAWS, len(whitened))):
        # The nearest point of a hull, as non-negative least squares.
        weights, _ = nnls(np.vstack([whitened - draw[:, None], np.ones(len(corners))]), unit)
        distances.append(np.linalg.norm(weights @ corners) / weights.sum())
    return float(np.quantile(distances, COVERAGE))


def _variances(
    counts: Any, scores: Floats, fisher: Floats, weights: Floats, seen: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the principal variances of θ between learners, their errors, and axes in `seen`."""
    size, information = len(seen), counts @ fisher
    sums, by_cell = counts @ scores, weights @ counts
    products = (sums.T * weights) @ sums - (scores.T * by_cell) @ scores
    gains = (information.T * weights) @ information - (fisher.T * by_cell) @ fisher
    gains = gains.reshape((size,) * 4).transpose(0, 2, 1, 3).reshape(size**2, -1)
    moment = np.linalg.lstsq(gains, products.ravel(), rcond=1e-9)[0].reshape(size, size)
    variances, within = np.linalg.eigh(seen.T @ (moment + moment.T) @ seen / 2)
    axes = seen @ within
    # A noisy estimate near 0 would leave learners uncovered. Take its mean given that it is ≥ 0.
    terms = weights[:, None] * ((sums @ axes) ** 2 - counts @ (scores @ axes) ** 2)
    squares = (axes[:, None] * axes[None]).reshape(size**2, -1)
    slopes = np.maximum(np.sum(squares * (gains @ squares), axis=0), 1e-100)
    errors = np.maximum(terms.std(axis=0) * len(terms) ** 0.5 / slopes, 1e-12)
    lifted = variances + errors * (2 / np.pi) ** 0.5 / erfcx(-variances / errors / 2**0.5)
    return np.maximum(lifted, 0), errors, axes


def _scores(known: KnownFeatures, theta0: Floats, tangent: Floats) -> tuple[Floats, Floats]:
    """Return each cell's score about θ0, `[C, m]`, and its pair's information, `[C, m²]`."""
    problem, discount = known.problem, float(known.problem.discount)
    centre = theta0 + _INWARDS * (problem.feasible.base_point() - theta0)
    state, action, _ = known.moves[:, np.diff(known.pair, prepend=-1) > 0]
    rows = discount * np.moveaxis(np.asarray(problem.features.components)[:, state, action], 0, -1)
    sparse = isinstance(problem.features, SparseFeatures)
    landings = problem.features.successors[state, action] if sparse else np.arange(rows.shape[1])  # type: ignore[attr-defined]
    chances = rows @ centre + (1 - discount) * (landings == problem.jump_target)
    slopes = rows @ tangent
    slopes[np.abs(slopes) < 1e-12] = 0
    scaled = slopes / np.where(chances > 1e-12, chances, np.inf)[..., None]
    fisher = (scaled.swapaxes(1, 2) @ slopes)[known.pair]
    scores = known.features @ tangent / known.chances(centre[None])
    return scores - fisher @ ((theta0 - centre) @ tangent), fisher.reshape(len(fisher), -1)

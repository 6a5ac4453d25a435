"""Learning curves from logs of unequal length. A log that stops is censored, and no failure.

Each learner has a weight, the chance of being of the type in question.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import betaincinv

from jaxteach.host.checks.values import Floats, Mask
from jaxteach.host.intervals import share_interval

# Weights that add up to this much make five learners, and to this much one.
_FIVE, _ONE = 4.5, 0.5


class Point(NamedTuple):
    """A curve at one step, with its 95% interval.

    Attributes:
        at_risk: The learners who took this step.
        censored: Those of them whose log stops there, unfinished.
    """

    step: int
    mean: float
    low: float
    high: float
    at_risk: float
    censored: float


class Curve:
    """What each learner gives to a learning curve."""

    axes: ClassVar[tuple[str, str]]
    """What `step` and `mean` measure."""

    def points(self, weights: Floats) -> Iterator[Point]:
        """Yield the curve for as long as the log shows it."""
        raise NotImplementedError


@dataclass
class Accuracy(Curve):
    """The share of right answers at each attempt at a skill, among the learners who made it.

    Attributes:
        right: Each learner's right answers, `[learners, attempts]`.
        given: All answers, `[learners, attempts + 1]`.
    """

    axes = "attempt at a skill", "share right"

    right: Floats
    given: Floats

    def points(self, weights: Floats) -> Iterator[Point]:
        present = self.given > 0
        counts = weights @ present
        for at in np.flatnonzero(counts[:-1] >= _FIVE).tolist():
            who = present[:, at]
            shares = self.right[who, at] / self.given[who, at]
            figures = share_interval(weights[who] * shares, weights[who])
            yield Point(at + 1, *figures, counts[at], counts[at] - counts[at + 1])


@dataclass
class Arrivals(Curve):
    """The share who reach the goal, by Aalen and Johansen's estimate.

    Without dead ends that is Kaplan and Meier's, and its variance is Greenwood's.

    Attributes:
        ends: The step at which each learner arrived, fell, or was last seen.
        arrived: Whether at the goal.
        fell: Whether into a dead end. Such a learner is known never to arrive.
        steps: The length of the curve.
    """

    axes = "instructions given", "share at the goal"

    ends: Floats
    arrived: Mask
    fell: Mask
    steps: int

    def points(self, weights: Floats) -> Iterator[Point]:
        # Learners who end alike go together, by step and by fate: 0 stopped, 1 fell, 2 arrived.
        fates = np.where(self.arrived, 2, self.fell)
        group = 3 * np.minimum(self.ends, self.steps + 1).astype(int) + fates
        weights, squares = np.bincount(group, weights), np.bincount(group, weights**2)
        ends, fates = np.divmod(np.arange(len(weights)), 3)
        total, arrived, finished = weights.sum(), fates == 2, fates > 0
        # The shares at the goal and on the way, and the slope of each in a learner's weight.
        share, rest, slopes, rest_slopes = 0.0, 1.0, 0 * weights, 0 * weights
        for step in range(1, self.steps + 1):
            present, ending = ends >= step, ends == step
            at_risk, known = weights @ present, weights @ (present | finished)
            if known < _FIVE or at_risk < _ONE <= rest * known:
                return
            if at_risk > 0:
                events = ending & arrived, ending & finished
                arrive, finish = (weights @ event / at_risk for event in events)
                slopes += rest_slopes * arrive + rest * (events[0] - present * arrive) / at_risk
                rest_slopes *= 1 - finish
                rest_slopes -= rest * (events[1] - present * finish) / at_risk
                share, rest = min(share + rest * arrive, 1), rest * (1 - finish)
            # The number of coin tosses that would give this variance stands in for the learners.
            spread, variance = share * (1 - share), squares @ slopes**2
            tosses = min(spread / variance, total) if min(spread, variance) > 1e-12 else known
            censored = weights @ (ending & ~finished)
            yield Point(step, share, *_exact_interval(share, tosses), at_risk, censored)


def _exact_interval(share: float, tosses: float) -> tuple[float, float]:
    """Return Clopper and Pearson's 95% interval."""
    heads, tails = share * tosses, (1 - share) * tosses
    low = betaincinv(heads, tails + 1, 0.025) if heads > 1e-9 else 0.0
    high = betaincinv(heads + 1, tails, 0.975) if tails > 1e-9 else 1.0
    return float(low), float(high)

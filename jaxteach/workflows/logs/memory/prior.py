"""How a fit is shrunk towards FSRS's default weights."""

import numpy as np

from jaxteach.core.problem.memory.fsrs import DEFAULT_WEIGHTS
from jaxteach.host.checks.values import Floats
from jaxteach.host.scenarios.reviewer import WEIGHT_BOUNDS
from jaxteach.workflows.logs.likelihoods.weights import Prior
from jaxteach.workflows.logs.reading.log import Integers

# The standard deviations by which FSRS's own optimiser scales its penalty on each weight.
_DEVIATIONS = (
    *(6.43, 9.66, 17.58, 27.85, 0.57, 0.28, 0.6, 0.12, 0.39, 0.18, 0.33),
    *(0.3, 0.09, 0.16, 0.57, 0.25, 1.03, 0.31, 0.32, 0.14, 0.27),
)
# Scored reviews. Anything from 125 to 1,000 predicted about as well: see docs/review-logs.md.
_HALF_TRUSTED = 500


def population() -> Prior:
    """Return the prior: the default weights, and their spread among people."""
    center, deviation = np.array(DEFAULT_WEIGHTS), np.array(_DEVIATIONS)
    # The first stabilities deviate by many times their size, so they are taken to be log-normal.
    logarithmic = np.arange(len(center)) < 4
    of_logarithm = np.sqrt(np.log(0.5 + np.hypot(0.5, deviation / center)))
    return Prior(center, np.where(logarithmic, of_logarithm, deviation), logarithmic, WEIGHT_BOUNDS)


def trust(scored: Integers) -> Floats:
    """Return the factor on the log-likelihood of a learner with so many scored reviews.

    A short log shows a few days and young cards, so it says less of later ones than FSRS supposes.
    """
    return np.asarray(scored / (scored + _HALF_TRUSTED))

"""One learner's transitions as a NumPy or SciPy matrix."""

from typing import Any

import numpy as np
from scipy import sparse

from jaxteach.core.numerics.arrays import ULPS
from jaxteach.core.problem.features import SparseFeatures
from jaxteach.core.problem.problem import Learner

EPSILON = float(np.finfo(float).eps)
_DENSE_BELOW = 100  # states; there SciPy's overhead outweighs the zeros


def kernel_matrix(learner: Learner) -> Any:
    """Return one learner's P as `[S·A, S]`, sparse if the features are, unless it is tiny."""
    features, theta = learner.features, np.asarray(learner.theta)
    components = np.asarray(features.components, float)
    weights = np.tensordot(theta, components, 1)
    if features.signed:
        weights[weights <= ULPS * EPSILON * np.tensordot(np.abs(theta), np.abs(components), 1)] = 0
    count, _, slots = weights.shape
    if not isinstance(features, SparseFeatures):
        return weights.reshape(-1, count)
    pairs, successors = weights.size // slots, np.array(features.successors).ravel()
    if count < _DENSE_BELOW:  # filled directly, to spare the cost of building a sparse matrix
        places = np.arange(pairs).repeat(slots) * count + successors
        return np.bincount(places, weights.ravel(), pairs * count).reshape(pairs, count)
    layout = weights.ravel(), successors, np.arange(0, weights.size + 1, slots)
    matrix = sparse.csr_array(layout, shape=(pairs, count))
    matrix.eliminate_zeros()
    return matrix

"""Which instructions keep the goal certain, from the possible moves alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

Mask = NDArray[np.bool_]


def sure_pairs(moves: Mask, landings: Any, goal: Mask) -> Mask:
    """Return those pairs, `[S, A]`, for `moves` and the states that they lead to, `[S, A, K]`."""
    moves = moves & (landings != np.arange(len(goal))[:, None, None])
    safe: Mask = np.asarray(moves.any(axis=2)) & ~goal[:, None]
    dropped = np.zeros_like(goal)
    while (lost := ~_reaching(moves & safe[..., None], landings, goal) & ~dropped).any():
        # Drop each pair that risks a lost state, and then each state with no pair left.
        pairs = np.flatnonzero(moves) // moves.shape[2]
        into = sparse.csr_array((moves[moves], (landings[moves], pairs)), (len(goal), safe.size))
        queue = np.flatnonzero(lost).tolist()
        for state in queue:
            risky = into.indices[into.indptr[state] : into.indptr[state + 1]]
            risky = risky[safe.flat[risky]]
            safe.flat[risky] = False
            owners = np.unique(risky // safe.shape[1])
            queue += owners[~safe[owners].any(axis=1)].tolist()
        dropped[queue] = True
    return safe


def _reaching(moves: Mask, landings: Any, goal: Mask) -> Mask:
    """Return the states with a path to a goal."""
    if not landings.strides[1]:  # as in the dense form, all instructions share their landings
        moves, landings = np.asarray(moves.any(axis=1, keepdims=True)), landings[:, :1]
    edges = np.array([landings[moves], np.nonzero(moves)[0]], np.int32)
    backwards = sparse.csr_array((moves[moves], tuple(edges)), (len(goal), len(goal)))
    steps = csgraph.dijkstra(backwards, indices=np.flatnonzero(goal), min_only=True)
    return np.asarray(np.isfinite(steps))

"""Several hosts, under `jax.distributed`. Each runs its own items; they talk only at the end."""

from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.workflows.sweeps.experiment import Experiment
from jaxteach.workflows.sweeps.results import ResultsBuilder
from jaxteach.workflows.sweeps.runner import Items


def own(marked: NDArray[np.bool_]) -> Items:
    """Return the marked items that this process is to run."""
    rank, count = jax.process_index(), jax.process_count()
    return np.asarray(rank + count * np.flatnonzero(marked[rank::count]))


def agree(experiment: Experiment, fingerprint: str) -> None:
    """Refuse to start unless all processes were given the same experiment."""
    if jax.process_count() == 1:
        return
    if experiment.run.trajectories:
        raise InputError("trajectories are not gathered across hosts; record them on one")
    mine = np.array([int(fingerprint, 16), experiment.run.seeds], np.uint64)
    if (_gather(mine) != mine).any():
        raise InputError("the processes were given different experiments")


def pool_results(builder: ResultsBuilder) -> None:
    """Give every process the episodes that the others ran."""
    rank, count = jax.process_index(), jax.process_count()
    for row, instance in np.ndindex(*builder.shape[:2]) if count > 1 else ():
        size = len(builder.done(row, instance))
        # Shares must be equally long, so a short one is padded, and the padding never entered.
        shares = np.arange(size + -size % count).reshape(-1, count).T
        mine = builder.get(row, instance, np.minimum(shares[rank], size - 1))
        builder.put(
            row,
            instance,
            shares.reshape(-1),
            {name: np.concatenate(_gather(a)) for name, a in mine.items()},
        )


def _gather(array: NDArray[Any]) -> NDArray[Any]:
    # As 32-bit words, which JAX carries unchanged whatever its precision.
    words = np.ascontiguousarray(array).view(np.uint32)
    return np.ascontiguousarray(multihost_utils.process_allgather(words)).view(array.dtype)

"""Several hosts, under `jax.distributed`. Each runs its own items; they pool them at the end."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from jaxteach.errors import InputError
from jaxteach.workflows.sweeps.experiment import RunOptions
from jaxteach.workflows.sweeps.messages import gather
from jaxteach.workflows.sweeps.results import ResultsBuilder
from jaxteach.workflows.sweeps.runner import Items
from jaxteach.workflows.sweeps.signatures import Signature

_EPISODES_A_ROUND = 2**18


def own(marked: NDArray[np.bool_]) -> Items:
    """Return the marked items that this process is to run."""
    rank, count = jax.process_index(), jax.process_count()
    return np.asarray(rank + count * np.flatnonzero(marked[rank::count]))


def agreed_name(run: RunOptions, fingerprint: str, signature: Signature) -> str:
    """Return the first process's fingerprint, if all have its experiment, but for rounding."""
    if run.trajectories and jax.process_count() > 1:
        raise InputError("trajectories are not gathered across hosts; record them on one")
    name, seeds, text = gather((fingerprint, run.seeds, signature.text))[0]
    if not all(gather(seeds == run.seeds and signature.matches(text))):
        raise InputError("the processes were given different experiments")
    return str(name)


def all_devices(chosen: Sequence[Any]) -> str:
    """Describe the devices that the whole job uses."""
    kinds = Counter(kind for host in gather([one.device_kind for one in chosen]) for kind in host)
    return " + ".join(f"{count} × {kind}" for kind, count in kinds.items())


def pool_results(builder: ResultsBuilder) -> None:
    """Give every process the episodes that the others ran."""
    rank, count, repeats = jax.process_index(), jax.process_count(), builder.shape[-1]
    for instance, row in np.ndindex(builder.shape[1], builder.shape[0]) if count > 1 else ():
        every = np.arange(builder.items(instance))
        for items in np.array_split(every, 1 + every.size * repeats // _EPISODES_A_ROUND):
            mine = builder.get(row, instance, items[items % count == rank])
            for host, share in enumerate(gather({name: a.tobytes() for name, a in mine.items()})):
                records = {
                    name: np.frombuffer(data, mine[name].dtype).reshape(-1, repeats)
                    for name, data in share.items()
                }
                builder.put(row, instance, items[items % count == host], records)

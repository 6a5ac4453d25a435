"""Stored episodes: in chunk files, and in the results that were made of those."""

import re
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from jaxteach.errors import InputError
from jaxteach.host.files.archive import read_archive
from jaxteach.host.files.atomic import replacing
from jaxteach.host.files.results import LIMIT
from jaxteach.workflows.sweeps.fingerprints import REVISION
from jaxteach.workflows.sweeps.results import TOTALS
from jaxteach.workflows.sweeps.runner import EpisodeArrays, Items

Block = tuple[int, int]
"""A teacher's row and an instance."""


class Chunk(NamedTuple):
    """Some items of one block, with their records, the revision that made them, and any file."""

    block: Block
    items: Items
    records: EpisodeArrays
    revision: int = REVISION
    path: Path | None = None


def owner(path: Path) -> str:
    """Return the fingerprint of a chunk's experiment."""
    return path.name.split("-")[0]


def new_name(fingerprint: str) -> str:
    """Name a chunk of today's revision. To rename an older one so marks it as still right."""
    return f"{fingerprint}-r{REVISION}-{uuid.uuid4().hex[:12]}.npz"


def write(path: Path, parts: Sequence[Chunk], signature: str | None) -> None:
    """Save parts of one block as one file."""
    columns = [part.records | {"items": part.items} for part in parts]
    arrays = {name: _joined([part[name] for part in columns]) for name in columns[0]}
    arrays |= {"signature": np.array(signature.encode())} if signature else {}
    save = np.savez_compressed if "action" in arrays else np.savez
    with replacing(path) as file:
        save(file, block=parts[0].block, allow_pickle=False, **arrays)


def read(path: Path) -> tuple[Chunk, str | None]:
    """Return a file's episodes, and its experiment's signature if it holds that."""
    records = read_archive(path, LIMIT)
    if not {"block", "items", *TOTALS} <= records.keys():
        raise InputError("arrays are missing")
    signature = records.pop("signature").item().decode() if "signature" in records else None
    block, items = tuple(records.pop("block").tolist()), records.pop("items")
    marked = re.search(r"-r(\d+)-", path.name)
    return Chunk(block, items, records, int(marked[1]) if marked else 1, path), signature


def of_results(results: xr.Dataset, starts: Sequence[Sequence[int]]) -> Iterator[Chunk]:
    """Yield each block of `results`, given each instance's starts in their own order."""
    arrays = {
        str(name): array.values if "repeat" in array.dims else np.expand_dims(array.values, 5)
        for name, array in results.data_vars.items()
        if "seed" in array.dims and name != "estimate"
    }
    column = {start: number for number, start in enumerate(results["start"].values.tolist())}
    revision = int(results.attrs.get("revision", 1))
    for instance, own in enumerate(starts):
        columns = [column[start] for start in own]
        learners = int(arrays["status"][:, instance].any(axis=(0, 2, 3, 4)).sum())
        for row in range(results.sizes["teacher"]):
            records = {}
            for name, array in arrays.items():
                by_seed = np.moveaxis(array[row, instance, :learners][:, columns], 2, 0)
                records[name] = by_seed.reshape(-1, *by_seed.shape[3:])
            chunk = Chunk((row, instance), np.arange(len(records["status"])), records, revision)
            yield only(chunk, records["status"][:, -1] > 0)


def only(chunk: Chunk, wanted: np.ndarray) -> Chunk:
    """Return the part of `chunk` whose items are marked in `wanted`."""
    records = {name: array[wanted] for name, array in chunk.records.items()}
    return chunk._replace(items=chunk.items[wanted], records=records)


def items_of(chunks: Sequence[Chunk]) -> Items:
    """Return the items of one block's chunks, end to end."""
    return np.concatenate([np.zeros(0, int), *(chunk.items for chunk in chunks)])


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    """Join along the first axis; trajectories are padded to the longest."""
    if len(arrays) == 1:
        return arrays[0]
    shapes = np.array([array.shape[1:] for array in arrays], int)
    missing: list[list[int]] = (shapes.max(axis=0) - shapes).tolist()
    pads = ([(0, 0), *((0, extra) for extra in extras)] for extras in missing)
    return np.concatenate([np.pad(array, pad) for array, pad in zip(arrays, pads, strict=True)])

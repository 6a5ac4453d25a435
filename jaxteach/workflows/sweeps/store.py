"""The output folder. Episodes are saved in chunks as they end; the rest derives from those."""

import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import xarray as xr

from jaxteach.errors import InputError, TeachingWarning, located
from jaxteach.host.files.archive import read_archive
from jaxteach.host.files.atomic import replacing
from jaxteach.host.files.results import FILE_NAME, LIMIT, load_results, save_results
from jaxteach.host.files.text import PathLike
from jaxteach.workflows.sweeps.fingerprints import Stamp
from jaxteach.workflows.sweeps.results import TOTALS
from jaxteach.workflows.sweeps.runner import EpisodeArrays, Items
from jaxteach.workflows.sweeps.summary import summarize

SUMMARY_NAME = "summary.csv"
_SECONDS_AT_RISK = 1.0

Chunk = tuple[int, int, Items, EpisodeArrays]
"""A teacher's row, an instance, some items and their records."""


class Store:
    """One experiment's folder. A chunk's name starts with the experiment's fingerprint."""

    def __init__(self, folder: PathLike, fingerprint: str) -> None:
        self.folder, self.fingerprint = Path(folder), fingerprint
        self.chunks = self.folder / "chunks"
        self._pending: list[Chunk] = []
        self._loaded: set[tuple[int, int]] = set()
        self._saved_at = time.monotonic()
        with located(folder):
            if self._holds_another():
                raise InputError(
                    "it holds another experiment's results, and nothing was changed. Choose a new "
                    "folder; to resume in this one, change nothing but `seeds`"
                )
            try:
                self.chunks.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"cannot make the folder: {error.strerror}") from None

    def load(self) -> Iterator[Chunk]:
        """Yield what earlier runs saved. A damaged chunk is removed, so its episodes run again."""
        for path in sorted(self.chunks.glob(f"{self.fingerprint}-*.npz")):
            try:
                records = read_archive(path, LIMIT)
                if not {"block", "items", *TOTALS} <= records.keys():
                    raise InputError("arrays are missing")
            except InputError as error:
                warnings.warn(
                    f"{path} is damaged, so its episodes run again: {error}",
                    TeachingWarning,
                    stacklevel=2,
                )
                path.unlink(missing_ok=True)
                continue
            row, instance = records.pop("block").tolist()
            self._loaded.add((row, instance))
            yield row, instance, records.pop("items"), records

    def claim(
        self, row: int, instance: int, label: str, stamp: Stamp, replays_alike: Callable[[], bool]
    ) -> None:
        """Note which code a user's teacher has, unless the stored episodes came from another."""
        path = self.folder / "teachers" / f"{row}-{instance}.txt"
        stored = path.read_text(errors="replace").split() if path.exists() else []
        if stored == list(stamp):
            return
        if (row, instance) in self._loaded or (self.folder / FILE_NAME).exists():
            # Another version or processor gives other stamps, so there the episodes decide.
            comparable = stored[:1] == [stamp.tracer]
            if comparable or not replays_alike():
                raise InputError(
                    f"{self.folder}: it holds another experiment's results: the teacher {label!r} "
                    "had other code, or another teacher or prior inside it. Choose a new folder"
                    + f"; or, if it teaches just as before, delete {path.parent}"
                    * comparable
                )
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as file:
            file.write(" ".join(stamp).encode())

    def add(self, chunk: Chunk) -> None:
        """Save `chunk` soon. Call it often, with no items when there is nothing new."""
        self._pending += [chunk] if len(chunk[2]) else []
        if time.monotonic() - self._saved_at >= _SECONDS_AT_RISK:
            self.flush()

    def flush(self) -> None:
        """Save all that is waiting."""
        for block in dict.fromkeys(chunk[:2] for chunk in self._pending):
            parts = [
                chunk[3] | {"items": chunk[2]} for chunk in self._pending if chunk[:2] == block
            ]
            arrays = {name: _joined([part[name] for part in parts]) for name in parts[0]}
            save = np.savez_compressed if "action" in arrays else np.savez
            with replacing(self.chunks / f"{self.fingerprint}-{uuid.uuid4().hex[:12]}.npz") as file:
                save(file, block=block, allow_pickle=False, **arrays)
            self._pending = [chunk for chunk in self._pending if chunk[:2] != block]
        self._saved_at = time.monotonic()

    def finish(self, results: xr.Dataset) -> None:
        """Write the results and their summary."""
        save_results(results, self.folder / FILE_NAME)
        with replacing(self.folder / SUMMARY_NAME) as file:
            summarize(results).to_csv(file, index=False)

    def _holds_another(self) -> bool:
        owners = {path.name.split("-")[0] for path in self.chunks.glob("[!.]*")}
        if owners:
            return owners != {self.fingerprint}
        if not (self.folder / FILE_NAME).exists():
            return (self.folder / SUMMARY_NAME).exists()
        try:
            return bool(load_results(self.folder).attrs["fingerprint"] != self.fingerprint)
        except InputError:
            return True


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    """Join along the first axis; trajectories are padded to the longest."""
    widest = np.max([array.shape for array in arrays], axis=0)
    pads = ([(0, 0), *((0, extra) for extra in (widest - array.shape)[1:])] for array in arrays)
    return np.concatenate([np.pad(array, pad) for array, pad in zip(arrays, pads, strict=True)])

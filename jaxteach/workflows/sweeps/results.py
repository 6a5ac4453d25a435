"""Where a sweep's episodes are gathered, and the labelled dataset that they become."""

import json
import math
from dataclasses import fields
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from jaxteach.core.engine.outcome import Outcome, Status
from jaxteach.core.engine.streams import EpisodeId
from jaxteach.workflows.sweeps import coordinates
from jaxteach.workflows.sweeps.experiment import Experiment
from jaxteach.workflows.sweeps.room import require_steps, require_totals
from jaxteach.workflows.sweeps.runner import EpisodeArrays, Items

AXES = "teacher", "instance", "learner", "start", "seed", "repeat"
TOTALS = tuple(field.name for field in fields(Outcome))


class ResultsBuilder:
    """Every episode's totals, on the axes `AXES`. A status of 0 marks one that has not run.

    Within one teacher and instance, items are numbered by seed first, so that more seeds leave the
    numbers of the others alone. Instances with fewer learners or other starts leave gaps.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        outlines, run = experiment.outlines, experiment.run
        self.starts = list(dict.fromkeys(start for one in outlines for start in one.starts))
        position = {start: column for column, start in enumerate(self.starts)}
        self._columns = [np.array([position[start] for start in one.starts]) for one in outlines]
        self.shape = (
            len(experiment.rows),
            len(outlines),
            max(len(one.theta) for one in outlines),
            len(self.starts),
            run.seeds,
            run.repeats,
        )
        items = [self.items(instance) for instance in range(len(outlines))]
        self.episodes, self.most_items = sum(items) * self.shape[0] * run.repeats, max(items)
        require_totals(math.prod(self.shape))
        self.totals = {
            name: np.full(self.shape, np.nan, run.dtype)
            if name.endswith("cost")
            else np.zeros(self.shape, np.int32)
            for name in TOTALS
        }
        self.optimal_cost = np.full(self.shape[1:4], np.nan)
        self._trajectories: list[tuple[tuple[Any, ...], EpisodeArrays]] = []

    def require_steps(self, bytes_an_episode: int) -> None:
        """Refuse a job whose trajectories would not fit."""
        require_steps(math.prod(self.shape), bytes_an_episode)

    def items(self, instance: int) -> int:
        """Return how many runs of episodes each teacher makes on an instance."""
        return math.prod(self._grid(instance))

    def done(self, row: int, instance: int) -> NDArray[np.bool_]:
        """Return which items have run."""
        status = self.totals["status"][row, instance, : self._grid(instance)[1], ..., -1]
        return np.asarray(np.moveaxis((status > 0)[:, self._columns[instance]], -1, 0).reshape(-1))

    def episode_ids(self, instance: int, items: Items) -> EpisodeId:
        """Name the episodes of `items`, on a new last axis."""
        seed, learner, start = self._parts(instance, items[..., None])
        state = np.array(self.experiment.outlines[instance].starts)[start]
        parts: Any = np.broadcast_arrays(learner, state, seed, np.arange(self.shape[-1]))
        return EpisodeId(*(part.astype(np.int32) for part in parts))

    def put(self, row: int, instance: int, items: Items, records: EpisodeArrays) -> None:
        """Enter episodes. Those of seeds beyond this run's are left out."""
        if not (wanted := items < self.items(instance)).all():
            items, records = items[wanted], {name: array[wanted] for name, array in records.items()}
        place = self._place(row, instance, items)
        # One flat index serves all the totals, and is far quicker than five.
        flat = np.ravel_multi_index(place, self.shape[:-1])
        for name in TOTALS:
            self.totals[name].reshape(-1, self.shape[-1])[flat] = records[name]
        if steps := {name: array for name, array in records.items() if name not in TOTALS}:
            self._trajectories.append((place, steps))

    def get(self, row: int, instance: int, items: Items) -> EpisodeArrays:
        """Return the totals of `items`."""
        place = self._place(row, instance, items)
        return {name: array[place] for name, array in self.totals.items()}

    def put_optimum(self, instance: int, values: NDArray[Any]) -> None:
        """Enter V*, `[L, S]`, which may be padded."""
        starts = list(self.experiment.outlines[instance].starts)
        count = self._grid(instance)[1]
        self.optimal_cost[instance, :count][:, self._columns[instance]] = values[:count, starts]

    def dataset(self) -> xr.Dataset:
        """Return everything, labelled."""
        rows, outlines = self.experiment.rows, self.experiment.outlines
        theta = np.full((*self.shape[1:3], max(one.theta.shape[1] for one in outlines)), np.nan)
        for instance, outline in enumerate(outlines):
            count, size = outline.theta.shape
            theta[instance, :count, :size] = outline.theta
        results = xr.Dataset(
            {name: (AXES, array) for name, array in self.totals.items()}
            | self._padded_trajectories()
            | {
                "optimal_cost": (AXES[1:4], self.optimal_cost),
                "theta": ((*AXES[1:3], "component"), theta),
            },
            coords={axis: np.arange(size) for axis, size in zip(AXES, self.shape, strict=True)}
            | {"teacher": [row.label for row in rows], "start": self.starts}
            | {"kind": ("teacher", [row.kind for row in rows])}
            | {"settings": ("teacher", [json.dumps(row.settings) for row in rows])},
        )
        if not theta.size:  # no learner is a table
            results = results.drop_vars(["optimal_cost", "theta"])
        if any(white_box := [bool(row.given.white_box) for row in rows]):
            results.coords["white_box"] = "teacher", white_box
        if any(one.shares is not None for one in outlines):
            results.coords["share"] = AXES[1:3], coordinates.shares(self.experiment, self.shape[2])
        for name, column in coordinates.of_teachers(self.experiment):
            if name not in results.variables and name not in results.dims:
                results.coords[name] = "teacher", column
        taken = {*results.variables, *results.dims}
        for name, column in coordinates.of_instances(self.experiment, taken).items():
            results.coords[name] = "instance", column
        if all(one.sampled for one in outlines):
            results.attrs["unit"] = "learner"
        results["status"].attrs = {
            "flag_masks": [flag.value for flag in Status],
            "flag_meanings": " ".join(str(flag.name).lower() for flag in Status),
        }
        return results if self.shape[-1] > 1 else results.isel(repeat=0, drop=True)

    def _grid(self, instance: int) -> tuple[int, int, int]:
        outline = self.experiment.outlines[instance]
        return self.experiment.run.seeds, len(outline.theta), len(outline.starts)

    def _parts(self, instance: int, items: Items) -> tuple[Items, Items, Items]:
        # Not `np.unravel_index`: NumPy 2.4 gets it wrong on a long array whose last axis is 1.
        _, learners, starts = self._grid(instance)
        return items // (learners * starts), items // starts % learners, items % starts

    def _place(self, row: int, instance: int, items: Items) -> tuple[Any, ...]:
        seed, learner, start = self._parts(instance, items)
        return row, instance, learner, self._columns[instance][start], seed

    def _padded_trajectories(self) -> dict[str, tuple[tuple[str, ...], NDArray[Any]]]:
        """Pad to the longest episode, with −1 for integers and NaN for the rest."""
        longest, padded = max(self.totals["steps"].max(), 1), {}
        for name in dict.fromkeys(name for _, steps in self._trajectories for name in steps):
            pieces = [
                (place, steps[name][:, :, :longest])
                for place, steps in self._trajectories
                if name in steps
            ]
            # One instance's observations may have more axes than another's.
            axes = max(piece.ndim for _, piece in pieces)
            pieces = [(at, np.expand_dims(one, [*range(one.ndim, axes)])) for at, one in pieces]
            inner = np.max([piece.shape[3:] for _, piece in pieces], axis=0).astype(int)
            dtype = np.result_type(*{piece.dtype for _, piece in pieces}, np.int8)
            blank = np.nan if dtype.kind == "f" else -1
            array = np.full((*self.shape, longest, *inner), blank, dtype)
            for place, piece in pieces:
                array[(*place, *map(slice, piece.shape[1:]))] = piece
            array[np.arange(longest) >= self.totals["steps"][..., None]] = blank
            padded[name] = (*AXES, "step", *(f"{name}_{axis}" for axis in range(len(inner)))), array
        return padded

"""A log as counts of cells, the outcomes of each state-instruction pair."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from jaxteach.core.problem.problem import Problem
from jaxteach.host.checks.values import Floats
from jaxteach.workflows.logs.models.curves import Curve
from jaxteach.workflows.logs.reading.log import Integers, Log

FOLDS = 5
FEW_ROWS = 10
FEW_LEARNERS = 20


@dataclass
class Cells:
    """The cells of one pair are adjacent.

    Attributes:
        of_row: Each row's cell.
        pair: Each cell's pair, `[C]`.
    """

    log: Log
    of_row: Integers
    pair: Integers

    @cached_property
    def counts(self) -> Any:
        """A sparse matrix, `[learners, C]`."""
        places = self.log.codes["learner"], self.of_row
        shape = len(self.log.names["learner"]), len(self.pair)
        return sparse.csr_array((np.ones(len(self.of_row)), places), shape)

    def folds(self, seed: int) -> Any:
        """Return who trains each fold, and then everyone, `[learners, FOLDS + 1]`."""
        fold = np.random.default_rng(seed).permutation(self.counts.shape[0]) % FOLDS
        return fold[:, None] != np.arange(FOLDS + 1)

    def joint(self, tables: Floats, shares: Floats, learners: Any = slice(None)) -> Floats:
        """Return log wₖ·Πpₖ, `[learners, K]`, for `tables`, `[C, K]`."""
        return np.asarray(self.counts[learners] @ np.log(tables) + np.log(shares))


class Tabular(Cells):
    """Cells whose tables make a teaching problem."""

    def problem(self, tables: Floats) -> tuple[Problem, int]:
        """Return the problem whose components are `tables`, `[C, K]`, and its start."""
        raise NotImplementedError

    def events(self) -> Integers:
        """Return one cell of each pair, on which to check calibration."""
        raise NotImplementedError

    def progress(self) -> Curve:
        """Return what each learner gives to a learning curve."""
        raise NotImplementedError

    def note_thin_pairs(self, names: dict[int, str]) -> None:
        """Warn of those of the named pairs that have few rows."""
        rows = np.bincount(self.pair[self.of_row], minlength=self.pair[-1] + 1)
        if thin := sorted((pair for pair in names if rows[pair] < FEW_ROWS), key=rows.__getitem__):
            some = "; ".join(f"{names[pair]} has {rows[pair]}" for pair in thin[:3])
            self.log.notes.append(
                f"too little data: {len(thin):,} of {len(names):,} state-instruction pairs have "
                f"under {FEW_ROWS} rows ({some})"
            )

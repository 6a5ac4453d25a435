"""A transition log on a problem whose features are known."""

from typing import Any

import jax
import numpy as np
from scipy.special import logsumexp

from jaxteach.core.problem.features import SparseFeatures
from jaxteach.core.problem.problem import Problem
from jaxteach.core.teachers.particles import draw_particles
from jaxteach.errors import ConvergenceError, InputError
from jaxteach.host.checks.values import Floats
from jaxteach.host.runtime.batching import map_on_devices
from jaxteach.host.runtime.machine import local_devices
from jaxteach.workflows.logs.likelihoods.theta import most_likely
from jaxteach.workflows.logs.models.cells import FOLDS, Cells
from jaxteach.workflows.logs.models.transition_cells import ROLES, earliest, renumber, triples
from jaxteach.workflows.logs.reading.log import Log

PARTICLES = 256
_LEAST_CHANCE = 1e-12


class KnownFeatures(Cells):
    """The distinct transitions of a log. Each has the chance `features`·θ + `jumps`."""

    def __init__(self, log: Log, problem: Problem) -> None:
        renumber(log, problem)
        log.drop(np.append(problem.goal, True)[log.codes["state"]], "starts at a goal")
        self.problem, (self.moves, *cells) = problem, triples(log)
        super().__init__(log, *cells)
        state, action, landing = self.moves
        playable = np.pad(problem.playable, ((0, 1), (0, 0)))[state, action]
        state, weights = np.where(playable, state, 0), np.asarray(problem.features.components)
        if isinstance(problem.features, SparseFeatures):
            there = problem.features.successors[state, action] == landing[:, None]
            features = np.sum(weights[:, state, action] * there, axis=-1).T
        else:
            inside = landing < problem.num_states
            features = (weights[:, state, action, landing * inside] * inside).T
        discount = float(problem.discount)
        self.features: Floats = discount * features * playable[:, None]
        self.jumps: Floats = (1 - discount) * (landing == problem.jump_target) * playable
        self.possible = self.features @ problem.feasible.base_point() + self.jumps > 1e-15

    def refuse_the_impossible(self) -> None:
        """Name the first row that no θ explains."""
        if (rows := ~self.possible[self.of_row]).any():
            row, names = earliest(self.log, rows), self.log.names
            state, action, landing = (self.log.codes[role][row] for role in ROLES)
            raise InputError(
                f"row {self.log.numbers[row]}: no component allows the transition from "
                f"{names['state'][state]!r} under {names['action'][action]!r} to "
                f"{names['state'][landing]!r}; {rows.sum():,} of the rows are impossible"
            )

    def chances(self, thetas: Floats) -> Floats:
        """Return `[C, N]` chances, for `[N, d]`."""
        return np.asarray(np.maximum(self.features @ thetas.T + self.jumps[:, None], _LEAST_CHANCE))

    def most_likely(self, groups: Any) -> Floats:
        """Return the θ of each group of learners, `[learners, groups]` booleans."""
        # Padded to a power of two, logs of about one size share a compiled program.
        spare = 2 ** len(self.pair).bit_length() - len(self.pair)
        features, jumps, counts = (
            np.concatenate([part, np.zeros((spare, *part.shape[1:]))])
            for part in (self.features, self.jumps, self.counts.T @ groups.astype(float))
        )
        shared, devices = (features, jumps, self.problem.feasible.vertices()), local_devices(None)
        with jax.enable_x64(True):
            thetas, found = map_on_devices(
                most_likely, shared, counts.T, devices, width=1, phase="fitting the folds"
            )
        if not found.all():
            raise ConvergenceError("the search for the most likely θ stopped short")
        return np.asarray(thetas)

    def held_out(self, folds: Any, thetas: Floats, spreads: list[float]) -> dict[str, float]:
        """Score each fold's learners under its prior, and under its θ0 alone."""
        totals = {"model": 0.0, "pooled": 0.0}
        for theta, spread, trained in zip(thetas[:FOLDS], spreads, folds.T, strict=False):
            for name, delta0 in (("model", spread), ("pooled", 0)):
                points, weights = draw_particles(self.problem.feasible, theta, delta0, PARTICLES)
                joint = [
                    logsumexp(self.joint(self.chances(points[at]), weights[at], ~trained), axis=1)
                    for at in np.array_split(np.arange(len(points)), -(-len(points) // 32))
                ]
                totals[name] += float(logsumexp(joint, axis=0).sum() / len(self.of_row))
        return totals

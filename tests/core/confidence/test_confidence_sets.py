"""One suite for every `ConfidenceSet`: the built-in ones, and the one that the manual writes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr

import jaxteach
from jaxteach.core.confidence.ellipsoid import RidgeEllipsoid
from jaxteach.core.confidence.likelihood import LikelihoodEllipsoid
from jaxteach.core.confidence.protocol import Values
from tests.helpers import ROOT, SMALL, code_blocks, simulated_log

exec(code_blocks(ROOT / "docs/confidence-sets.md", "python")[0], MANUAL := {"__name__": __name__})
THETA, THETA0 = np.array([0.9, 0.1]), np.array([0.5, 0.5])
CANDIDATES = np.column_stack([np.linspace(0, 1, 11), np.linspace(1, 0, 11)])
SETS = {
    "Lemma 1": RidgeEllipsoid(jnp.float32(1), jnp.float32(0.6), value_bound=1.0, radius_scale=0.5),
    "likelihood": LikelihoodEllipsoid(jnp.float32(0.5), 0.01),
    "the manual's": MANUAL["Likely"](CANDIDATES),
}


@pytest.mark.parametrize("name", SETS)
def test_a_set_keeps_theta_and_shrinks(name):
    confidence, problem = SETS[name], jax.tree.map(jnp.asarray, SMALL.problem)
    log = simulated_log(SMALL.problem, np.tile(THETA, (400, 1)))[:2000]
    moves = jaxteach.Transition(*log.to_numpy().T[1:], log.next_state.to_numpy() == 4)
    objectives = np.random.default_rng(0).random((2, 3, 4))

    def step(statistics, row):
        steps, transition = row
        region = confidence.region(problem, statistics, steps)
        seen = {
            "minimum": region.minimum(objectives),
            "covers": confidence.covers_feasible(problem, statistics, steps),
            "information": confidence.information(statistics),
        }
        values = Values((jnp.arange(5) % 2.0).__getitem__)
        updated = confidence.update(problem, statistics, transition, values)
        return updated, seen | {key: vars(region)[key] for key in ("nearest", "empty", "whole")}

    first = confidence.init(problem, jnp.asarray(THETA0), jnp.float32(0.6))
    seen = jax.tree.map(np.asarray, jax.lax.scan(step, first, (jnp.arange(2000), moves))[1])
    truth, least = np.tensordot(THETA, objectives, 1), objectives.min(axis=0)
    assert np.all((least - 1e-6 <= seen["minimum"]) & (seen["minimum"] <= truth + 1e-6))
    assert np.mean(truth - seen["minimum"][-1]) < 0.3 * np.mean(truth - least)
    assert not seen["empty"].any()
    assert seen["whole"][seen["covers"]].all()
    assert np.allclose(seen["minimum"][seen["whole"]], least, atol=1e-6)
    assert seen["information"][-1] > seen["information"][0] + np.log(2)
    assert seen["nearest"][-1] == pytest.approx(THETA, abs=0.11)


@pytest.mark.filterwarnings("ignore:.*missed B")
def test_the_default_is_the_ellipsoid_of_the_released_options():
    settings = {"lam": 2.0, "delta0": 0.7, "value_bound": 8.0}
    ellipsoid = RidgeEllipsoid(**settings, delta=0.2, radius_scale=0.02)
    teachers = [
        jaxteach.OptimisticTeacher(**settings, delta=0.2, radius_scale=0.02),
        jaxteach.OptimisticTeacher(**settings, confidence=ellipsoid),
    ]
    results = jaxteach.sweep(SMALL, teachers, seeds=20, repeats=2).reset_coords(drop=True)
    assert results.cut_plans.sum() > results.plans.sum() / 4
    xr.testing.assert_equal(*(results.isel(teacher=row, drop=True) for row in (0, 1)))


def test_anything_else_is_refused():
    with pytest.raises(jaxteach.InputError, match="confidence must be a ConfidenceSet"):
        jaxteach.sweep(SMALL, jaxteach.OptimisticTeacher(confidence=0.9))

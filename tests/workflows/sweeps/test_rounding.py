"""A folder is still its experiment's after another processor's rounding, and no other's."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import xarray as xr

import jaxteach
from jaxteach import InputError, TeachingWarning
from jaxteach.workflows.sweeps.experiment import Experiment, RunOptions, TeacherSpec
from jaxteach.workflows.sweeps.signatures import Signature
from tests.helpers import ROOT
from tests.workflows.sweeps.folders import (
    EPISODES_A_SEED,
    SCENARIO,
    as_released,
    contents,
    rounded,
    run,
    with_components,
)

RANDOM = jaxteach.RandomTeacher()


def nudged(components, state=0, action=0, by=1e-6):
    row = components[0, state, action]
    row[np.argsort(row)[-2:]] += by, -by
    return components


def same(first, second):
    one, other = (
        Signature.of(Experiment.of([scenario], [TeacherSpec(teacher)], RunOptions(dtype="float64")))
        for scenario, teacher in (first, second)
    )
    return one.matches(other.text)


def test_a_signature_sees_one_probability_of_millions():
    large = jaxteach.builtin("regression", states=300)
    assert same((large, RANDOM), (with_components(large, rounded), RANDOM))
    for state in (0, 150, 298):
        changed = with_components(large, lambda components, at=state: nudged(components, at))
        assert not same((large, RANDOM), (changed, RANDOM))


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
@pytest.mark.parametrize("spread", [1, 1e12])
def test_a_signature_sees_one_cost_in_any_units(unit, spread):
    def costing(cost):
        problem = SCENARIO.problem.replace(cost=cost)
        return SCENARIO.replace(problem=problem, learner=SCENARIO.learner.theta), RANDOM

    cost = unit * np.array(SCENARIO.problem.cost)
    cost[1:] *= spread
    assert same(costing(cost), costing(rounded(cost)))
    assert not same(costing(cost), costing(cost * (1 + 1e-6)))
    changed = cost.copy()
    changed[0, 0] *= 1 + 1e-6
    assert not same(costing(cost), costing(changed))


def test_a_signature_sees_a_teachers_settings_and_particles():
    def thompson(**settings):
        return SCENARIO, jaxteach.ThompsonTeacher(**settings)

    drawn = thompson(theta0=[0.3, 0.7], delta0=0.2)
    assert same(drawn, thompson(theta0=rounded(np.array([0.3, 0.7])), delta0=rounded(0.2)))
    assert not same(drawn, thompson(theta0=[0.3, 0.7], delta0=0.200001))
    assert not same(drawn, (SCENARIO, jaxteach.BayesianTeacher(theta0=[0.3, 0.7], delta0=0.2)))
    particles = np.random.default_rng(0).dirichlet([1, 1], 100)
    changed = particles.copy()
    changed[57] += 1e-6, -1e-6
    assert same(thompson(particles=particles), thompson(particles=rounded(particles)))
    assert not same(thompson(particles=particles), thompson(particles=changed))


@pytest.mark.parametrize("lost", ["results.nc", "chunks/*"])
def test_a_folder_resumes_after_rounding_and_refuses_a_slight_change(tmp_path, lost):
    first = run(tmp_path)
    for path in tmp_path.glob(lost):
        path.unlink()
    before = contents(tmp_path)
    with pytest.raises(InputError, match="another experiment"):
        run(tmp_path, scenario=with_components(SCENARIO, nudged))
    assert contents(tmp_path) == before
    elsewhere = with_components(SCENARIO, rounded)
    assert run(None, scenario=elsewhere).fingerprint != first.fingerprint
    resumed = run(tmp_path, 7, elsewhere)
    assert resumed.episodes_resumed == 4 * EPISODES_A_SEED
    xr.testing.assert_allclose(resumed, run(None, 7))
    assert run(tmp_path, 7).episodes_resumed == 7 * EPISODES_A_SEED


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_folder_with_no_signature_resumes_if_all_comes_out_the_same(tmp_path, dtype):
    resume = partial(run, tmp_path, dtype=dtype)
    resume()
    as_released(tmp_path)
    before = contents(tmp_path)
    every_state = with_components(SCENARIO, lambda table: 0.999999 * table + 1e-6 * table[::-1])
    # An instruction that the optimal teacher never gives leaves V* as it was. Only the
    # episodes show its change, to the digits that their dtype has.
    worse = 1 - int(jaxteach.solve(SCENARIO.problem, [0.9, 0.1]).policy[0])
    assert worse != jaxteach.solve(SCENARIO.problem, [0.2, 0.8]).policy[0]
    slight = 1e-6 if dtype == "float64" else 1e-4
    unseen = with_components(SCENARIO, lambda table: nudged(table, action=worse, by=slight))
    for change in ({"scenario": every_state}, {"scenario": unseen}, {"max_steps": 9999}):
        with pytest.raises(InputError, match="another experiment"):
            resume(**change)
    assert contents(tmp_path) == before
    elsewhere = with_components(SCENARIO, rounded)
    with pytest.warns(TeachingWarning, match="to the last bit"):
        assert resume(scenario=elsewhere).episodes_resumed == 4 * EPISODES_A_SEED
    assert resume(scenario=elsewhere).episodes_resumed == 4 * EPISODES_A_SEED


def test_a_signature_survives_another_processors_blas():
    script = """
import jaxteach
from jaxteach.workflows.sweeps.experiment import Experiment, RunOptions, TeacherSpec
from jaxteach.workflows.sweeps.signatures import Signature
scenarios = [jaxteach.builtin(name) for name in ("regression", "signed")]
teachers = [TeacherSpec(jaxteach.ThompsonTeacher())]
signature = Signature.of(Experiment.of(scenarios, teachers, RunOptions()))
"""
    theirs = subprocess.check_output(
        [sys.executable, "-c", script + "print(signature.text)"],
        cwd=ROOT,
        env=os.environ | {"OPENBLAS_CORETYPE": "Sandybridge"},
    )
    exec(script, ours := {})
    assert ours["signature"].matches(theirs.decode())

"""What labels a sweep's results."""

import shutil

import numpy as np
import pytest
import xarray as xr

import jaxteach
from jaxteach.host.files.results import save_results
from jaxteach.workflows.sweeps.experiment import Experiment, RunOptions
from jaxteach.workflows.sweeps.fingerprints import fingerprint
from jaxteach.workflows.sweeps.labels import TeacherSpec
from jaxteach.workflows.sweeps.results import ResultsBuilder
from jaxteach.workflows.sweeps.signatures import Signature
from tests.helpers import SMALL, Wrapper

RANDOM = jaxteach.RandomTeacher()


class Network(jaxteach.RandomTeacher):
    weights: dict


def experiment(scenarios, *teachers):
    return Experiment.of(scenarios, [*map(TeacherSpec, teachers or [RANDOM])], RunOptions(seeds=1))


def unrun(scenarios, *teachers):
    return ResultsBuilder(experiment(scenarios, *teachers)).dataset()


def on_instances(results):
    own = (name for name, one in results.coords.items() if one.dims == ("instance",))
    return {name: results[name].values.tolist() for name in own if name != "instance"}


def test_what_varies_is_a_coordinate():
    results = unrun([jaxteach.builtin("styles", levels=2, types=types) for types in (2, 3)])
    assert on_instances(results) == {"types": [2, 3], "components": [2, 3]}
    assert "share" not in results.coords
    assert "unit" not in results.attrs
    assert on_instances(unrun([SMALL, SMALL])) == {}
    spelt_out = jaxteach.builtin("styles", levels=4, types=2, discount=0.95, matched=[0.8, 0.2, 0])
    assert on_instances(unrun([SMALL, spelt_out])) == {}
    assert on_instances(unrun({"only": SMALL})) == {"scenario": ["only"]}


def test_any_label_survives_saving(tmp_path):
    first = {"noise": 0.5, "größe": "", "big": 2**53 + 1, "mixed": 1, "rates": [1, 2], "on": True}
    second = {"größe": "a/b, 李\n", "big": 0.5, "mixed": "one", "rates": [2, 1]}
    results = unrun({"\0\udc80": SMALL.replace(options=first), "": SMALL.replace(options=second)})
    save_results(results.assign_attrs(fingerprint="", format=1), tmp_path / "results.nc")
    expected = {
        "scenario": [r"\x00\udc80", ""],
        "noise": [0.5, np.nan],
        "größe": ["", "a/b, 李\n"],
        "big": [str(2**53 + 1), "0.5"],
        "mixed": ["1", "one"],
        "rates": ["[1, 2]", "[2, 1]"],
        "on": ["true", ""],
    }
    np.testing.assert_equal(on_instances(jaxteach.load_results(tmp_path)), expected)


def test_an_option_never_takes_a_name_that_is_in_use():
    results = jaxteach.sweep(SMALL, [RANDOM, jaxteach.OptimalTeacher()], seeds=100)
    tables = jaxteach.summarize, jaxteach.paired_differences, jaxteach.regret
    columns = [column for table in tables for column in table(results)]
    names = {*results.variables, *results.dims, *results.attrs, *columns, "repeat", "lam"}
    scenarios = [SMALL.replace(options=dict.fromkeys(names, value)) for value in (1, 2)]
    labelled = unrun(scenarios, *(jaxteach.OptimisticTeacher(lam=lam) for lam in (2, 3)))
    assert on_instances(labelled) == {f"instance_{name}": [1, 2] for name in names}
    assert labelled.lam.values.tolist() == [2, 3]


def test_shares_sum_to_one_in_each_instance():
    results = unrun([SMALL.replace(shares=[1, 3]), jaxteach.sample_learners(SMALL, 4)])
    np.testing.assert_allclose(results.share, [[0.25, 0.75, 0, 0], [0.25] * 4])
    assert results.share.dims == ("instance", "learner")
    assert unrun([jaxteach.sample_learners(SMALL, 4)]).unit == "learner"


def test_labels_and_shares_are_no_part_of_an_experiments_identity():
    changed = {"shares": np.array([0.1, 0.9]), "sampled": True, "options": {"noise": 1}}
    plain, named = experiment(SMALL), experiment({"a": jaxteach.Scenario(**vars(SMALL) | changed)})
    assert fingerprint(plain.configuration()) == fingerprint(named.configuration())
    assert Signature.of(plain) == Signature.of(named)


@pytest.mark.parametrize("seeds", [100, 90])
def test_a_resumed_folder_gets_the_current_labels(tmp_path, seeds):
    before = jaxteach.sweep([SMALL.replace(sampled=True)], RANDOM, seeds=100, out=tmp_path)
    after = jaxteach.sweep({"a": SMALL.replace(shares=[1, 3])}, RANDOM, seeds=seeds, out=tmp_path)
    saved = jaxteach.load_results(tmp_path)
    assert after.episodes_resumed == after.cost.size
    assert on_instances(saved) == {"scenario": ["a"]}
    assert saved.share.values.tolist() == [[0.25, 0.75]]
    assert "unit" not in saved.attrs
    assert np.array_equal(saved.cost, before.cost)


@pytest.mark.parametrize("axis", ["teacher", "seed", "instance"])
def test_results_with_the_same_options_join(axis):
    def part(*noises):
        return unrun([SMALL.replace(options={"noise": noise}) for noise in noises])

    parts = [part(1, 2), part(3, 4) if axis == "instance" else part(1, 2)]
    joined = xr.concat(parts, axis, data_vars="minimal", coords="different", compat="equals")
    assert on_instances(joined) == {"noise": [1, 2, 3, 4][: joined.sizes["instance"]]}


def test_weights_get_short_labels_that_differ():
    weights = np.random.default_rng(0).normal(size=(6, 8))
    networks = [Network({"W": weights + nudge, "b": np.zeros(8)}) for nudge in (0, 1e-9)]
    results = unrun(SMALL, *networks, *map(Wrapper, networks))
    for name in "teacher", "settings":
        assert len(set(results[name].values)) == 4
        assert max(map(len, results[name].values)) < 50
    assert not any(label.endswith("(2)") for label in results.teacher.values)


def test_inner_teachers_and_short_lists_are_written_out():
    inner = jaxteach.OptimisticTeacher(theta0=[1 / 3, 2 / 3], lam=3, delta=0.05, radius_scale=0.25)
    assert unrun(SMALL, Wrapper(Wrapper(inner)), Wrapper(RANDOM)).teacher.values.tolist() == [
        "Wrapper inner=Wrapper(inner=optimistic(theta0=[0.333333, 0.666667], lam=3, delta=0.05, "
        "radius_scale=0.25))",
        "Wrapper inner=random",
    ]


class Guessing(jaxteach.RandomTeacher):
    def prepare(self, key, problem):
        return problem

    def act(self, key, problem, state, position):
        return 0, state

    def inspect(self, problem, state):
        return {"estimate": np.ones(problem.num_components, np.float32)}


def test_estimates_share_thetas_axis_and_take_no_more_room(tmp_path):
    scenarios = [SMALL, jaxteach.builtin("styles", levels=4, types=3, discount=0.95)]

    def run():
        how = {"seeds": 2, "max_steps": 500, "trajectories": True, "out": tmp_path}
        return jaxteach.sweep(scenarios, Guessing(), **how)

    first = run()
    shutil.rmtree(tmp_path / "chunks")
    resumed = run()
    assert resumed.episodes_resumed == np.count_nonzero(first.status)
    for results in first, resumed, jaxteach.load_results(tmp_path):
        xr.testing.assert_equal(results, first)
        assert np.shares_memory(results.estimate.values, results.teacher_estimate.values)
    assert first.teacher_estimate.dims[-1] == "teacher_estimate_0"
    errors = (first.estimate - first.theta).isel(teacher=0, start=0, seed=0, step=0)
    np.testing.assert_allclose(errors, 1 - first.theta)
    with xr.open_dataset(tmp_path / "results.nc") as saved:
        assert "estimate" not in saved


def test_a_sampled_scenario_does_not_widen_the_intervals_of_a_fixed_one():
    with pytest.warns(jaxteach.TeachingWarning, match="only some scenarios have sampled learners"):
        results = jaxteach.sweep([SMALL, SMALL.replace(sampled=True)], RANDOM, seeds=100)
    assert "unit" not in results.attrs

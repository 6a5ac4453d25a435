"""Instances are built when they are needed, and a job that cannot fit is refused early."""

import functools
import weakref
from collections.abc import Sequence

import pytest
import xarray as xr

import jaxteach
from jaxteach import InputError
from jaxteach.host.catalog import learners
from jaxteach.host.runtime import machine
from jaxteach.host.runtime.limits import MemoryLimit
from jaxteach.workflows.sweeps import lazy_scenarios
from jaxteach.workflows.sweeps.experiment import Experiment, RunOptions, TeacherSpec
from jaxteach.workflows.sweeps.experiment_file import load_experiment
from jaxteach.workflows.sweeps.sweep import run_sweep
from tests.helpers import ROOT

RANDOM = '[[teacher]]\nkind = "random"\n'
SPECS = [TeacherSpec(jaxteach.RandomTeacher())]


@pytest.fixture
def built(monkeypatch):
    """Return a list that gains a weak reference to the features of each regression built."""
    references, regression = [], learners.BUILDERS["regression"]

    @functools.wraps(regression)
    def counted(**options):
        scenario = regression(**options)
        references.append(weakref.ref(scenario.problem.features.components))
        return scenario

    monkeypatch.setitem(learners.BUILDERS, "regression", counted)
    return references


@pytest.fixture
def all_large(monkeypatch):
    monkeypatch.setattr(lazy_scenarios, "_KEPT_BYTES", 0)
    monkeypatch.setattr(lazy_scenarios, "_COLLECTED_BYTES", 0)


@pytest.fixture
def limit(monkeypatch):
    def limit(size):
        monkeypatch.setattr(machine, "memory_limits", lambda: [MemoryLimit(size, "it", "Nothing")])

    return limit


@pytest.fixture
def file(tmp_path):
    def file(seeds, rest="[run]\nseeds = 2\n" + RANDOM):
        text = f'[problem]\nbuiltin = "regression"\nstates = 12\nseed = {list(seeds)}\n{rest}'
        (tmp_path / "experiment.toml").write_text(text)
        return tmp_path / "experiment.toml"

    return file


class Regressions(Sequence):
    def __len__(self):
        return 6

    def __getitem__(self, seed):
        return jaxteach.builtin("regression", states=12, seed=seed)


def test_small_instances_are_built_once(file, built):
    jaxteach.run_experiment(file(range(6)))
    assert len(built) == 6


@pytest.mark.usefixtures("all_large")
@pytest.mark.parametrize("source", ["file", "sequence"])
def test_large_instances_are_dropped_and_give_the_same_results(file, built, source):
    experiment = (
        load_experiment(file(range(6)))
        if source == "file"
        else Experiment.of(Regressions(), SPECS, RunOptions(seeds=2))
    )
    held = []
    results = run_sweep(
        experiment, None, None, lambda *_: held.append(sum(one() is not None for one in built))
    )
    assert max(held) <= 2
    assert len(built) == 2 * 6
    listed = [Regressions()[seed] for seed in range(6)]
    xr.testing.assert_allclose(results, jaxteach.sweep(listed, SPECS[0].teacher, seeds=2))


@pytest.mark.usefixtures("all_large")
def test_a_file_that_changes_during_a_sweep_is_refused(tmp_path):
    text = (ROOT / "examples/fractions.json").read_text()
    for name in "ab":
        (tmp_path / f"{name}.json").write_text(text)
    (tmp_path / "e.toml").write_text(
        '[problem]\nfile = ["a.json", "b.json"]\n[learner]\ntheta = [1, 0]'
    )
    scenarios = load_experiment(tmp_path / "e.toml").scenarios
    assert [one.problem.discount for one in scenarios[::-1]] == [1, 1]
    (tmp_path / "b.json").write_text(text.replace("{", '{"discount": 0.9,', 1))
    with pytest.raises(InputError, match="instance 1 has changed"):
        scenarios[-1]


@pytest.mark.parametrize(
    ("rest", "message", "builds"),
    [
        ("[run]\nseeds = 1000", "the results of 165,000,000 episodes", 1),
        ("[run]\nseeds = 1\ntrajectories = true", "lower max_steps", 1),
        (f'[[teacher]]\nkind = "optimistic"\nlam = {[2] * 200}', "200 teachers for each of", 0),
        ('[[teacher]]\nkind = "thompson"\nnum_particles = 20000', "each of 5,000 instances", 1),
    ],
    ids=["episodes", "trajectories", "settings", "particles"],
)
def test_what_cannot_fit_is_refused_at_once(file, built, limit, rest, message, builds):
    limit(10**9)
    with pytest.raises(InputError, match=message):
        load_experiment(file(range(5000), rest))
    assert len(built) == builds


def test_a_bad_option_of_the_last_instance_is_refused_at_once(file, built):
    with pytest.raises(InputError, match=r"\[problem\]: regression: seed = -1"):
        load_experiment(file([0, 1, -1]))
    assert not built


def test_learners_too_many_to_solve_are_refused(limit):
    population = jaxteach.sample_learners(Regressions()[0].replace(starts=[1]), 500)
    limit(10**6)
    with pytest.raises(InputError, match="solving 500 learners"):
        Experiment.of(population, SPECS, RunOptions(seeds=1))


def test_instances_too_large_to_run_or_to_list_are_refused(limit):
    scenario = Regressions()[0]
    limit(scenario.problem.features.components.nbytes)
    with pytest.raises(InputError, match="running a problem of 12 states"):
        Experiment.of([scenario], SPECS, RunOptions())
    with pytest.raises(InputError, match="give a Sequence that builds each"):
        Experiment.of(iter([scenario, scenario]), SPECS, RunOptions())

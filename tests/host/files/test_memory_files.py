import dataclasses
import json

import jax
import numpy as np
import pytest

import jaxteach
from jaxteach.core.problem.memory.fsrs import DEFAULT_WEIGHTS
from jaxteach.host.scenarios.reviewer import WEIGHT_BOUNDS, make_reviewers
from jaxteach.workflows.logs.reading.calendar import Calendar
from tests.helpers import ROOT

EXAMPLE = ROOT / "examples/memory.json"
WEIGHTS = list(DEFAULT_WEIGHTS)


@pytest.fixture
def load(tmp_path):
    def load(**content):
        (path := tmp_path / "memory.json").write_text(json.dumps(content))
        return jaxteach.load_memory_model(path)

    return load


def numbers(model):
    return [leaf.tolist() for leaf in jax.tree.leaves(model.reviewers)]


def test_only_the_weights_are_needed_and_one_learner_is_saved_as_written(load, tmp_path):
    model = load(fsrs=WEIGHTS, goal_stability=None)
    assert (model.names, model.calendar, model.rows) == ([""], None, {})
    model.save(tmp_path / "saved.json")
    saved = json.loads((tmp_path / "saved.json").read_bytes())
    assert saved == json.loads(EXAMPLE.read_bytes()) | {"format": 1}


@pytest.mark.parametrize("names", [["Zoë"], ['a "b"\\\n', "007", "=1+1"]])
def test_saving_and_loading_changes_nothing(tmp_path, names):
    random, count = np.random.default_rng(0), len(names)
    reviewers = make_reviewers(
        random.uniform(*WEIGHT_BOUNDS, (count, 21)),
        random.uniform(1, 1000, count),
        random.uniform(1, 30, (count, 4)),
        random.dirichlet(np.ones(4), count),
        random.dirichlet(np.ones(3), count),
    )
    account = {"read": 3, "used": 2, "dropped": {"reschedule": 1}}, "as given", {"model": -0.4}
    model = jaxteach.MemoryModel(names, reviewers, Calendar(4.5, "Asia/Tokyo"), *account, ["note"])
    model.save(tmp_path / "model.json")
    loaded = jaxteach.load_memory_model(tmp_path / "model.json")
    assert numbers(loaded) == numbers(model)
    assert vars(dataclasses.replace(loaded, reviewers=reviewers)) == vars(model)
    assert ("learners" in json.loads((tmp_path / "model.json").read_bytes())) == (count > 1)


def test_learners_share_what_stands_beside_them(load):
    model = load(goal_stability=90, fsrs=WEIGHTS, learners={"b": {}, "a": {"goal_stability": 30}})
    assert (model.names, model.reviewers.goal_stability.tolist()) == (["b", "a"], [90, 30])


def test_rounding_is_forgiven(load):
    most = WEIGHT_BOUNDS[1].astype(np.float32).tolist()
    reviewers = load(fsrs=most, grade_chances_given_recall=[0.33] * 3).reviewers
    assert reviewers.grade_chances_given_recall[0] == pytest.approx([1 / 3] * 3, abs=1e-15)
    assert (reviewers.memory.weights <= WEIGHT_BOUNDS[1]).all()


def test_the_bounds_are_those_of_fsrs():
    oracle = pytest.importorskip("fsrs.scheduler")
    assert (WEIGHT_BOUNDS == [oracle.LOWER_BOUNDS_PARAMETERS, oracle.UPPER_BOUNDS_PARAMETERS]).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fsrs": None}, "needs `fsrs`"),
        ({"fsrs": WEIGHTS[:17]}, "17 weights, as FSRS-4.5 does"),
        ({"fsrs": WEIGHTS[:19]}, "19 weights, as FSRS-5 does"),
        ({"fsrs": WEIGHTS[:20]}, "fsrs needs 21 numbers, w0 to w20, not 20"),
        ({"fsrs": [*WEIGHTS[:20], 0]}, r"fsrs\[20\] is 0, .* between 0.1 and 0.8"),
        ({"fsrs": [*WEIGHTS[:20], np.nan]}, r"fsrs\[20\] is nan"),
        ({"fsrs": [*WEIGHTS[:20], "0.2"]}, r"fsrs\[20\] is '0.2', not a number"),
        ({"fsrs": [WEIGHTS, WEIGHTS]}, "put each under `learners`"),
        ({"goal_stability": 0.1}, "goal_stability must be above 0.1"),
        ({"goal_stability": 36_501}, "at most 36500"),
        ({"goal_stability": []}, "must be a finite number"),
        ({"goal_stabilty": 30}, "did you mean 'goal_stability'"),
        ({"cost_by_grade": [9, 3, 0, 3]}, r"cost_by_grade\[2\] must be above 0"),
        ({"cost_by_grade": 8}, "needs 4 numbers"),
        ({"first_grade_chances": [24, 9, 50, 17]}, "sums to 100, not 1"),
        ({"first_grade_chances": [-0.5, 0.5, 0.5, 0.5]}, "not a probability"),
        ({"grade_chances_given_recall": [0, 0.2, 0.6, 0.2]}, "3 numbers, for the grades 2 to 4"),
        ({"learners": []}, "learners must give"),
        ({"learners": {"ann": WEIGHTS}}, "learners: 'ann': expected"),
        ({"learners": {"ann": {"goal_stability": -1}}}, "learners: 'ann': goal_stability"),
        ({"fit": {"timezone": "Mars/Base"}}, "fit: unknown timezone"),
        ({"fit": {"notes": 3}}, "fit: .*notes"),
        ({"format": 2}, "upgrade jaxteach"),
    ],
)
def test_what_is_wrong_is_named(load, changes, message):
    with pytest.raises(jaxteach.InputError, match=f"memory.json: .*{message}"):
        load(**{"fsrs": WEIGHTS} | changes)


def test_the_two_kinds_of_model_are_not_mistaken_for_each_other(cli, tmp_path):
    for function in (jaxteach.load_model, jaxteach.load_problem):
        with pytest.raises(jaxteach.InputError, match=r"a memory model.*load_memory_model"):
            function(EXAMPLE)
    for ran in (cli("solve", EXAMPLE), cli("teach", EXAMPLE, "--lesson", tmp_path / "lesson.json")):
        assert (ran.status, "jaxteach schedule" in ran.err) == (2, True)
    with pytest.raises(jaxteach.InputError, match="a problem, not a memory model"):
        jaxteach.load_memory_model(ROOT / "examples/fractions.json")

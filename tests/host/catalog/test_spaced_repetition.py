"""The options of the `spaced-repetition` built-in, in Python and in an experiment file."""

import json
import os

import numpy as np
import pytest

import jaxteach
from jaxteach import InputError
from jaxteach.core.numerics.digests import digest
from jaxteach.workflows.sweeps.reading.scenarios import read_scenarios
from tests.cards import PEOPLE, QUICK, USUAL, cards
from tests.helpers import ROOT


def test_an_experiment_file_takes_a_memory_model_and_lists_of_weights(tmp_path):
    (model_file := tmp_path / "memory.json").write_text(json.dumps({"learners": PEOPLE}))
    people = jaxteach.load_memory_model(model_file).scenario

    def read(**problem):
        return read_scenarios({"problem": problem}, None, model_file.parent)

    (scenario,) = read(file="memory.json")
    assert digest((scenario.problem, scenario.learner)) == digest((people.problem, people.learner))
    two, name = [USUAL.tolist(), QUICK.tolist()], {"builtin": "spaced-repetition"}
    for weights, counts in (two[0], [1]), (two, [2]), ([two, two[:1]], [2, 1]):
        assert [one.learner.count for one in read(**name, weights=weights)] == counts
    assert len(read(**name, cost_by_grade=[4, 3, 2, 1], goal_stability=[30, 60, 90])) == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": USUAL[:20]}, "weights: .*needs 21"),
        ({"weights": []}, "weights: .*needs 21"),
        ({"candidates": [USUAL, -USUAL]}, r"candidates: .*\[1\]\[0\]"),
        ({"model": "ssp-mmc", "weights": USUAL}, "needs 8 numbers"),
        ({"model": "half-life", "weights": [1, np.nan, 0]}, r"weights\[1\]"),
        ({"model": "half-life", "goal_stability": 365}, "below 274"),
        ({"model": "ssp-mmc", "cost_by_grade": [4, 3, 2, 1]}, "needs 2 numbers"),
        ({"cost_by_grade": [4, 3, 2, 0]}, "cost_by_grade"),
        ({"goal_stability": 0}, "goal_stability"),
        ({"shares": [1, 2]}, "each of the 1 candidates"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        cards(**options)


def test_a_misspelt_model_is_told_the_choices():
    with pytest.raises(jaxteach.InputError, match="choose from: fsrs, half-life, ssp-mmc"):
        jaxteach.builtin("spaced-repetition", model="ssp_mmc")


@pytest.mark.parametrize("name", ["memory.json", "fractions.json"])
def test_an_experiment_reads_its_file_once_so_that_it_may_be_a_pipe(name):
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write((ROOT / "examples" / name).read_bytes())
    content = {"problem": {"file": f"/dev/fd/{reading}"}}
    content |= {"learner": {"theta": [0.5, 0.5]}} if name == "fractions.json" else {}
    with os.fdopen(reading, "rb"):
        (scenario,) = read_scenarios(content, None, ROOT)
    assert isinstance(scenario, jaxteach.TaskScenario) == (name == "memory.json")

import numpy as np
import pytest

import jaxteach
from jaxteach import InputError
from tests.helpers import ROOT, SMALL

MODEL = jaxteach.load_model(ROOT / "tests/release/format-1/model.json")


def test_shares_are_normalised_and_go_with_their_learners():
    weighed = SMALL.replace(shares=[0.5e308, 1.5e308])
    assert weighed.replace(delta0=1).shares == pytest.approx([0.25, 0.75])
    assert weighed.replace(learner=np.eye(2)).shares is None
    assert weighed.replace(learner=np.eye(2), shares=[0, 2]).shares.tolist() == [0, 1]


def test_a_models_types_are_weighed_only_on_request():
    assert MODEL.scenario.shares is None
    assert MODEL.scenario.replace(shares="fitted").shares == pytest.approx(MODEL.theta0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shares": [1, 2, 3]}, r"must be \[2\], one for each learner"),
        ({"shares": [-1, 2]}, "at least 0"),
        ({"shares": [0, 0]}, "not all 0"),
        ({"shares": [np.nan, 1]}, "not a finite number"),
        ({"shares": "equal"}, '"fitted" or a list'),
        ({"shares": "fitted"}, "a model of types"),
        ({"shares": "fitted", "pure_types": True}, "a model of types"),
        ({"options": ["noise"]}, "must be a dict"),
        ({"options": {"a b": 1}}, "must be a word"),
        ({"options": {"noise": [len]}}, "noise must be text, a number"),
    ],
)
def test_bad_shares_and_options_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        SMALL.replace(**changes)


def test_options_last_as_long_as_they_are_true():
    given = {"builtin": "styles", "levels": 4, "purity": 0.9, "discount": 0.95}
    assert SMALL.options.items() >= given.items()
    assert SMALL.replace(starts=[1], delta0=1).options == SMALL.options
    assert SMALL.options.keys() - SMALL.replace(learner=[1, 0]).options.keys() == {"purity"}
    assert SMALL.replace(problem=SMALL.problem.replace(discount=np.array(0.5))).options == {}
    own = SMALL.replace(delta0=1, options={"delta0": 1, "rates": np.ones(2)})
    assert own.replace(delta0=2).options == {"rates": (1, 1)}


def test_reprs_are_one_short_line():
    large = jaxteach.sample_learners(jaxteach.builtin("styles", types=30, levels=2), 500)
    for thing, telling in (large, "500 sampled learners"), (SMALL, "levels=4"), (MODEL, "600 rows"):
        assert telling in repr(thing)
        assert len(repr(thing)) < 350
        assert "\n" not in repr(thing)

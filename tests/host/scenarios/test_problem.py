import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxteach
from jaxteach import InputError, make_problem
from tests.helpers import chain

GOOD = [[[0.5, 0.5, 0], [0, 0, 1]], [[0, 0.5, 0.5], [0, 1, 0]], [[0, 0, 1], [0, 0, 1]]]


def with_row(row):
    rows = np.array(GOOD, float)
    rows[1, 0] = row
    return {"transitions": rows}


@pytest.mark.parametrize("row", [np.full(10, 0.1, np.float32), [0.333333] * 3])
def test_rounded_rows_are_renormalised(row):
    problem = make_problem(transitions=[[row]] * len(row), goal=[0])
    assert problem.features.components.sum(axis=-1) == pytest.approx(1, abs=1e-15)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (with_row([0.45, 0.9, 0.45]), "state 1, action 0.*sums to 1.8"),
        (with_row([-0.1, 0.6, 0.5]), "state 1, action 0.*-0.1"),
        (with_row([np.nan, 0.5, 0.5]), "state 1, action 0.*nan"),
        (with_row([0, 0, 0]), "state 1, action 0.*sums to 0.*allowed"),
        (
            with_row([1, 1, 0]) | {"states": list("abc"), "actions": list("xy")},
            r"1 \('b'\), action 0 \('x'\)",
        ),
        ({"cost": [[1, 1], [1, -2], [0, 0]]}, "state 1, action 1: -2"),
        ({"cost": np.inf}, "allowed"),
        ({"cost": [1, 1, 1]}, r"\[3\]\[2\], not \[3\]"),
        ({"cost": "1"}, "cost is '1', not a number"),
        ({"allowed": [[1, 1], [0, 0], [1, 1]]}, "state 1 is not a goal, and has no action"),
        ({"allowed": [[1, 1], [2, 0], [1, 1]]}, "not true or false"),
        ({"transitions": np.swapaxes(GOOD, 0, 1)}, r"looks like \[A\]\[S\]\[S\]"),
        (
            {"transitions": [GOOD[0], [[1, 0], [0, 1, 0]], GOOD[2]]},
            r"transitions\[1\]\[0\] has 2 entries",
        ),
        ({"transitions": []}, "shape"),
        ({"components": [GOOD]}, "exactly one"),
        ({"goal": []}, "no goal"),
        ({"goal": [3]}, "at most 2"),
        ({"goal": [-1]}, "at least 0"),
        ({"goal": [1.5]}, "whole number"),
        ({"goal": ["dune"], "states": ["start", "middle", "done"]}, "did you mean 'done'"),
        ({"states": ["a", "a", "b"]}, "'a' twice"),
        ({"discount": 1.1}, "at most 1"),
        ({"horizon": 0}, "at least 1"),
        ({"successors": np.full((3, 2, 3), 3)}, "state 0, action 0: entry 0 is 3"),
        ({"successors": np.zeros((3, 2, 2))}, "to match transitions"),
    ],
)
def test_bad_problems_are_refused_with_place_and_cause(changes, message):
    with pytest.raises(InputError, match=message):
        make_problem(**{"transitions": GOOD, "goal": [2]} | changes)


def test_equivalent_spellings():
    expected = jaxteach.solve(make_problem(transitions=GOOD, goal=[2])).values
    junk = np.array(GOOD, float)
    junk[2] = np.nan
    for spelling in (
        {"transitions": np.swapaxes(GOOD, 0, 1), "layout": "action-first"},
        {"transitions": junk, "cost": [[1, 1], [1, 1], [-1, np.nan]]},
        {"goal": [False, False, True]},
        {"goal": 2.0},
        {"goal": ["c"], "states": list("abc")},
        {
            "transitions": [
                [[0.25, 0.25, 0.5], [1, 0, 0]],
                [[0.5, 0.5, 0], [0.5, 0.5, 0]],
                [[0] * 3] * 2,
            ],
            "successors": [[[0, 0, 1], [2, -1, -1]], [[1, 2, -1], [1, 1, 99]], [[-1] * 3] * 2],
        },
    ):
        assert jaxteach.solve(
            make_problem(**{"transitions": GOOD, "goal": [2]} | spelling)
        ).values == pytest.approx(expected)


def test_the_callers_arrays_are_left_alone():
    rows = np.full((3, 2, 3), 0.333333)
    make_problem(transitions=rows, goal=[2])
    assert (rows == 0.333333).all()


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["A", "b", "x"]), inner)
    ),
    max_leaves=8,
)
KEYS = (
    "components",
    "successors",
    "cost",
    "goal",
    "discount",
    "horizon",
    "allowed",
    "constraints",
    "states",
    "actions",
)


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(KEYS), JSON)
def test_any_json_gives_a_sound_problem_or_an_input_error(key, value):
    try:
        problem = make_problem(**{"components": [GOOD], "goal": [2], key: value})
    except InputError:
        return
    assert np.isfinite(problem.features.components).all()
    assert np.isfinite(problem.cost).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learner": [0.5, 0.3, 0.2]}, "theta needs 2 numbers"),
        ({"learner": [[0.5, 0.5], [0.8, 0.3]]}, r"theta\[1\].*sums to 1.1"),
        ({"learner": [1.2, -0.2]}, "entry -0.2"),
        ({"learner": None}, "theta is needed"),
        ({"theta0": [1, 1]}, "theta0.*outside the simplex"),
        ({"delta0": -1}, "at least 0"),
        ({"starts": [12]}, "at most 11"),
        ({"starts": []}, "empty"),
        ({"starts": [1, 1]}, "twice"),
        ({"starts": "al"}, '"all"'),
    ],
)
def test_bad_scenarios_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        jaxteach.make_scenario(chain(12), **{"learner": [0.5, 0.5]} | changes)

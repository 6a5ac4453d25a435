import json
import pickle

import numpy as np
import pytest

import jaxteach
from jaxteach import InputError
from jaxteach.host.files.model import Fit, read_model, write_model

LADDER = np.eye(4)[[1, 2, 3, 3], None].tolist()
EITHER = 'could be a name or a position.*"3" for the one of that name.*"4" for the one at that'


def ladder(states=(1, 2, 3, 4), goal="4"):
    return jaxteach.make_problem(transitions=LADDER, states=states, goal=goal)


@pytest.mark.parametrize(
    ("states", "goal", "position"),
    [
        ([1, 2, 3, 4], "3", 2),
        ([1, 2, 3, 4], 4, 3),
        ([1, 2, 3, 4], [False, False, True, False], 2),
        (range(4), 2, 2),
        (np.array([10, 20, 30, 40]), np.array([30]), 2),
        ([10, 20, 30, 40], 2, 2),
        ([0.5, 1.5, 2.5, "done"], 2.5, 2),
        ([2**60, 2**60 + 1, 2**60 + 2, -1], 2**60 + 1, 1),
        (["1", "2", "3", "4"], 3, 3),
    ],
)
def test_a_number_with_one_meaning_is_taken(states, goal, position):
    assert np.flatnonzero(ladder(states, goal).goal).tolist() == [position]


@pytest.mark.parametrize("three", [3, 3.0, np.int8(3)])
def test_a_number_with_two_meanings_is_refused(three):
    with pytest.raises(InputError, match=EITHER):
        ladder(goal=[three])
    with pytest.raises(InputError, match=EITHER):
        jaxteach.make_scenario(pickle.loads(pickle.dumps(ladder())), starts=[three])


def test_files_refuse_it_too(tmp_path):
    content = {"transitions": LADDER, "states": [1, 2, 3, 4], "goal": [3]}
    (tmp_path / "both.json").write_text(json.dumps(content))
    np.savez(tmp_path / "both.npz", **content)
    for name in ("both.json", "both.npz"):
        with pytest.raises(InputError, match=EITHER):
            jaxteach.load_problem(tmp_path / name)
    (tmp_path / "clear.json").write_text(json.dumps(content | {"goal": ["4"]}))
    (tmp_path / "run.toml").write_text('[problem]\nfile = "clear.json"\n[run]\nstarts = [3]')
    with pytest.raises(InputError, match=rf"\[run\].*{EITHER}"):
        jaxteach.run_experiment(tmp_path / "run.toml")


def test_a_scenarios_own_starts_stay_positions():
    scenario = jaxteach.make_scenario(ladder(), starts=["2", "3"])
    assert scenario.replace(delta0=0).starts == (1, 2)
    assert scenario.replace(starts=scenario.starts[1:]).starts == (2,)
    assert jaxteach.make_scenario(ladder(None, 3)).replace(problem=ladder()).starts == (0, 1, 2)


def test_a_model_keeps_its_positions_and_its_numbers(tmp_path):
    fit = Fit([1.0], 0.0, False, [[1.0]], [1, 2], {}, "file", {}, [])
    write_model(ladder(), fit, tmp_path / "model.json")
    problem, fit = read_model(tmp_path / "model.json")
    assert (problem.goal.argmax(), fit.scenario(problem).starts) == (3, (1, 2))
    with pytest.raises(InputError, match=EITHER):
        jaxteach.make_scenario(problem, starts=3)

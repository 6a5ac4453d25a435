"""Files that a release wrote or read. They are never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

import jaxteach
from jaxteach.files import problem, results
from jaxteach.live import record
from jaxteach.logs import table
from jaxteach.sweeps import experiment_file

STORED = Path(__file__).parent / "format-1"


def open_lesson(path):
    return jaxteach.Lesson.load(path, jaxteach.load_problem(STORED / "problem.json"))


def test_a_problem_and_a_system():
    values = jaxteach.solve(jaxteach.load_problem(STORED / "problem.json"), [1, 0]).values
    assert values[0] == pytest.approx(5)
    assert jaxteach.load_system(STORED / "system.json").dynamics.horizon == 10


def test_results_open_and_their_experiment_resumes(tmp_path):
    stored = jaxteach.load_results(STORED / "results")
    assert jaxteach.summarize(stored).mean_cost.tolist() == pytest.approx([8.625, 8.625, 8.625])
    out = shutil.copytree(STORED / "results", tmp_path / "results")
    resumed = jaxteach.run_experiment(STORED / "experiment.toml", out=out)
    assert resumed.episodes_resumed == stored.cost.size
    assert resumed.cost.equals(stored.cost)


def test_a_model():
    stored = jaxteach.load_model(STORED / "model.json")
    assert (stored.rows["used"], stored.scenario.pure_types) == (600, True)
    first = stored.predict({"learner": ["new"], "skill": ["sums"], "correct": [1]})
    assert first.chance[0] == pytest.approx(0.6023, abs=1e-4)


def test_a_lesson():
    lesson = open_lesson(STORED / "lesson.json")
    assert (lesson.steps, lesson.state, lesson.instruction) == (2, "half", "tell")
    assert lesson.theta[0] == pytest.approx(0.286, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("problem", jaxteach.load_problem),
        ("system", jaxteach.load_system),
        ("model", jaxteach.load_model),
        ("lesson", open_lesson),
    ],
)
def test_json_from_a_later_release_is_refused(name, read, tmp_path):
    content = json.loads((STORED / f"{name}.json").read_bytes())
    (tmp_path / "later.json").write_text(json.dumps(content | {"format": 99, "new": 1}))
    with pytest.raises(jaxteach.InputError, match=r"format 99.*upgrade jaxteach"):
        read(tmp_path / "later.json")


def test_results_from_a_later_release_are_refused(tmp_path):
    later = jaxteach.load_results(STORED / "results").assign_attrs(format=99)
    results.save_results(later, tmp_path / "results.nc")
    with pytest.raises(jaxteach.InputError, match=r"format 99.*upgrade jaxteach"):
        jaxteach.load_results(tmp_path)


@pytest.mark.parametrize(
    ("name", "limit", "read"),
    [
        ("big.json", problem.JSON_LIMIT, jaxteach.load_problem),
        ("big.npz", problem.ARCHIVE_LIMIT, jaxteach.load_problem),
        ("big.json", problem.JSON_LIMIT, jaxteach.load_model),
        ("big.json", problem.JSON_LIMIT, jaxteach.load_system),
        ("big.json", record.LIMIT, open_lesson),
        ("big.toml", experiment_file.LIMIT, jaxteach.run_experiment),
        ("big.nc", results.LIMIT, jaxteach.load_results),
        ("big.csv", table.LIMIT, jaxteach.fit),
    ],
)
def test_every_reader_refuses_a_file_over_its_limit(name, limit, read, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.truncate(limit + 1)  # sparse, so it takes no room
    with pytest.raises(jaxteach.InputError, match="and the limit is"):
        read(tmp_path / name)

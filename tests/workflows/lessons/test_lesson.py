import json

import numpy as np
import pytest

import jaxteach
from jaxteach import InputError, Lesson
from tests.helpers import ROOT, chain, densified

FRACTIONS = jaxteach.load_problem(ROOT / "examples/fractions.json")


@pytest.mark.filterwarnings("ignore:.*missed B")
@pytest.mark.parametrize(
    "teacher",
    [
        jaxteach.InformationDirectedTeacher(num_particles=32),
        jaxteach.ThompsonTeacher(num_particles=32),
        jaxteach.OptimisticTeacher(radius_scale=0.02),
        jaxteach.RandomTeacher(),
    ],
    ids=lambda teacher: teacher.kind,
)
def test_a_lesson_does_what_the_simulator_does(teacher, tmp_path):
    problem = chain(12, cost=1)
    scenario = jaxteach.make_scenario(problem, [0.9, 0.1], starts=[2])
    results = jaxteach.sweep(
        scenario, teacher, seeds=3, repeats=2, max_steps=500, dtype="float64", trajectories=True
    )
    for seed in range(3):
        lesson = Lesson(problem, teacher, start=2, seed=seed, dtype="float64")
        for repeat in range(2):
            episode = results.sel(seed=seed, repeat=repeat).squeeze()
            for step in range(int(episode.steps)):
                if step == 5:
                    lesson.report(lesson.state)
                    lesson.undo()
                    lesson.save(tmp_path / "lesson.json")
                    lesson = Lesson.load(tmp_path / "lesson.json", problem)
                assert lesson.instruction == episode.action[step]
                lesson.report(int(episode.next_state[step]))
            assert (lesson.done, lesson.instruction, lesson.expected_cost) == (True, None, 0)
            lesson.restart(2)


def snapshot(lesson):
    return (
        lesson.state,
        lesson.steps,
        lesson.instruction,
        lesson.theta.tolist(),
        lesson.expected_cost,
    )


def test_refusals_change_nothing():
    lesson = Lesson(FRACTIONS)
    before = snapshot(lesson)
    for act, message in (
        (lambda: lesson.report("halfs"), "did you mean 'halves'"),
        (lambda: lesson.report(4), "at most 3"),
        (lambda: lesson.report("new", instruction="lecture"), "unknown instruction"),
        (lambda: lesson.restart(None), "finite number"),
        (lesson.undo, "nothing to undo"),
    ):
        with pytest.raises(InputError, match=message):
            act()
        assert snapshot(lesson) == before
    with pytest.warns(jaxteach.TeachingWarning, match="no component"):
        lesson.report("fluent")
    assert lesson.theta == pytest.approx(before[3])
    with pytest.raises(InputError, match="reached the goal"):
        lesson.report("new")
    with pytest.raises(InputError, match="must know θ"):
        Lesson(FRACTIONS, jaxteach.OptimalTeacher())


def test_a_belief_passes_to_another_problem():
    lesson = Lesson(jaxteach.builtin("styles").problem)
    for level in range(1, 7):
        lesson.report(level, instruction="style 2")
    other = Lesson(
        jaxteach.builtin("styles", matched=(0.5, 0.5, 0)).problem, lesson.informed_teacher()
    )
    assert other.theta == pytest.approx(lesson.theta, abs=1e-5)
    assert other.instruction == "style 2"


def test_an_epiphany_ends_a_lesson_with_no_goal(tmp_path):
    problem = jaxteach.make_problem(transitions=np.ones((2, 2, 2)) / 2, discount=0.9)
    lesson = Lesson(problem)
    assert lesson.expected_cost == pytest.approx(10)
    lesson.report("goal")
    lesson.save(tmp_path / "lesson.json")
    assert Lesson.load(tmp_path / "lesson.json", problem).done


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2}, "upgrade"),
        ({"seed": "x"}, "not a lesson file"),
        ({"episodes": []}, "no episode"),
        ({"episodes": [{"start": 0, "steps": [[0, 99]]}]}, "at most 11"),
        ({"options": {"lam": 2}}, "unknown key"),
    ],
)
def test_bad_lesson_files_are_named(tmp_path, changes, message):
    path = tmp_path / "lesson.json"
    Lesson(chain(12), jaxteach.RandomTeacher()).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(InputError, match=f"lesson.json: .*{message}"):
        Lesson.load(path, chain(12))


def test_a_lesson_knows_its_problem_in_any_storage(tmp_path):
    path, problem = tmp_path / "lesson.json", chain(12)
    Lesson(problem, jaxteach.RandomTeacher(), start=3).save(path)
    assert Lesson.load(path, densified(problem)).state == 3
    for other in (
        chain(13),
        chain(12, seed=1, cost=problem.cost),
        chain(12, cost=1),
        chain(12, discount=0.99),
        chain(12, goal=[10]),
    ):
        with pytest.raises(InputError, match="another problem"):
            Lesson.load(path, other)


def test_saving_never_loses_the_steps_of_another_lesson(tmp_path):
    path, link = tmp_path / "lesson.json", tmp_path / "link.json"
    link.symlink_to(path)
    writer = Lesson(FRACTIONS)
    writer.save(path)
    first, second = Lesson.load(path, FRACTIONS), Lesson.load(link, FRACTIONS)
    first.report("halves")
    first.save(path)
    second.report("new")
    saved = path.read_bytes()
    for stale, name in ((writer, link), (second, path), (second, link)):
        with pytest.raises(InputError, match="another lesson has been saved there"):
            stale.save(name)
    assert (path.read_bytes(), set(tmp_path.iterdir())) == (saved, {path, link})
    second.save(tmp_path / "other.json")
    assert Lesson.load(tmp_path / "other.json", FRACTIONS).steps == 1


def test_saving_goes_ahead_where_nothing_is_lost(tmp_path):
    path, lesson = tmp_path / "lesson.json", Lesson(FRACTIONS)

    def reformat():
        path.write_text(json.dumps(json.loads(path.read_text()), indent=2))

    lesson.save(path)
    for meanwhile in (
        lesson.undo,
        lambda: Lesson.load(path, FRACTIONS).save(path),
        lambda: lesson.save(tmp_path / "copy.json"),
        reformat,
        path.unlink,
        lambda: path.write_text("{"),
    ):
        lesson.report("new")
        meanwhile()
        lesson.save(path)
        assert Lesson.load(path, FRACTIONS).steps == lesson.steps
    Lesson(FRACTIONS).save(path)  # a new one, on purpose
    assert Lesson.load(path, FRACTIONS).steps == 0
    with pytest.raises(FileNotFoundError):
        lesson.save(tmp_path / "missing" / "lesson.json")

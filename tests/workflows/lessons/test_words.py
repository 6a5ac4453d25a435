"""What people type in a lesson: answers, and names in another case or spelling."""

import io
import json

import numpy as np
import pytest

import jaxteach
from jaxteach import InputError, Lesson, TeachingWarning
from jaxteach.host.scenarios.runs import answer_moves, run_states
from tests.helpers import ROOT, chain

STORED = ROOT / "tests/release/format-1/model.json"
FRACTIONS = json.loads((ROOT / "examples/fractions.json").read_bytes())


def runs(*skills):
    layout = run_states(len(skills), 3)[1]
    chances = np.full(layout["successors"].shape, 0.5)
    return jaxteach.make_problem(transitions=chances, actions=skills, **layout)


def fractions(*states):
    return jaxteach.make_problem(
        **{key: FRACTIONS[key] for key in ("components", "cost", "actions")},
        states=states,
        goal=states[-1:],
    )


def typed(cli, monkeypatch, problem, folder, *lines):
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
    ran = cli("teach", problem, "--lesson", folder / "lesson.json")
    return [json.loads(line) for line in ran.out.splitlines()]


def test_a_word_answers_the_instruction_given_and_a_number_is_still_a_state(tmp_path):
    lesson = Lesson(runs("a", "b"), jaxteach.RandomTeacher(), start="1-1")
    rights = "right", "Correct", " YES ", "true", "1", True, np.True_
    wrongs = "Wrong", "incorrect", "no", "FALSE", "0", False
    for reports, states in ((rights, ("2-1", "1-2")), (wrongs, ("0-1", "1-0"))):
        for report in reports:
            for skill, state in (*zip("ab", states, strict=True), (None, None)):
                expected = state or states["ab".index(lesson.instruction)]
                lesson.report(report, instruction=skill)
                assert lesson.state == expected
                lesson.undo()
    with pytest.raises(InputError, match="unknown answer or state 'rihgt'; did you mean 'right'"):
        lesson.report("rihgt")
    lesson.report(1, instruction="a")
    assert lesson.state == "0-1"
    with pytest.warns(TeachingWarning, match="for an answer, report 'right' or 'wrong'"):
        lesson.report(1, instruction="b")


def test_a_stored_model_of_answers_takes_them_at_the_command_line(cli, monkeypatch, tmp_path):
    problem = jaxteach.load_problem(STORED)
    count = 3 * problem.num_actions
    lines = typed(cli, monkeypatch, STORED, tmp_path, "right", "wrong", "1", "0", *["1"] * count)
    totals = [sum(map(int, line["state"].split("-"))) for line in lines]
    assert totals[:5] == [0, 1, 0, 1, 0]
    assert (totals[5:], lines[-1]["done"]) == (list(range(1, count + 1)), True)


def test_the_name_of_a_run_wins_in_python_and_other_problems_take_no_answers():
    lesson = Lesson(runs("a"), jaxteach.RandomTeacher(), start="2")
    with pytest.warns(TeachingWarning, match="no component moves to '1'"):
        lesson.report("1")
    names = {"states": list("0123"), "goal": [3], "transitions": np.full((4, 1, 2), 0.5)}
    ladder = jaxteach.make_problem(successors=[[[k, min(k + 1, 3)]] for k in range(4)], **names)
    assert [answer_moves(one) for one in (ladder, chain(16), fractions(*"0123"))] == [None] * 3


def test_a_name_may_differ_in_case_spacing_or_spelling_unless_that_is_ambiguous():
    problem = fractions("Box 1", "moiti\u00e9s", "MOITI\u00c9S", "right")
    lesson = Lesson(problem, start="box\u00a0 1")
    lesson.report("moitie\u0301s", instruction="Diagram")
    assert lesson.state == "moiti\u00e9s"
    with pytest.raises(InputError, match="could be 'moitiés' or 'MOITIÉS'"):
        lesson.report("Moitiés")
    lesson.restart("MOITIE\u0301S")
    lesson.report("Right")
    assert lesson.done


def test_a_lesson_reopens_where_names_are_numbers(tmp_path):
    problem = fractions(1, 2, 3, 4)
    lesson = Lesson(problem, start="2")
    lesson.report("3")
    lesson.save(tmp_path / "lesson.json")
    assert Lesson.load(tmp_path / "lesson.json", problem).state == "3"

"""Lessons with a learner whose state is hidden."""

import io
import json

import numpy as np
import pytest

import jaxteach
from jaxteach import InputError, Lesson, TeachingWarning
from tests.helpers import ROOT

SKILL = jaxteach.builtin("knowledge-tracing", prior=0.3, learn=0.2, guess=0.2, penalty=50)


def test_a_lesson_does_what_the_sweep_does():
    steps = jaxteach.sweep(SKILL, jaxteach.BeliefPlanningTeacher(), trajectories=True).squeeze()
    lesson, names = Lesson(SKILL), SKILL.problem.instructions.names
    for seed in range(10):
        episode = steps.isel(seed=seed).isel(step=slice(int(steps.steps[seed])))
        assert lesson.state is None
        for action, observation in zip(
            episode.action.values, episode.next_state.values, strict=True
        ):
            assert (lesson.done, lesson.instruction) == (False, names[action])
            lesson.report(observation)
        assert (lesson.done, lesson.instruction, lesson.expected_cost) == (True, None, 0)
        lesson.restart(None)


def test_the_belief_follows_knowledge_tracing_and_survives_saving(tmp_path):
    lesson, learnt = Lesson(SKILL.problem), 0.3
    assert lesson.expected_cost == pytest.approx(7.43025, rel=2e-3)
    for answer in ("wrong", "right", "right"):
        lesson.report(answer)
        known, unknown = (0.9, 0.2) if answer == "right" else (0.1, 0.8)
        learnt = learnt * known / (learnt * known + (1 - learnt) * unknown)
        learnt += (1 - learnt) * 0.2
        assert lesson.belief[1:3].sum() == pytest.approx(learnt, rel=1e-5)
    lesson.save(tmp_path / "lesson.json")
    again = Lesson.load(tmp_path / "lesson.json", SKILL)
    np.testing.assert_array_equal(again.belief, lesson.belief)
    assert (again.state, again.steps, again.theta) == ("right", 3, None)
    again.undo()
    assert again.belief[1:3].sum() < learnt
    with pytest.raises(InputError, match="another problem"):
        Lesson.load(tmp_path / "lesson.json", jaxteach.builtin("knowledge-tracing"))


def test_slips_are_named():
    lesson = Lesson(SKILL, jaxteach.ThresholdTeacher())
    with pytest.raises(InputError, match="observation"):
        lesson.report("rihgt")
    with pytest.warns(TeachingWarning, match="no state that the learner can be in gives 'stopped'"):
        lesson.report("stopped")
    with pytest.raises(InputError, match="takes no start"):
        Lesson(SKILL, start="learnt")

    class Peeks(jaxteach.RandomTeacher):
        white_box = True

    with pytest.raises(InputError, match="white-box"):
        Lesson(SKILL, Peeks())


def test_the_command_teaches_from_a_pomdp_file(cli, tmp_path, monkeypatch):
    path = ROOT / "examples/two_steps.pomdp"
    pomdp = jaxteach.load_pomdp(path)
    monkeypatch.setattr("sys.stdin", io.StringIO("goal\nundo\ngoal\nrestart\n"))
    ran = cli("teach", path, "--lesson", tmp_path / "lesson.json")
    lines = [json.loads(line) for line in ran.out.splitlines()]
    assert [line["done"] for line in lines] == [False, True, False, True, False], ran.err
    np.testing.assert_allclose(lines[0]["belief"], pomdp.start, atol=1e-6)
    assert lines[0]["instruction"] in pomdp.action_names


def test_an_observed_answer_may_be_any_word_for_it():
    lesson = Lesson(SKILL.problem)
    for word, state in (("Correct", "right"), (False, "wrong"), ("WRONG", "wrong")):
        lesson.report(word)
        assert lesson.state == state


def test_a_concept_lesson_ends_on_the_last_failure_allowed():
    scenario = jaxteach.builtin("letter-arithmetic", target=(0, 1, 2), period=1, tests=3)
    lesson = Lesson(scenario, jaxteach.CycleTeacher(["example A+C"]))
    for report in ("no answer, failed", "no answer", "no answer, failed", "no answer, failed"):
        assert not lesson.done
        lesson.report(report)
    assert (lesson.done, lesson.instruction) == (True, None)
    with pytest.raises(InputError, match="failed the last one allowed"):
        lesson.report("no answer")

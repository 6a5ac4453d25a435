import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import jaxteach
from jaxteach.workflows.logs.models import model as models
from jaxteach.workflows.logs.models import types
from jaxteach.workflows.logs.models.answer_cells import AnswerCells
from jaxteach.workflows.logs.reading.log import read_log
from tests.helpers import ROOT, dense_components, forget_se, simulated_log

STYLES = jaxteach.builtin("styles", levels=6).problem
KINDS = np.repeat(np.eye(3), [150, 100, 50], axis=0)


def answer_log(learners=200, length=30):
    random = np.random.default_rng(0)
    learner = np.arange(learners * length) // length
    skill = random.integers(2, size=learners * length)
    chance = np.array([[0.9, 0.6], [0.3, 0.5]])[(learner % 4 == 0).astype(int), skill]
    right = random.random(len(skill)) < chance
    return pd.DataFrame(
        {"learner": learner, "skill": np.array(["a", "b"])[skill], "correct": right}
    )


@pytest.mark.filterwarnings("ignore:the problem teaches the skills with most")
def test_three_types_beat_the_pooled_model_on_real_students():
    model = jaxteach.fit(**forget_se(), types=3)
    assert model.rows == {"read": 10873, "used": 10873, "dropped": {}}
    assert model.heldout_loglik_per_row["model"] >= -0.637
    assert model.heldout_loglik_per_row["pooled"] == pytest.approx(-0.653, abs=0.001)


@pytest.mark.filterwarnings("ignore:the goal is taken to be '6'")
def test_the_number_of_types_their_shares_and_their_kernels_are_recovered():
    model = jaxteach.fit(simulated_log(STYLES, KINDS))
    assert model.theta0 == pytest.approx(KINDS.mean(axis=0), abs=0.02)
    assert np.abs(dense_components(model.problem) - dense_components(STYLES)).mean() < 0.015
    assert model.problem.goal.tolist() == STYLES.goal.tolist()
    assert jaxteach.fit(simulated_log(STYLES, np.full((300, 3), 1 / 3))).theta0.tolist() == [1]


def test_em_ends_at_a_fixed_point_of_a_plain_transcription():
    log = answer_log()
    counts, runs = np.zeros((200, 2, 3, 2)), {}
    for learner, skill, right in log.itertuples(index=False):
        run = runs.get((learner, skill), 0)
        counts[learner, "ab".index(skill), min(run, 2), int(right)] += 1
        runs[learner, skill] = (run + 1) * right
    fit, _ = types.choose_types(AnswerCells(read_log(log, None, 0.5), 3, None), 2, 0)
    tables = fit.tables.T.reshape(2, 2, 3, 2)
    joint = np.einsum("lsrc,ksrc->lk", counts, np.log(tables)) + np.log(fit.shares)
    members = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
    pooled = counts.sum(axis=0) + 0.5
    prior = 0.5 / 2 + 4 * pooled / pooled.sum(-1)[..., None]
    expected = np.einsum("lk,lsrc->ksrc", members, counts) + prior
    assert tables == pytest.approx(expected / expected.sum(axis=-1, keepdims=True), abs=1e-3)
    assert fit.shares == pytest.approx([0.75, 0.25], abs=0.02)


@pytest.mark.filterwarnings("ignore::jaxteach.TeachingWarning")
@pytest.mark.parametrize("of_answers", [True, False])
def test_one_type_is_the_pooled_model_however_thin_the_log(of_answers):
    log = answer_log(5, 12) if of_answers else simulated_log(STYLES, KINDS[::60])
    model = jaxteach.fit(log, types=1)
    scores = model.heldout_loglik_per_row
    assert scores["model"] == scores["pooled"]
    if of_answers:
        first = log[log.groupby(["learner", "skill"]).correct.shift(fill_value=False).eq(False)]
        answers = first[first.skill == "a"].correct
        chance = model.predict({"learner": [0], "skill": ["a"], "correct": [1]}).chance.item()
        assert chance == pytest.approx((answers.sum() + 0.5) / (len(answers) + 1))


def test_large_logs_take_other_paths_to_the_same_fit(monkeypatch):
    log = answer_log(600, 20)
    small = jaxteach.fit(log, types=2)
    expected = small.predict(log).chance.values
    monkeypatch.setattr(types, "_ROOM", 1000)  # sparse counts, in several groups
    monkeypatch.setattr(types, "_SEARCH_ROWS", 4000)
    monkeypatch.setattr(models, "_BLOCK", 7)
    large = jaxteach.fit(log, types=2)
    assert large.heldout_loglik_per_row == pytest.approx(small.heldout_loglik_per_row, abs=1e-4)
    assert large.predict(log).chance.values == pytest.approx(expected, abs=5e-3)


def test_an_answer_model_costs_what_a_run_of_right_answers_does():
    model = jaxteach.fit(answer_log(800), types=2, skills=["a"])
    assert (model.problem.state_names, model.problem.action_names) == (tuple("0123"), ("a",))
    expected = [sum(p**-k for k in (1, 2, 3)) for p in (0.9, 0.3)]
    assert jaxteach.solve(model.problem, np.eye(2)).values[:, 0] == pytest.approx(
        expected, rel=0.15
    )


def test_predictions_start_from_the_prior_and_say_so(tmp_path):
    jaxteach.fit(answer_log(), types=2).save(tmp_path / "model.json")
    model = jaxteach.load_model(tmp_path / "model.json")
    table = model.predict({"learner": list("xxxxy"), "skill": list("aaaca"), "correct": [0] * 5})
    assert table.chance[0] == table.chance[4] == pytest.approx(0.75, abs=0.04)
    assert table.chance[0] > table.chance[1] > table.chance[2]
    assert table.note.str[:6].tolist() == ["new le", "", "", "unseen", "new le"]


def test_one_learner_who_is_always_right_is_finite_repeatable_and_warned_of():
    log = {"learner": "a", "skill": "sums", "correct": [1] * 8}
    with pytest.warns(jaxteach.TeachingWarning, match="too little data"):
        first, second = jaxteach.fit(log, types=2), jaxteach.fit(log, types=2)
    assert first.heldout_loglik_per_row["model"] == pytest.approx(np.log(0.5))
    assert np.array_equal(first.problem.features.components, second.problem.features.components)
    assert jaxteach.solve(first.problem, first.theta0).teachable
    assert any("always answered right" in note for note in first.notes)


def test_a_state_that_no_row_leaves_is_no_dead_end():
    rows = [(n, "a", "x", "goal") for n in range(30)] + [
        (30, "a", "x", "odd"),
        (0, "goal", "x", "goal"),
    ]
    log = pd.DataFrame(rows, columns=["learner", "state", "action", "next_state"])
    with pytest.warns(jaxteach.TeachingWarning) as caught:
        model = jaxteach.fit(log)
    assert [str(one.message) for one in caught] == model.notes
    assert model.problem.goal.tolist() == [False, True, False]
    assert model.rows["dropped"] == {"starts at a goal": 1}
    assert jaxteach.solve(model.problem).teachable
    assert any("'odd'" in note for note in model.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": 0}, "types must be at least 1"),
        ({"skills": ["c"]}, "unknown skill 'c'"),
        ({"skills": []}, "choose at least one"),
        ({"goal": ["a"]}, "an answer log, so `goal` does not apply"),
        ({"problem": STYLES}, "`problem` does not apply"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(jaxteach.InputError, match=message):
        jaxteach.fit(answer_log(5), **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"theta0": [0.9, 0.9]}, "fit: theta0"),
        ({"starts": "0"}, r"fit: Expected `array`"),
        ({"answers": {"threshold": 0.5, "skills": {}, "any_skill": [[2]]}}, "fit: answers"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, changes, message):
    path = tmp_path / "model.json"
    jaxteach.fit(answer_log(), types=2).save(path)
    content = json.loads(path.read_text(encoding="utf-8"))
    path.write_text(json.dumps(content | {"fit": content["fit"] | changes}))
    with pytest.raises(jaxteach.InputError, match=message):
        jaxteach.load_model(path)


def test_the_notes_of_a_log_are_given_once_by_whatever_reads_it(cli, tmp_path):
    log = pd.DataFrame({"learner": ["ann", "Ann"] * 2, "skill": "sums", "correct": [0, 0, 1, 1]})
    model = jaxteach.load_model(ROOT / "tests/release/format-1/model.json")
    with pytest.warns(jaxteach.TeachingWarning, match="look alike") as caught:
        model.predict(log)
    assert len(caught) == 1
    log.to_csv(tmp_path / "log.csv", index=False)
    ran = cli("fit", tmp_path / "log.csv", "--types", 1, "--knowledge-tracing")
    assert (ran.status, ran.err.count("look alike")) == (0, 1)

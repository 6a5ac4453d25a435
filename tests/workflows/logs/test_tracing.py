import itertools

import numpy as np
import pandas as pd
import pytest

import jaxteach
from tests.helpers import case, forget_se

NAMES = ["prior", "learn", "forget", "guess", "slip"]
TRUTH = {"prior": 0.3, "learn": 0.25, "forget": 0.1, "guess": 0.2, "slip": 0.1}


def as_log(sequences, skill="s"):
    rows = [(who, skill, int(mark)) for who, marks in enumerate(sequences) for mark in marks]
    return pd.DataFrame(rows, columns=["learner", "skill", "correct"])


def simulated(prior, learn, forget, guess, slip):
    random = np.random.default_rng(0)
    known, answers = random.random(4000) < prior, []
    for _ in range(10):
        answers.append(random.random(4000) < np.where(known, 1 - slip, guess))
        known = random.random(4000) < np.where(known, 1 - forget, learn)
    return np.transpose(answers)


@pytest.mark.filterwarnings("ignore:too little data, in 1 of")
def test_the_likelihood_is_the_sum_over_hidden_paths():
    sequences = ["0110", "1", "0110", "001"] * 5
    (prior, learn, forget, guess, slip) = TRUTH.values()
    moves = [[1 - learn, learn], [forget, 1 - forget]]
    emits = [[1 - guess, guess], [slip, 1 - slip]]
    expected = sum(
        np.log(
            sum(
                [1 - prior, prior][path[0]]
                * np.prod([moves[a][b] for a, b in itertools.pairwise(path)])
                * np.prod([emits[k][int(mark)] for k, mark in zip(path, marks, strict=True)])
                for path in itertools.product((0, 1), repeat=len(marks))
            )
        )
        for marks in sequences
    )
    log = pd.concat([as_log(sequences), as_log(["1" * 40], "long")])
    table = jaxteach.trace_knowledge(log, initial=TRUTH, max_iterations=0)
    assert table.log_likelihood["s"] == pytest.approx(expected, rel=1e-12)


def test_parameters_are_recovered_for_each_skill():
    other = TRUTH | {"prior": 0.6, "learn": 0.1, "forget": 0}
    log = pd.concat([as_log(simulated(**TRUTH), "a"), as_log(simulated(**other), "b")])
    table = jaxteach.trace_knowledge(log, forgets=True, restarts=4)
    assert table[NAMES].values == pytest.approx(pd.DataFrame([TRUTH, other]).values, abs=0.03)
    assert table.converged.all()


def test_degenerate_and_thin_fits_are_flagged():
    falling = as_log(simulated(prior=0.1, learn=0.3, forget=0, guess=0.9, slip=0.8)[:300])
    with pytest.warns(jaxteach.TeachingWarning) as caught:
        table = jaxteach.trace_knowledge(pd.concat([falling, as_log(["1" * 8], "easy")]))
    assert table.degenerate["s"]
    assert np.isfinite(table[[*NAMES, "log_likelihood"]].values).all()
    assert [str(one.message)[:12] for one in caught] == ["too little d", "guess + slip"]


@pytest.mark.filterwarnings("ignore:too little data, in 1 of")
@pytest.mark.filterwarnings("ignore:EM had not settled at its cap")
def test_the_steps_of_em_match_pybkt():
    tiny = case("knowledge_tracing.json")["tiny_em"]
    start = {"iterations": 0, "params": tiny["init"], "loglik_after": tiny["loglik_at_init"]}
    for step in (start, *tiny["steps"]):
        row = jaxteach.trace_knowledge(
            as_log(tiny["sequences"]), initial=tiny["init"], max_iterations=step["iterations"]
        ).iloc[0]
        assert row[NAMES].to_dict() == pytest.approx(step["params"], abs=1e-9)
        assert row.log_likelihood == pytest.approx(step["loglik_after"], abs=1e-9)


@pytest.mark.parametrize("kind", ["bkt", "bkt_forgets"])
@pytest.mark.optimised
@pytest.mark.filterwarnings("ignore:guess \\+ slip ≥ 1")
def test_real_students_score_as_in_pybkt_and_fit_at_least_as_well(kind):
    # These are the first of the default's starts, so the default fits at least as well as they do.
    fitted = jaxteach.trace_knowledge(**forget_se(), forgets=kind == "bkt_forgets", restarts=6)
    for skill, theirs in case("knowledge_tracing.json")["forget_se"][kind].items():
        scored = jaxteach.trace_knowledge(**forget_se(), initial=theirs["params"], max_iterations=0)
        assert scored.log_likelihood[skill] == pytest.approx(theirs["loglik_at_params"], abs=1e-8)
        assert fitted.log_likelihood[skill] >= theirs["loglik_at_params"]

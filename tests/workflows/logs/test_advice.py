"""The advice and its checks, on tables fitted in plain NumPy so that nothing is compiled."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import jaxteach
from jaxteach.workflows.logs.advice import checks, choices, stopping
from jaxteach.workflows.logs.advice.halves import split
from jaxteach.workflows.logs.advice.outlook import outlook
from jaxteach.workflows.logs.advice.recommendations import recommendations
from jaxteach.workflows.logs.models.transition_cells import TransitionCells
from jaxteach.workflows.logs.reading.log import read_log

COLUMNS = ["learner", "state", "action", "next_state"]


def ladder(rates, learners=100, seed=0, levels=6, assign=None, boost=0.0, leave=None):
    """Simulate learners who climb a level with the chance `rates[instruction]`."""
    random, who, parts = np.random.default_rng(seed), np.arange(learners), []
    state, rose = np.zeros((2, learners), int)
    while len(who):
        action = random.integers(len(rates), size=len(who))
        if assign:
            now = SimpleNamespace(who=who, state=state, rose=rose, step=len(parts), action=action)
            action = np.broadcast_to(assign(now, random.random(len(who)) < 0.4), who.shape)
        rose = random.random(len(who)) < np.array(rates)[action] + boost * rose
        parts.append([who, state, action, state + rose])
        kept = state + rose < levels
        if leave:
            kept &= random.random(len(who)) >= leave(who, rose, len(parts))
        who, state, rose = who[kept], (state + rose)[kept], rose[kept]
    return pd.DataFrame(np.hstack(parts).T, columns=COLUMNS)


def analysed(log, goal="6", frame=None):
    """Return the advice, its sentences and the checks, for one type."""
    cells = TransitionCells(read_log(log, None, 0.5), frame, [goal])
    halves = split(cells.counts.shape[0], 20, 0)

    def fit(learners):
        rows = cells.counts.T @ learners + 0.5
        table = rows / np.bincount(cells.pair, rows)[cells.pair]
        return SimpleNamespace(tables=table[:, None], shares=np.ones(1))

    whole = fit(np.ones(len(halves)))
    groups = {"all": choices.choices(cells, whole, halves, list(map(fit, halves.T)))["all"]}
    advice = choices.advice_table(groups)
    return SimpleNamespace(
        advice=advice.set_index("state"),
        words=" ".join(recommendations(advice, groups, cells.log.names["action"])),
        checks=checks.checks(cells, whole, groups["all"].forward, frame).set_index("check"),
    )


def repeated(*moves):
    """Give each row of `count` copies of a move to a learner of its own."""
    rows = [move for *move, count in moves for _ in range(count)]
    return pd.DataFrame([(who, *row) for who, row in enumerate(rows)], columns=COLUMNS)


def test_the_better_instruction_is_advised_with_its_margin():
    found = analysed(ladder([0.3, 0.8, 0.5], 1000))
    assert set(found.advice[["instruction", "runner_up", "evidence"]].itertuples(index=False)) == {
        ("1", "2", "clear")
    }
    # Each step forward saves 1 / 0.8 instructions.
    assert found.advice.margin.values == pytest.approx((0.8 - 0.5) / 0.8, abs=0.07)
    assert found.words == "For every learner: give '1' in every state (best in 100% of resamples)."


@pytest.mark.parametrize("rate", [0.5, 0.98])
def test_equal_instructions_are_seldom_a_clear_choice(rate):
    tables = [analysed(ladder([rate, rate], seed=seed)).advice for seed in range(40)]
    assert sum((table.evidence == "clear").any() for table in tables) <= 4
    # The better of two equals has a `sure` that is uniform from a half to 1, or lower with ties.
    assert 0.65 < pd.concat(tables).sure.mean() < 0.8


def test_the_error_of_later_steps_counts():
    """The first step is certain, so only the routes that follow can make its choice unsure."""
    start = ("start", "left", "a", 50), ("start", "right", "b", 50)
    ends = ("a", "go", "end", 26), ("a", "go", "a", 24), ("b", "go", "b", 26)
    row = analysed(repeated(*start, *ends, ("b", "go", "end", 24)), "end").advice.loc["start"]
    assert (row.instruction, row.evidence, row.sure < 0.85) == ("left", "no clear choice", True)
    assert row.margin == pytest.approx(51 / 24.5 - 51 / 26.5)
    found = analysed(repeated(*start, *ends, ("b", "go", "end", 4)), "end")
    assert found.advice.evidence.tolist() == ["only one tried", "only one tried", "no clear choice"]


def test_a_lucky_rare_instruction_is_not_advised_and_thin_states_are_said_to_be():
    busy = ("a", "x", "b", 80), ("a", "x", "a", 20), ("a", "y", "b", 30), ("a", "y", "a", 70)
    thin = ("a", "typo", "end", 1), ("b", "x", "end", 5), ("b", "y", "b", 4)
    found = analysed(repeated(*busy, *thin), "end")
    assert found.advice[["instruction", "evidence", "rows"]].values.tolist() == [
        ["x", "clear", 100],
        ["x", "too few rows", 5],
    ]
    assert "There are too few rows to choose in 'b'." in found.words


def test_a_rare_instruction_is_advised_if_it_is_the_only_way_on():
    row = analysed(repeated(("a", "x", "a", 60), ("a", "y", "end", 2)), "end").advice.loc["a"]
    assert (row.instruction, row.evidence) == ("y", "too few rows")


def test_hundreds_of_thin_states_take_a_few_sentences_and_are_judged_together():
    found = analysed(ladder([0.6, 0.5], 30, levels=300), "300")
    assert (len(found.advice), len(found.words) < 600) == (300, True)
    assert "prefer '0' where a state is undecided" in found.words.lower()
    assert found.checks.passed.all()


def test_many_thin_states_do_not_make_equal_instructions_clear_by_chance():
    tables = [analysed(ladder([0.5, 0.5], 15, seed, 100), "100").advice for seed in range(20)]
    assert sum((table.evidence == "clear").any() for table in tables) <= 2


FAULTS = {
    "learner": {"assign": lambda now, often: np.where(often, now.who % 2, now.action)},
    "earlier outcomes": {"assign": lambda now, often: np.where(often, now.rose, now.action)},
    "step number": {"assign": lambda now, often: np.where(often, now.step > 5, now.action)},
    "coverage": {"assign": lambda now, _: np.where(now.state == 2, 0, now.action)},
    "memory": {"boost": 0.25},
    "leaving": {"leave": lambda _, rose, __: 0.2 * ~rose},
}


@pytest.mark.parametrize("check", FAULTS)
def test_each_check_finds_its_fault(check):
    row = analysed(ladder([0.4, 0.6], 200, **FAULTS[check])).checks.loc[check]
    assert (row.passed, row.p_value < 1e-3) == (False, True)


@pytest.mark.parametrize(
    "harmless",
    [
        {},
        {"assign": lambda now, often: np.where(often, now.state % 2, now.action)},
        {"leave": lambda who, _, step: (step == 2) * (who % 2)},
    ],
    ids=["at random", "on the state", "stopped whatever the outcome"],
)
def test_a_clean_log_seldom_fails_a_check(harmless):
    passed = [analysed(ladder([0.4, 0.6], seed=k, **harmless)).checks.passed for k in range(30)]
    assert np.count_nonzero(~np.array(passed)) <= 4  # 180 tests at 1%


def test_an_instruction_that_the_problem_forbids_need_not_be_tried():
    stay = np.broadcast_to(np.eye(7)[:, None], (7, 2, 7))
    allowed = np.arange(14).reshape(7, 2) != 5
    frame = jaxteach.make_problem(transitions=stay, goal=[6], allowed=allowed)
    log = ladder([0.4, 0.6], **FAULTS["coverage"])
    assert analysed(log, frame=frame).checks.passed["coverage"]
    assert "'1' in '2'" in analysed(log).checks.finding["coverage"]


@pytest.mark.parametrize(
    ("saving", "reach", "ceiling", "needed", "words"),
    [
        (0.1, 0.05, 0, None, "beyond chance"),
        (0.0, 0.04, 0.08, None, "saves under 5%"),
        (0.1, 0.2, 0, 700, "700 more learners"),  # 4 times as many to halve it, doubled for power
        (0.0, 0.15, 0, 1700, "1,700 more learners"),
        # With 4 times as many, the saving would be 0.1 − 0.2 / 4, and √2 times its reach as much.
        (-0.1, 0.1 / 2**0.5, 0.2, 300, "300 more learners"),
        (0.1, np.nan, 0, None, "cannot be estimated"),
    ],
)
def test_the_learners_needed_follow_the_interval(saving, reach, ceiling, needed, words):
    rows = [("random", 0.5, 0.1), ("fixed-order", 0.5, 0.1), ("pooled", saving, reach)]
    table = pd.DataFrame(
        [("all", name, mean, mean - half, mean + half) for name, mean, half in rows],
        columns=["type", "baseline", "saving", "low", "high"],
    )
    found, sentence = outlook(table, 2, 100, ceiling)
    assert (found, words in sentence) == (needed, True)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        # With no learning, each right answer multiplies the odds by 4: 1, 4, 16, 64.
        ({"slip": 0.2, "learn": 0.0}, "Stop if the first 3 answers are right; after mistakes"),
        # A wrong answer proves nothing is known, so the belief is 0.1. Then 0.42, 0.80, 0.96.
        ({"stop_at": 0.95}, "Stop if the first 2 answers are right, or else after 3 right in"),
        ({"prior": 0.1, "stop_at": 0.95}, "Stop after 3 right answers in a row."),
        ({"learn": 0.99}, "Stop after 1 question, whatever the answers."),
        ({"prior": 0.99}, "Skip practice, since enough learners know it already."),
        ({"stop_at": 0}, "Skip practice, since it teaches too slowly"),
        ({"degenerate": True}, "No rule can be given."),
    ],
)
def test_a_threshold_is_worded_as_a_run_of_right_answers(changes, words):
    skill = {"prior": 0.5, "learn": 0.1, "guess": 0.2, "slip": 0.0, "stop_at": 0.98}
    skill = SimpleNamespace(**skill | {"degenerate": False} | changes)
    assert stopping.rule(skill).startswith(words)

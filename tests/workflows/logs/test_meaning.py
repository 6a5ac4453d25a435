"""What a log's columns and cells are taken to mean, and what is said of the doubtful ones."""

import io

import numpy as np
import pandas as pd
import pytest

import jaxteach
from jaxteach.workflows.logs.reading.log import read_log
from jaxteach.workflows.logs.reading.reviews import read_reviews

LEARNERS, EACH = 30, 12
WHO, STEP = np.divmod(np.arange(LEARNERS * EACH), EACH)
# Each learner is wrong until they have learnt, and right from then on.
RIGHT = (STEP > WHO % 9).astype(int)
ANSWERS = pd.DataFrame({"learner": WHO, "skill": "sums", "correct": RIGHT})
WHEN = pd.Series(pd.Timestamp("2024-03-13 09:50") + pd.to_timedelta(STEP // 4, "D"))
WHEN += pd.to_timedelta(STEP % 4 * 70, "min")
SHUFFLED = np.random.default_rng(0).permutation(len(WHO))


def read(source, threshold=0.5, **columns):
    if isinstance(source, str):
        source = pd.read_csv(io.StringIO(source), dtype=str, keep_default_na=False)
    log = read_log(source, columns, threshold)
    assert log.read == len(log.numbers) + sum(log.dropped.values())
    return log


def cells(log, *roles):
    names = log.names | {"next_state": log.names.get("state"), "correct": [0, 1]}
    return list(zip(*([names[role][at] for at in log.codes[role]] for role in roles), strict=True))


def written(layout):
    return WHEN.dt.strftime(layout)


@pytest.mark.parametrize(
    "times",
    [
        {"date": WHEN},
        {"Created At": written("%Y-%m-%dT%H:%M:%SZ")},
        {"time": written("%d/%m/%Y %H:%M")},
        {"start_time": written("%b %d, %Y %I:%M %p")},
        {"time": (WHEN - pd.Timestamp(0)) // pd.Timedelta("1ms")},
        {"date": (WHEN - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")},
        {"Date": written("%d.%m.%Y"), "Time": written("%H:%M:%S")},
        {"date": written("%Y%m%d"), "time": written("%I:%M %p")},
        {"date": WHEN.dt.date, "time": WHEN.dt.time},
        {"date": WHEN, "created_at": "2020-01-01 10:00"},
    ],
)
def test_dates_and_times_order_a_log(times):
    for rows in (SHUFFLED, slice(None, None, -1)):
        log = read(ANSWERS.assign(**times).iloc[rows])
        assert (log.codes["correct"].tolist(), log.notes) == (RIGHT.tolist(), [])
        assert all(repr(name) in log.order for name in times)
        assert "ignored" not in log.order


def test_a_time_of_day_breaks_the_ties_of_a_mapped_date():
    frame = ANSWERS.assign(date=written("%Y-%m-%d"), time=written("%H:%M")).iloc[SHUFFLED]
    assert read(frame, order="date").codes["correct"].tolist() == RIGHT.tolist()


@pytest.mark.parametrize(
    ("name", "column", "cause"),
    [
        ("time", 40 - STEP * 7 % 31, "durations"),
        ("time", pd.to_timedelta(40 - STEP * 7 % 31, "s"), "durations"),
        ("time", [f"0:{40 - step * 7 % 31:02}" for step in STEP], "durations"),
        ("time", written("%H:%M"), "no dates"),
        ("day", (STEP + 4) % 7, "no times"),
        ("day", written("%A"), "cannot be read"),
        ("date", WHEN.mask(STEP == 3), "row 3, .* is blank"),
        ("date", WHEN.astype(str).mask(STEP == 3, "absent"), "'absent' cannot be read"),
        ("date", np.where(STEP < 6, "02/01/2024", "01/02/2024"), "two ways"),
        ("time", "1.71E+12", "lost digits"),
        ("Zeitpunkt", written("%d.%m.%Y %H:%M").to_numpy()[::-1], "looks like dates"),
        ("seen", written("%d %B %Y").to_numpy()[::-1], "looks like dates"),
        ("seen", written("%d%b%Y:%H:%M:%S").to_numpy()[::-1], "looks like dates"),
        ("when", written("%m/%d").to_numpy()[::-1], "looks like dates"),
        ("answerTime", 45_000.5 - STEP, "looks like dates"),
        ("t", 1_710_000_000 - STEP, "looks like dates"),
    ],
)
def test_a_column_that_cannot_be_trusted_is_named_and_moves_no_row(name, column, cause):
    frame = ANSWERS.assign(**{name: column})
    log = read(frame)
    assert log.numbers.tolist() == list(range(len(frame)))
    (note,) = log.notes
    assert pd.Series([note]).str.match(f"column '{name}' was ignored.*{cause}.*order=none")[0]
    assert log.order == f"the order of the rows; ignored: {name!r}"
    assert read(frame, order="none").notes == []


def test_other_columns_are_not_taken_for_times():
    others = {"version": "1.2.3", "unit": "3-1-2", "response_time": 3500 - STEP, "row": -STEP}
    log = read(ANSWERS.assign(**others, item="Unit 12 part 3", school=48213))
    assert (log.order, log.notes) == ("the order of the rows", [])
    assert read(ANSWERS.assign(time=STEP)).notes == []


@pytest.mark.parametrize(
    "other",
    [
        {"birth_date": [f"{1 + who % 12:02}/{1 + who % 7:02}/2010" for who in WHO]},
        {"matriculation": 20240101 + WHO % 28},
        {"updated": WHEN},
        {"sessionId": 1_500_000_000 + SHUFFLED},
        {"duration": [f"00:{at % 9:02}:{at % 60:02}" for at in SHUFFLED]},
        {"comment": np.where(STEP == 2, "due 2024-01-03", "")},
        {"original": STEP % 2},
        {"Row": SHUFFLED},
        {"question": [[step, 2] for step in STEP]},
    ],
)
def test_a_column_that_has_no_say_changes_nothing_and_brings_no_warning(other, tmp_path):
    frame = ANSWERS.rename(columns={"learner": "Anon Student Id"}).assign(**other)
    frame.to_csv(path := tmp_path / "log.csv", index=False)
    for log in (read(frame), read(path)):
        assert (log.codes["correct"].tolist(), log.notes) == (RIGHT.tolist(), [])


def test_dates_under_an_unusual_name_are_judged_by_every_row(tmp_path):
    frame = ANSWERS.assign(seen=np.where(np.arange(len(WHO)) < 355, "2024-03-02", "2024-03-01"))
    frame.to_csv(path := tmp_path / "log.csv", index=False)
    assert all("'seen' was ignored" in read(source).notes[0] for source in (frame, path))


def test_a_clock_that_lacks_am_and_pm_does_not_disturb_a_sorted_log():
    log = read(ANSWERS.assign(date=written("%Y-%m-%d"), time=written("%I:%M")))
    assert log.codes["correct"].tolist() == RIGHT.tolist()
    assert "'time' was ignored" in log.notes[0]


def test_durations_beside_a_date_leave_each_day_as_it_was():
    frame = ANSWERS.assign(date=written("%Y-%m-%d"), time=[f"0:{50 - k}" for k in STEP])
    log = read(frame.sort_values("date", ascending=False, kind="stable"))
    assert log.codes["correct"].tolist() == RIGHT.tolist()
    assert "'time' was ignored" in log.notes[0]


def test_an_order_column_outranks_dates_and_none_keeps_the_rows():
    frame = ANSWERS.assign(date=WHEN).iloc[::-1]
    assert read(frame, order=None).codes["correct"][:EACH].tolist() == RIGHT[:EACH][::-1].tolist()
    frame = ANSWERS.assign(order=STEP, date=WHEN[::-1].to_numpy())
    log = read(frame)
    assert log.codes["correct"].tolist() == RIGHT.tolist()
    assert "'date' was ignored" in log.notes[0]
    assert read(frame, order="order").notes == []


@pytest.mark.parametrize("kind", ["answers", "transitions"])
def test_ties_are_counted_and_follow_the_way_that_the_log_was_turned(kind):
    frame = ANSWERS
    if kind == "transitions":
        frame = pd.DataFrame({"learner": WHO, "state": STEP, "action": 0, "next_state": STEP + 1})
        frame[["state", "next_state"]] += WHO[:, None] % 4
    frame = frame.assign(timestamp=written("%Y-%m-%d"))
    role = "correct" if kind == "answers" else "state"
    forward = read(frame)
    assert forward.notes == []
    assert "for the 75% that are ties" in forward.order
    for turned, ties in (
        (frame.iloc[::-1], "the rows from last to first"),
        (frame.sort_values("timestamp", ascending=False, kind="stable"), "the order of the rows"),
    ):
        log = read(turned)
        assert log.codes[role].tolist() == forward.codes[role].tolist()
        assert all(words in log.notes[0] for words in ("newest first", "75%", ties))
    assert "not sorted" in read(frame.iloc[SHUFFLED]).notes[0]


def test_one_tie_is_no_reason_to_reverse():
    log = read("learner,skill,correct,order\np,a,1,2\np,a,0,2\np,a,0,1")
    assert log.numbers.tolist() == [2, 0, 1]


TRANSACTIONS = """\
Row,Anon Student Id,Time,Problem Start Time,Step Name,Attempt At Step,Outcome,Action,Action,\
KC (Single-KC),KC (Default),KC Category (Default),KC (Default),KC (Unique-step)
1,s,2024-03-01 10:09:00,2024-03-01 10:00:00,c,1,OK,x,,one,,,units,u3
2,s,2024-03-01 10:00:05,2024-03-01 10:00:00,a,1,HINT,x,,one,units,,area,u1
3,s,2024-03-01 10:00:09,2024-03-01 10:00:00,a,2,INCORRECT,x,,one,units,,area,u1
4,s,2024-03-01 10:00:20,2024-03-01 10:00:00,a,3,CORRECT,x,,one,units,,area,u1
5,s,2024-03-01 10:01:00,2024-03-01 10:00:00,b,1,CORRECT,x,,one,area,,,u2
6,s,2024-03-01 10:02:00,2024-03-01 10:00:00,,,,x,,,,,,
"""


def test_a_datashop_export_of_transactions(tmp_path):
    (path := tmp_path / "export.txt").write_text(TRANSACTIONS.replace(",", "\t"))
    for source in (path, TRANSACTIONS):  # in a frame, pandas has renamed the repeated columns
        log = read(source)
        assert cells(log, "skill", "correct") == [("area~~units", 0), ("area", 1), ("units", 1)]
        assert (log.dropped, log.notes) == ({"no skill": 1, "retry at a step": 2}, [])
    assert len(read(path, attempt="none", skill="KC (Default)").numbers) == 5
    assert read(path, skill="KC (Single-KC)").names["skill"] == ["one"]


def test_a_datashop_export_of_steps_with_several_models_of_skills():
    content = """\
Row,Anon Student Id,First Transaction Time,First Attempt,KC (Single-KC),KC (Book),KC (Fine)
1,s,2024-03-01 10:09:00,correct,one,b~~a,x
2,s,2024-03-01 10:01:00,hint,one,a,y
3,s,2024-03-01 10:05:00,unknown,one,a,y"""
    log = read(content)
    assert cells(log, "skill", "correct") == [("a", 0), ("a~~b", 1)]
    assert log.notes == [
        "the skills are those in 'KC (Book)', and not in 'KC (Fine)'; map skill=NAME to choose"
    ]
    assert read(content, skill="KC (Fine)").notes == []


def test_pybkts_two_layouts():
    names = {"learner": "Anon Student Id", "skill": "KC(Default)"}
    tutor = ANSWERS.rename(columns=names | {"correct": "Correct First Attempt"})
    log = read(tutor.assign(Row=tutor.index + 1).iloc[SHUFFLED])
    assert (log.codes["correct"].tolist(), log.notes) == (RIGHT.tolist(), [])

    rows = "5,u,a,1,1,1", "2,u,a,0,0,1", "1,u,a,0,1,3", "3,u,a,-1,1,0", "5,u,b,1,1,1"
    content = "\n".join(["order_id,user_id,skill_name,correct,original,attempt_count", *rows])
    log = read(content)
    assert cells(log, "skill", "correct") == [("a", 0), ("a~~b", 1)]
    assert log.dropped["not an original problem"] == log.dropped["no score"] == 1
    assert ["pyBKT" in note for note in log.notes] == [True, True]
    every = read(content, answer="none", original="none")
    assert cells(every, "skill", "correct") == [("a", 0), ("a", 0), ("a", 1), ("b", 1)]
    assert read(ANSWERS.assign(order_id=STEP, original=STEP)).dropped == {}


def test_retries_under_other_names_are_noticed_and_further_practice_is_not():
    step, attempt = np.divmod(STEP, 2)
    retried = ANSWERS.assign(correct=attempt)
    assert (
        "'problem_id', 180 rows look like retries" in read(retried.assign(problem_id=step)).notes[0]
    )
    assert "map attempt=attempt" in read(retried.assign(attempt=attempt + 1)).notes[0]
    for first in (0, 1):
        log = read(retried.assign(attempt=attempt + first), attempt="attempt")
        assert (log.dropped, log.codes["correct"].any()) == ({"retry at a step": 180}, False)
    assert "180 rows look like retries" in read(ANSWERS.assign(is_retry=attempt == 1)).notes[0]
    assert read(ANSWERS.assign(attempt=STEP + 1, problem_id=step)).notes == []
    assert read(ANSWERS.assign(attempt=1 + SHUFFLED % 3)).notes == []
    with pytest.raises(jaxteach.InputError, match="'late' is not the number of an attempt"):
        read(ANSWERS.assign(attempt="late"), attempt="attempt")


def test_a_reschedule_is_no_wrong_answer():
    content = "user_id,card_id,review_rating\nme,7,1\nme,7,0\nme,7,3"
    log = read(content, 2, skill="card_id", correct="review_rating")
    assert (log.codes["correct"].tolist(), log.dropped) == ([0, 1], {"reschedule": 1})
    marks = read("learner,skill,grade\nme,a,0\nme,a,4", 2, correct="grade")
    assert marks.codes["correct"].tolist() == [0, 1]


@pytest.mark.parametrize(
    "ids",
    [
        "2.02400E+11",
        "2,024E+11",
        2.024e11,
        "1.23E+08",
        "1.23456789012345E+17",
        [f"{1.1e12 * (1 + who % 4):.5E}" for who in WHO],
        [f"{123456789012345 + who}000" for who in WHO],
    ],
)
def test_ids_that_a_spreadsheet_has_rounded(ids):
    assert "has lost digits" in read(ANSWERS.assign(learner=ids)).notes[0]
    with pytest.raises(jaxteach.InputError, match="has lost digits"):
        read_reviews({"learner": ids, "card": WHO, "day": STEP, "grade": 3})


def test_whole_ids_pass_and_rounded_ids_of_answers_join_nothing():
    for ids in (202400000100 + WHO, [f"{who}e10" for who in WHO], 100_000 * WHO):
        assert read(ANSWERS.assign(learner=ids)).notes == []
    log = read(ANSWERS.assign(skill=STEP % 2, order_id="3.30225E+11"))
    assert (log.dropped, len(log.notes)) == ({}, 1)


def test_a_name_like_a_blank_is_kept_and_noted():
    log = read(ANSWERS.assign(skill=np.where(STEP < 2, "NA", "sums")))
    assert log.names["skill"] == ["NA", "sums"]
    assert "'NA' in column 'skill' looks like a blank, and was read as a name in 60" in log.notes[0]
    moves = read("learner,state,action,next_state\nnull,none,none,#N/A")
    assert [note.split()[0] for note in moves.notes] == ["'null'", "'#N/A'"]
    assert "'NaN'" in read_reviews({"card": ["NaN"], "day": 0, "grade": 3}).notes[0]


def test_the_next_state_is_that_of_the_learners_next_row():
    rows = "p,b,y,2", "q,a,x,1", "p,a,x,1", "q,,y,2", "q,b,,3", "q,c,x,4", "p,c,x,3", "q,end,,5"
    content = "\n".join(["learner,state,instruction,order", *rows])
    for source in (content, content.replace("\n", ",next_state\n", 1)):
        log = read(source)
        moves = cells(log, "learner", "state", "action", "next_state")
        assert moves == [("p", "a", "x", "b"), ("p", "b", "y", "c"), ("q", "c", "x", "end")]
        blanks = dict.fromkeys(["no state", "no action", "no next_state"], 1)
        assert log.dropped == {"learner's last row": 2} | blanks
        assert "outcome of 1 last instructions is unknown" in log.notes[0]
    assert "two instructions on" in read(f"{content}\np,b,x,").notes[0]


def test_final_states_give_the_log_that_has_next_states():
    whole = pd.DataFrame({"learner": WHO, "state": STEP // 2, "action": STEP % 2})
    whole["next_state"] = (STEP + 1) // 2
    ends = pd.DataFrame({"learner": range(LEARNERS), "state": EACH // 2})
    log = read(pd.concat([whole.drop(columns="next_state"), ends]))
    assert cells(log, *whole) == cells(read(whole), *whole)
    assert log.notes == []


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("learner,state,action\n1,2,3", {"next_state": "state"}, "both state and next_state"),
        ("learner,correct\n1,1", {"skill": "correct"}, "both skill and correct"),
        ("learner,next_state,action\n1,2,3", {}, "no column 'state'.*state=NAME"),
        ("learner,state,action\n1,2,3", {"next_state": "stat"}, "next_state=NAME"),
        ("learner,state,action\n1,2,3", {}, "no row is left.*last row"),
        ("learner,state,action,n\n1,2,3,1", {"attempt": "n"}, "has no role 'attempt'"),
    ],
)
def test_columns_that_make_no_log(content, columns, message):
    with pytest.raises(jaxteach.InputError, match=message):
        read(content, **columns)


def test_a_whole_answer_log_is_not_taken_for_transitions():
    assert read(ANSWERS.assign(state="TX", action="submit")).of_answers

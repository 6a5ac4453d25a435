import datetime as dt
import io
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import jaxteach
from jaxteach.workflows.logs.reading.log import read_log
from jaxteach.workflows.logs.reading.reviews import read_reviews
from tests.helpers import ROOT, shared_file

DAYS = """card,day,grade,seconds
9,0,1,20.5
10,0,3,4
9,0,3,7.25
9,0,3,7.25
9,2,4,
10,5,1,31
once,5,2,3
"""
HISTORIES = {"9": [(0, 1), (0, 3), (0, 3), (2, 4)], "10": [(0, 3), (5, 1)], "once": [(5, 2)]}
MAY_DAY = (dt.date(2024, 5, 1) - dt.date(1970, 1, 1)).days
NOON = (24 * MAY_DAY + 12) * 3600


@pytest.fixture
def read(tmp_path):
    def read(content, columns=None, **options):
        (path := tmp_path / "reviews.csv").write_text(content, encoding="utf-8")
        return read_reviews(path, columns, **options)

    return read


def histories(log):
    found = {}
    for card, day, grade in zip(log.card, log.day.tolist(), log.grade.tolist(), strict=True):
        found.setdefault(log.card_names[card], []).append((day, grade))
    assert log.rows["read"] == len(log.card) + sum(log.rows["dropped"].values())
    assert log.rows["used"] == len(log.card)
    return found


def at(*times, name="review_time"):
    return f"card;grade;{name}\n" + "\n".join(f"a;3;{time}" for time in times)


def anki(*rows):
    """Rows of card, days after May Day, rating and state."""
    lines = (
        f"{card},{1000 * (NOON + 86400 * day) + at},{rating},{state},{8000 * bool(rating)}"
        for at, (card, day, rating, state) in enumerate(rows)
    )
    return "\n".join(["card_id,review_time,review_rating,review_state,review_duration", *lines])


@pytest.mark.parametrize(
    "content",
    [
        DAYS,
        DAYS.replace(",", ";").replace(".", ","),
        DAYS.replace("card,day,grade", "Card ID, Day ,Rating"),
        DAYS.replace(",1,", ",Again,").replace(",3,", ",good,").replace(",4,", ",4.0,"),
        "My reviews\n" + DAYS.replace("\n", "\n,,,\n").replace("4,\n", "4,NA\n"),
    ],
)
def test_same_day_reviews_keep_their_order_and_equal_rows_are_kept(read, content):
    log = read(content)
    assert histories(log) == HISTORIES
    np.testing.assert_array_equal(log.seconds, [20.5, 7.25, 7.25, np.nan, 4, 31, 3])
    assert (log.learner_names, log.calendar, log.notes, log.dated) == ([""], None, [], False)
    assert read_reviews(log) is log


def test_a_frame_may_hold_spans_of_time(read):
    frame = pd.read_csv(io.StringIO(DAYS))
    spans = {"day": pd.to_timedelta(frame.day, "D"), "seconds": pd.to_timedelta(frame.seconds, "s")}
    log = read_reviews(frame.assign(**spans))
    assert histories(log) == HISTORIES
    np.testing.assert_array_equal(log.seconds, read(DAYS).seconds)


def test_a_log_that_is_newest_first_or_unsorted(read):
    header, *rows = DAYS.splitlines()
    backward = read("\n".join([header, *rows[::-1]]))
    assert histories(backward) == HISTORIES
    assert "newest first" in backward.notes[0]
    mixed = read("\n".join([header, rows[5], rows[0], rows[1], *rows[2:5], rows[6]]))
    assert histories(mixed) == HISTORIES
    assert "not sorted, and 1 of them tie" in mixed.notes[0]
    assert "twice" in read("\n".join([header, *rows, *rows])).notes[-1]


def test_a_spreadsheets_descending_sort_keeps_each_days_order():
    frame = pd.read_csv(io.StringIO(DAYS)).sort_values("day", ascending=False, kind="stable")
    log = read_reviews(frame)
    assert histories(log) == HISTORIES
    assert "follow the order of the rows" in log.notes[0]


def test_reviews_in_one_minute_are_told_apart_by_their_durations():
    log = read_reviews(
        {"card": 1, "time": "2024-05-01 08:00", "grade": 1, "seconds": [9.5, 7.1, 7.1]}
    )
    assert log.rows["dropped"] == {"duplicate": 1}
    assert "whole minutes" in log.notes[0]


@pytest.mark.parametrize("time", [NOON, "2024-05-01T12:00:00Z", "2024-05-01 12:00+00:00"])
def test_times_in_utc_ask_for_the_learners_zone(time):
    assert "--timezone" in read_reviews({"card": [1], "time": time, "grade": 3}).notes[0]


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"])
@pytest.mark.parametrize("hour", [0, 4, 23.5])
def test_days_are_those_of_the_local_clock_in_every_form_of_time(zone, hour):
    random = np.random.default_rng(0)
    seconds = NOON + random.choice(400 * 86400, 1500, replace=False)
    local = [dt.datetime.fromtimestamp(second, ZoneInfo(zone)) for second in seconds.tolist()]
    cards = np.arange(len(seconds))
    expected = [
        str((time.replace(tzinfo=None) - dt.timedelta(hours=hour)).date()) for time in local
    ]
    for times, timezone in (
        (seconds, zone),
        (seconds * 1000 + 999, ZoneInfo(zone)),
        (seconds * 10**9, zone),
        (pd.to_datetime(seconds, unit="s", utc=True), zone),
        ([time.isoformat() for time in local], None),
        ([time.strftime("%Y%m%dT%H%M%S%z") for time in local], None),
        ([time.strftime("%d/%m/%Y %H:%M:%S") for time in local], None),
    ):
        source = {"card": cards, "grade": 3, "time": times}
        log = read_reviews(source, day_starts=hour, timezone=timezone)
        assert (log.dates(log.day).tolist(), log.notes) == (expected, [])


@pytest.mark.parametrize(
    ("times", "options", "days"),
    [
        (("2024-05-02 03:59:59", "2024-05-02 04:00"), {}, [0, 1]),
        (("2024-05-02T03:00Z", "2024-05-02T09:00Z"), {"timezone": "+05:30"}, [1, 1]),
        (("2024-05-02T03:00Z", "2024-05-02T09:00Z"), {"timezone": -6}, [0, 0]),
        (("2024-05-02T03:00Z", "2024-05-02T09:00Z"), {"timezone": dt.UTC}, [0, 1]),
        (("Thu May 02 2024 05:00:00 GMT+0900 (JST)", "Fri May 3 3:00:00 -0400 2024"), {}, [1, 1]),
        # The second is later, on a clock that says it is the day before.
        (("2024-05-02T05:00+09:00", "2024-05-01T20:00-07:00"), {}, [1, 1]),
        (("2024-05-01", "2024-05-03"), {}, [0, 2]),
        (("20240501", "20240601"), {}, [0, 31]),
        (("01.05.2024", "02.05.2024"), {}, [0, 1]),
        (("2024-05-01 00:00:00", "2024-05-03 00:00:00"), {}, [0, 2]),
        ((f"{NOON},5", f"{NOON + 86400},25"), {"timezone": "UTC"}, [0, 1]),
    ],
)
def test_the_day_of_a_time(read, times, options, days):
    log = read(at(*times), **options)
    assert ((log.day - MAY_DAY).tolist(), log.notes) == (days, [])


def test_what_was_assumed_is_noted(read):
    assert "counted in UTC" in read(at(NOON)).notes[0]
    assert "taken as local" in read(at("2024-05-01 10:00"), timezone="Asia/Tokyo").notes[0]
    fractions = read("card,day,grade\na,1.75,4\na,0.9,1\na,1.25,2")
    assert histories(fractions) == {"a": [(0, 1), (1, 2), (1, 4)]}
    assert "fractions" in fractions.notes[0]
    assert "from 0 to 3" in read("card,day,grade\na,0,0\na,1,3").notes[0]
    assert "'7' and '7.0' look alike" in read("card,day,grade\n7,0,3\n7.0,1,3").notes[0]
    slow = "card,day,grade,seconds\na,0,3,8000"
    assert "map milliseconds=seconds" in read(slow).notes[0]
    assert read(slow, {"milliseconds": "seconds"}).seconds.tolist() == [8]


def test_every_row_of_an_export_is_used_or_counted(read):
    content = anki(
        *[("a", 0, 1, 0), ("a", 0, 3, 0), ("a", 2, 0, 4), ("a", 5, 3, 1), ("a", 6, "", 1)],
        *[("reset", 0, 3, 0), ("reset", 3, 1, 1), ("reset", 7, 2, 0), ("reset", 8, 4, 1)],
        *[("cut", 1, 3, 1), ("cut", 9, 3, 1), ("", 1, 3, 0), ("moved", 1, 0, 4)],
    )
    log = read(f"{content}\n{content.splitlines()[1]}\na,,3,1,0", timezone="UTC")
    assert histories(log) == {
        "a": [(MAY_DAY, 1), (MAY_DAY, 3), (MAY_DAY + 5, 3)],
        "reset": [(MAY_DAY + 7, 2), (MAY_DAY + 8, 4)],
    }
    once = dict.fromkeys(["no card", "no time", "no grade", "duplicate"], 1)
    twice = dict.fromkeys(["reschedule", "history cut off", "before a reset"], 2)
    assert log.rows["dropped"] == once | twice
    assert "first review of 1 of its 3 cards" in log.notes[0]
    assert (log.card.tolist(), set(log.seconds)) == ([0, 0, 0, 1, 1], {8})


@pytest.mark.parametrize("states", ["0123", "0012", "1123", "2222", ["New", "", "Review", ""]])
def test_states_in_any_numbering_leave_a_whole_history_alone(read, states):
    log = read(anki(*[("a", day, 3, state) for day, state in enumerate(states)]), timezone="Z")
    assert (log.rows["used"], log.notes) == (4, [])


def test_learners_do_not_share_cards(read):
    log = read("user_id,card,day,grade\np10,x,0,1\np9,x,3,2\np10,x,1,3\ngone,x,0,0\np9,w,4,4")
    assert (log.learner_names, log.card_names) == (["p9", "p10"], ["w", "x", "x"])
    assert (log.learner.tolist(), log.card.tolist()) == ([0, 0, 1, 1], [0, 1, 2, 2])
    assert log.grade.tolist() == [4, 2, 1, 3]


def test_a_time_beside_a_day_orders_that_days_reviews(read):
    rows = "a,2024-05-02,8:00,4", "a,2024-05-01,21:00,2", "a,2024-05-01,9:30,1"
    log = read("\n".join(["card,date,time,grade", *rows, rows[0]]))
    assert histories(log) == {"a": [(MAY_DAY, 1), (MAY_DAY, 2), (MAY_DAY + 1, 4)]}
    taken = "card,day,time,grade\na,0,9,1\na,0,3,3\na,4,2,3"
    with pytest.raises(jaxteach.InputError, match="map seconds=time"):
        read(taken)
    assert read(taken, {"seconds": "time"}).seconds.tolist() == [9, 3, 2]


def test_the_first_held_out_day_is_given_as_the_log_gives_days(read):
    numbered, timed = read(DAYS), read(at(NOON), timezone="Asia/Tokyo")
    assert [numbered.day_of(day) for day in (3, "3", 3.0, np.int64(3))] == [3] * 4
    assert numbered.dates([3]).tolist() == [3]
    for moment in (
        *("2024-05-11", dt.date(2024, 5, 11), np.datetime64("2024-05-11"), "11 May 2024", 10),
        *("2024-05-12 03:00", "2024-05-10T20:00Z", 1000 * (NOON + 10 * 86400)),
    ):
        assert timed.day_of(moment) == MAY_DAY + 10
    for log, moment in (
        *((numbered, "2024-05-11"), (numbered, 2.5), (numbered, True), (numbered, np.nan)),
        *((timed, "soon"), (timed, ""), (timed, "01/02/2024"), (timed, "2024-05")),
    ):
        with pytest.raises(jaxteach.InputError, match="test_from must be"):
            log.day_of(moment)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (DAYS.replace("9,2,4", "9,2,5"), {}, "row 6, column 'grade': '5' is not a grade.*0 to 5"),
        (DAYS.replace("9,2,4", "9,2,2.5"), {}, "'2.5' is not a grade"),
        ("card,day,grade\na,0,0\na,1,1", {}, "only 0 and 1"),
        (DAYS.replace("31", "long"), {}, "row 7, column 'seconds': 'long' is not a number"),
        (DAYS.replace("10,5", "10,soon"), {}, "row 7, column 'day': 'soon' cannot be read"),
        (DAYS.replace("once", "1.71455E+12"), {}, "row 8, column 'card'.*lost digits"),
        (at("1,7E+12"), {}, "'1,7E.12' has lost digits"),
        (at(1714550000000, 1714560000000, 1714640000000), {}, "lost digits"),
        (at(1000 * NOON, NOON, 1000 * NOON + 1), {}, "row 3.*in milliseconds since 1970"),
        (at(0, 1, 5), {}, "map day=review_time"),
        (at(NOON, name="day"), {}, "map time=day"),
        (at("01/02/2024 10:00", "01/03/2024 10:00"), {}, "reads in two ways as day and month"),
        (at("2024-05-01 10:00Z", "2024-05-02 10:00"), {}, "row 3.*has no time zone"),
        (at("2024-05-01 10:00", "2024-05-02"), {}, "row 3.*has no time of day"),
        (at("2024-05-01 10:00 EST"), {}, "cannot be read"),
        (at("2024-05-01 10:00+25:00"), {}, "an offset that no time zone has"),
        (at("10:00", "11:00"), {}, "'10:00' cannot be read"),
        (at("1850-05-01 10:00"), {}, "not between 1900 and 2100"),
        (at(NOON), {"timezone": "Europe/Berln"}, "did you mean 'Europe/Berlin'"),
        (at(NOON), {"timezone": "+15"}, "no offset from"),
        (at(NOON), {"day_starts": 24}, "day_starts must be below 24"),
        (DAYS, {"day_starts": 4}, "gives day numbers, so `day_starts` .* does not apply"),
        (at("2024-05-01"), {"timezone": "UTC"}, "gives dates, so `timezone`"),
        (DAYS, {"columns": {"order": "day"}}, "a review log has no role 'order'"),
        (DAYS.replace("grade", "grad"), {}, "no column 'grade' .* grade=grad"),
        ("learner,skill,correct\na,b,1", {}, "not a review log"),
        ("card,day,grade\n", {}, "a header and no rows"),
        (anki(("a", 0, 0, 4)), {}, "no row is left; dropped: 1 for 'reschedule'"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, options, message):
    with pytest.raises(jaxteach.InputError, match=message):
        read(content, **options)


def test_the_other_kinds_of_fit_point_to_this_one(tmp_path):
    (path := tmp_path / "reviews.csv").write_text(DAYS)
    model = jaxteach.load_model(ROOT / "tests/release/format-1/model.json")
    for function in (jaxteach.fit, jaxteach.compare, jaxteach.trace_knowledge, model.predict):
        with pytest.raises(jaxteach.InputError, match=r"reviews.csv: .*review log.*fit_reviews"):
            function(path)


def test_a_log_that_fits_two_kinds_is_the_older_one_unless_asked(tmp_path):
    (path := tmp_path / "both.csv").write_text("learner,skill,correct,card,day,grade\np,s,1,c,0,3")
    assert read_log(path, None, 0.5).of_answers
    assert histories(read_reviews(path)) == {"c": [(0, 3)]}
    path.write_text("learner,skill,correct,time,time\np,s,1,2,3")
    assert read_log(path, None, 0.5).of_answers


def test_the_reference_log():
    log = read_reviews(shared_file("cases/learners/reviews.csv"))
    scored = (np.diff(log.card) == 0) & (np.diff(log.day) > 0)
    assert (log.rows["used"], len(log.card_names), log.notes) == (6280, 603, [])
    assert (scored.sum(), scored[log.day[1:] >= 170].sum()) == (1806 + 1367, 1367)

import numpy as np
import pandas as pd
import pytest

import jaxteach
from jaxteach.workflows.logs.reading import table
from jaxteach.workflows.logs.reading.log import read_log

CLEAN = """learner,skill,correct,order
Zoë,007,0.9,3
Zoë,NA,0,1
Zoë,007,0.9,3
bob,=1+1,0.4,10
bob,area (10^n),1,9
"""


@pytest.fixture
def read(tmp_path):
    def read(content, threshold=0.5, **columns):
        path = tmp_path / "log.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_log(path, columns, threshold)

    return read


def answers(log):
    names = (np.array(log.names[role])[log.codes[role]].tolist() for role in ("learner", "skill"))
    return list(zip(*names, log.codes["correct"].tolist(), strict=True))


EXPECTED = [
    ("Zoë", "NA", 0),
    ("Zoë", "007", 1),
    ("Zoë", "007", 1),
    ("bob", "area (10^n)", 1),
    ("bob", "=1+1", 0),
]
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("0.9", '"0,9"'),
    "byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Latin-1": CLEAN.encode("latin-1"),
    "UTF-16": CLEAN.encode("utf-16"),
    "title and empty rows": 'Term 1, "all\n\n' + CLEAN.replace("\n", "\n,,,\n \n"),
    "header": CLEAN.replace("learner,skill,correct,order", " User ID , SKILL NAME,Correct,Order"),
    "spaces and a last comma": CLEAN.replace(",", " , ").replace("\n", ",\n"),
    "decomposed accent": CLEAN.replace("ë", "e\u0308", 1),
    "words": CLEAN.replace("0.9", "TRUE").replace("0.4", "40%").replace(",0,", ",incorrect,"),
    "a no-break space": CLEAN.replace("area ", "area\u00a0"),
    "two files joined": CLEAN.replace("bob,=", "\ufefflearner,skill,correct,order\nbob,="),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_log_reads_the_same_however_it_was_saved(read, name):
    log = read(SAVED[name])
    assert answers(log) == EXPECTED
    assert log.rows == {"read": 5, "used": 5, "dropped": {}}


def test_frames_and_arrays_read_as_files_do(tmp_path):
    (tmp_path / "log.csv").write_text(CLEAN, encoding="utf-8")
    frame = pd.read_csv(tmp_path / "log.csv", keep_default_na=False, dtype={"skill": "category"})
    dated = frame.assign(order=pd.to_datetime(frame.order, unit="D", utc=True)).iloc[::-1]
    for source in (
        frame,
        dated,
        frame.assign(order=pd.to_timedelta(frame.order, "s")),
        {name: column.to_numpy() for name, column in frame.items()},
    ):
        assert answers(read_log(source, None, 0.5)) == EXPECTED
    missing = read_log(frame.assign(correct=[1, np.nan, None, True, 0]), None, 0.5)
    assert missing.dropped == {"no score": 2}


def test_every_dropped_row_is_counted_and_an_answer_is_scored_once(read):
    rows = "1,b,1,1", "1,a,1,1", "1,b~~a,0,2", "1,,1,3", "1,a,STUDY,4", "1,a,,5", ",a,1,6", "1,a,1,"
    log = read("\n".join(["user_id,skill_name,correct,order_id", *rows, "1,c,1,7", "1,c,1,7"]))
    assert answers(log) == [("1", "a~~b", 1), ("1", "a~~b", 0), ("1", "c", 1), ("1", "c", 1)]
    reasons = "no learner", "no skill", "no order", "study row", "no score"
    assert log.dropped == dict.fromkeys([*reasons, "same answer, another skill"], 1)
    assert (log.read, "'order_id'" in log.order) == (10, True)


def with_order(*cells):
    rows = (f"a;{place};1;{cell}" for place, cell in enumerate(cells))
    return "\n".join(["learner;skill;correct;order", *rows])


@pytest.mark.parametrize(
    "cells",
    [
        ("10", "9", "10"),
        ("1700000000000000002", "1700000000000000001", "1700000000000000003"),
        ("1,5", "1,25", "2"),
        ("1.000.000", "999", "1.000.001"),
        ("1 000", "999", "1 001"),
        ("2024-03-01T10:00:00Z", "2024-03-01 11:30+02:00", "2024-03-01T06:00:00-0500"),
        ("Feb 3, 2024", "2024-01-20", "4 March 2024 10:00"),
        ("02/03/2024", "13/02/2024", "2024-04-01"),
        ("2/3/24 1:00 PM", "2/3/24 9:00 AM", "2/13/24 9:00 AM"),
        ("01.02.2024", "02.01.2024", "01.03.2024"),
        ("Tue 13/02/2024 10:00", "Thu 01/02/2024 10:00", "10:00 01/03/2024"),
        ("24-02-01", "24-01-15", "24-03-10"),
        ("01/03/24", "13/02/24", "02/03/24"),
        ("1-Feb-24", "30-Jan-24", "2-Feb-24"),
        (
            "Sun Oct 27 2024 02:10:00 GMT+0100 (CET)",
            "2024-10-27 02:50 UTC+2",
            "2024-10-27 01:30 UTC",
        ),
    ],
)
def test_orders_sort_stably_as_numbers_or_times(read, cells):
    assert read(with_order(*cells)).codes["skill"].tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            with_order("01/02/2024", "02/01/2024"),
            "row 2, column 'order': '01/02/2024' reads in two",
        ),
        (with_order("1.234", "999"), "'1.234' reads in two ways as thousands"),
        (with_order("13/01/2024", "01/13/2024"), "cannot be read with the other times"),
        (with_order("2024-01-01 10:00Z", "2024-01-01 09:00"), "row 3.*has no time zone"),
        (with_order("2024-01-01 10:00 EST", "2024-01-01 09:00 PST"), "cannot be read"),
        (with_order("1", "2", "soon"), "row 4.*'soon' cannot be read with the other numbers"),
        (CLEAN.replace("0.4", "maybe"), "row 5, column 'correct': 'maybe' is not a score"),
        (CLEAN.replace("0.4", "40"), "'40' is above 1"),
        (CLEAN.replace("0.4", "0,4"), "row 5 has 5 cells, and the header has 4"),
        (CLEAN.replace(",0.4,10", ""), "row 5 has 2 cells"),
        (CLEAN.replace("NA", '"NA'), "row 3: a quote is not closed"),
        (CLEAN.replace("skill", "skil"), "no column 'skill' among .* skill=skil"),
        (CLEAN.replace("order", "skill"), "2 columns are called 'skill'"),
        ("learner,skill,correct\n", "a header and no rows"),
        ("learner,skill,correct\n1,,1", "no row is left; dropped: 1 for 'no skill'"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(jaxteach.InputError, match=message):
        read(content)


def test_columns_and_thresholds_can_be_given(read):
    log = read("who,kc,mark\n1,a,55\n1,A,45\n", 50, learner="who", skill="kc", correct="mark")
    assert answers(log) == [("1", "a", 1), ("1", "A", 0)]
    assert "look alike" in log.notes[0]
    with pytest.raises(jaxteach.InputError, match="no score reaches the threshold 50"):
        read(CLEAN.replace("0.9", "90%"), 50)
    with pytest.raises(jaxteach.InputError, match="no column 'when'"):
        read(CLEAN, order="when")
    with pytest.raises(jaxteach.InputError, match="did you mean 'learner'"):
        read(CLEAN, lerner="who")


def test_a_log_past_the_limit_is_refused_before_it_is_parsed(read):
    with pytest.raises(jaxteach.InputError, match="the limit is 5,000,000"):
        read("nonsense\n" * (table.MOST_ROWS + 2))

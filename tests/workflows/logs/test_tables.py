import datetime as dt
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from jaxteach import InputError
from jaxteach.workflows.logs.reading import delimited
from jaxteach.workflows.logs.reading.log import read_log
from jaxteach.workflows.logs.reading.table import read_table

HEADER = ["learner", "skill", "correct", "typed"]
ROWS = [[f"p{row // 8}", ("007", "NA")[row % 2], str(row % 3 % 2), "7"] for row in range(480)]


@pytest.fixture
def read(tmp_path, monkeypatch):
    # Several batches, as in a long file.
    monkeypatch.setattr(delimited, "_CELLS_AT_ONCE", 1)

    def read(content, encoding=None):
        (tmp_path / "log").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / "log", None, encoding)

    return read


def text(delimiter=",", cells=(), rows=ROWS):
    """`cells` replaces some, by row number and column."""
    lines = [list(row) for row in (HEADER, *rows)]
    for (number, place), cell in dict(cells).items():
        lines[number - 1][place] = cell
    return "".join(delimiter.join(line) + "\n" for line in lines)


def texts(column):
    return column.texts[column.codes].tolist()


def used(table):
    return [list(row) for row in zip(*(texts(table.columns[r]) for r in HEADER[:3]), strict=True)]


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def by_r(delimiter, quote='"', corner=()):
    named = ([str(2 * at + 1), *row] for at, row in enumerate(ROWS))
    lines = (
        delimiter.join(quote + cell + quote for cell in row) for row in ([*corner, *HEADER], *named)
    )
    return "\n".join(lines)


SAVED = {
    "gzip": lambda: gzip.compress(text("\t").encode()),
    "a workbook": lambda: workbook(about=[["Term 1"]], empty=[], log=[HEADER, *ROWS]),
    "write.table": lambda: by_r(" "),
    "write.table with tabs": lambda: by_r("\t"),
    "write.table without quotes": lambda: by_r(",", ""),
    "write.csv": lambda: by_r(",", corner=[""]),
    "delimiters after the rows": lambda: text().replace(",7\n", ",7,,,,,,\n"),
    "delimiters after the header": lambda: text().replace("typed", "typed,,,,,"),
    "spaces round quotes": lambda: text(", ").replace("007", '"007" '),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, name):
    table = read(SAVED[name]())
    assert used(table) == [row[:3] for row in ROWS]
    assert table.numbers.tolist() == list(range(2, 482))
    assert ({name: texts(cells) for name, cells in table.unused.items()}.keys(), table.notes) == (
        {"typed"},
        (),
    )


def test_unused_columns_keep_their_first_rows(read):
    frame = pd.DataFrame(ROWS, columns=HEADER).assign(typed=np.arange(480.0), tags=[["a"]] * 480)
    for table in (read_table(frame, None), read(frame.astype({"typed": int}).to_csv(index=False))):
        assert texts(table.unused["typed"]) == [str(row) for row in range(200)]
        assert texts(table.unused["tags"]) == ["['a']"] * 200


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    rows = 'a,x,1,"one\n\ntwo"', "", ",,,", ",".join(HEADER), ",,,only this", "b,y,0,"
    table = read("Term 1\n\n" + "\n".join([",".join(HEADER), *rows]))
    assert table.numbers.tolist() == [4, 8, 9]
    assert texts(table.unused["typed"]) == ["one two", "only this", ""]


@pytest.mark.parametrize(
    ("cells", "row"),
    [
        ({(62, 3): '"about half', (402, 3): '12"'}, 62),
        ({(302, 3): '"about half', (303, 3): '12"'}, 302),
        ({(302, 3): '"', (402, 3): '"'}, 302),
        ({(302, 3): '"about half', (402, 3): '"a third'}, 302),
        ({(302, 3): '"about half'}, 302),
        ({(481, 3): '"about half'}, 481),
        ({(2, 1): '"area', (402, 1): 'area"'}, 2),
        ({(302, 0): '"p', (402, 3): '12"'}, 302),
        ({(302, 3): '"about half', (303, 1): 'area"'}, 302),
    ],
)
def test_stray_quotes_swallow_no_rows(read, cells, row):
    table = read(text("\t", cells))
    assert used(table) == [line.split("\t")[:3] for line in text("\t", cells).splitlines()[1:]]
    assert table.notes[0].startswith(f"row {row}: a quote is not closed")
    for delimiter in (",", ";", ", "):
        with pytest.raises(InputError, match=f"row {row}(: a quote is not closed| has . cells)"):
            read(text(delimiter, cells))


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("place", [1, 3])
def test_a_quoted_cell_may_span_lines(read, delimiter, place):
    said = "one\ntwo", "well, yes,\nor no, or not, or else, maybe", "1,2\n3,4", 'a 12""\n\n'
    table = read(text(delimiter, {(2 + at, place): f'"{cell}"' for at, cell in enumerate(said)}))
    found = texts((table.columns | table.unused)[HEADER[place]])
    assert found[:4] == [" ".join(cell.replace('""', '"').split()) for cell in said]
    assert (len(table.numbers), table.notes) == (480, ())


def test_a_comment_of_several_lines_may_hold_a_rows_worth_of_commas(read):
    said = "f(a,b,c,d)\ng(a,b,c,d)", "[[1,0,0,0],\n[0,1,0,0],\n[0,0,1,0]]"
    table = read(text(",", {(2 + at, 3): f'"{cell}"' for at, cell in enumerate(said)}))
    assert (len(table.numbers), table.notes) == (480, ())


def test_a_comma_in_the_first_name_does_not_make_prose_look_like_rows(read):
    table = read('learner,note,skill,correct\n"Lee, A","one, two\nthree, four, five",a,1\n')
    assert used(table) == [["Lee, A", "a", "1"]]


def test_stray_quotes_in_prose_do_not_swallow_the_next_row(read):
    with pytest.raises(InputError, match="row 5: a quote is not closed"):
        read(text(",", {(5, 3): '"well, yes, or no, maybe', (6, 3): 'so, so"'}))


@pytest.mark.parametrize("blank", ["", " ", '""'])
def test_blank_cells_at_the_end_of_a_row_do_not_count(read, blank):
    assert len(read(text(",", {(5, 3): "x" + f",{blank}" * 9})).numbers) == 480


@pytest.mark.parametrize("number", [2, 200, 201, 202, 481])
@pytest.mark.parametrize(("cells", "count"), [(-1, "3"), (1, "5"), (3, "7"), (9, r"\d+")])
def test_a_row_of_another_length_is_named(read, number, cells, count):
    rows = list(ROWS)
    rows[number - 2] = ["1"] * (4 + cells)
    with pytest.raises(InputError, match=rf"row {number} has {count} cells, and the header has 4"):
        read(text(rows=rows))


def test_a_cell_too_many_in_every_row_is_not_taken_for_row_names(read):
    with pytest.raises(InputError, match=r"row 2 has 5 cells.*row names"):
        read(text(rows=[[*row, "5"] for row in ROWS]))


def test_a_workbook_keeps_its_dates_numbers_and_text(read):
    rows = [
        ["Term 1"],
        [],
        [None, "learner", "skill", "correct", "order"],
        [None, 1001, "007", 0.9, dt.datetime(2024, 2, 1, 9, 30)],
        [],
        [None, 1001, "NA", False, dt.date(2024, 1, 2)],
    ]
    table = read(workbook(spring=rows, autumn=rows))
    assert table.notes == ("only the sheet 'spring' was read, though 'autumn' holds a log too",)
    log = read_log(table, None, 0.5)
    assert log.names == {"learner": ["1001"], "skill": ["007", "NA"]}
    assert (log.numbers.tolist(), log.codes["correct"].tolist()) == ([6, 4], [0, 1])


def test_a_workbook_does_not_make_up_the_digits_of_a_long_id(read):
    table = read(workbook(log=[HEADER, [1.23456789012346e17, "a", 1, ""]]))
    assert texts(table.columns["learner"]) == ["1.23456789012346E+17"]


def test_a_file_that_is_no_log_says_why(read):
    book = workbook(log=[HEADER[1:], ROWS[0][1:]])
    for content, message in [
        (book, "no column 'learner' among 'skill'"),
        (book[:-99], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(999), "cannot read it as a workbook"),
        (workbook(log=[]), "empty"),
        (text().encode("utf-8-sig") + b"p,\xe9,1,", "no column.*line 482 is not UTF-8"),
    ]:
        with pytest.raises(InputError, match=message):
            read(content)


def test_a_guessed_encoding_is_noted_and_a_given_one_is_used(read):
    data = text().replace("007", "сложение дробей").encode("cp1251")
    guessed, given = read(data), read(data, "cp1251")
    assert used(guessed) == used(given)
    assert used(given)[0] == ["p0", "сложение дробей", "0"]
    assert ("read as cp1251" in guessed.notes[0], given.notes) == (True, ())
    with pytest.raises(InputError, match="not to a workbook"):
        read(workbook(log=[HEADER]), "cp1251")
    with pytest.raises(InputError, match="not to a data frame"):
        read_table(pd.DataFrame(ROWS, columns=HEADER), None, "cp1251")

import csv

import numpy as np
import pandas as pd
import pytest

from jaxteach.host.files.tables import write_csv


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize(
    "name", ["=1+1", "+1", "-a", "@SUM(1)", "\ta", "\ra", "  =1", "\n=1", "＝1"]
)
def test_text_that_starts_like_a_formula_is_marked_as_text(tmp_path, name, dtype):
    frame = pd.DataFrame({name: pd.Series([name, "plain"], dtype=dtype), "gap": [-1.5, -np.inf]})
    write_csv(frame, tmp_path / "t.csv")
    assert rows(tmp_path / "t.csv") == [
        [f"'{name}", "gap"],
        [f"'{name}", "-1.5"],
        ["plain", "-inf"],
    ]
    assert frame.iloc[0, 0] == frame.columns[0] == name


def test_a_name_cannot_start_a_cell_of_its_own(tmp_path):
    names = ["a\r=1", "a\n=1", "a,=1", 'a",=1']
    write_csv(pd.DataFrame({"name": names, "gap": -1}), tmp_path / "t.csv")
    assert rows(tmp_path / "t.csv")[1:] == [[name, "-1"] for name in names]


def test_an_ordinary_table_is_what_pandas_writes(tmp_path):
    frame = pd.DataFrame(
        {
            "teacher": ["a-b", "日本語", None],
            "mixed": pd.Series([-1, 2.5, None], dtype=object),
            "cost": np.array([-0.1, np.nan, 1e-30], np.float32),
            "count": [-1, 0, 2],
            "flag": [True, False, True],
        }
    )
    write_csv(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == frame.to_csv(index=False).encode()

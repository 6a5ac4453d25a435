import io
import json
import zipfile
from contextlib import nullcontext

import numpy as np
import pytest

import jaxteach
from jaxteach import InputError
from jaxteach.core.numerics.digests import digest
from jaxteach.host.files import problem as problem_files
from tests.helpers import ROOT

TEXT = (ROOT / "examples/fractions.json").read_text(encoding="utf-8").replace("halves", "moitiés")


def load(path, data):
    path.write_bytes(data)
    problem = jaxteach.load_problem(path)
    return digest(problem), problem.state_names


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_however_it_was_saved(tmp_path, encoding):
    named = pytest.warns(jaxteach.TeachingWarning, match=f"(?i)a.json: .*read as {encoding}")
    with nullcontext() if encoding == "utf-8-sig" else named:
        saved = load(tmp_path / "a.json", TEXT.replace("\n", "\r\n").encode(encoding))
    assert saved == load(tmp_path / "b.json", TEXT.encode())


def test_an_archive_equals_json(tmp_path):
    archive = io.BytesIO()
    np.savez_compressed(archive, **json.loads(TEXT))
    assert load(tmp_path / "a.npz", archive.getvalue()) == load(tmp_path / "b.json", TEXT.encode())


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.json", b"", "empty"),
        ("a.json", b'{\n"cost": 1,,}', "line 2, column 11"),
        ("a.json", b"[1]", "JSON object"),
        ("a.json", b"[" * 100_000, "too deeply"),
        ("a.json", b'{"cost": 1, "cost": 2}', "'cost' appears 2 times"),
        ("a.json", b'{"transition": []}', "did you mean 'transitions'"),
        ("a.json", b'{"format": 2, "new": 1}', "upgrade"),
        ("a.json", b"\x89PNG\r\n\x1a\n\0\0", "not text"),
        ("a.npz", b"PK\x03\x04 cut short", "not a whole .npz"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_are_named(tmp_path, name, data, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        load(tmp_path / name, data)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.json: cannot read"):
        jaxteach.load_problem(tmp_path / "absent.json")


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", constraints={"A": [[1]]})
    with pytest.raises(InputError, match="pickled"):
        jaxteach.load_problem(tmp_path / "a.npz")


def test_limits_are_checked_before_allocating(tmp_path, monkeypatch):
    with (
        zipfile.ZipFile(tmp_path / "a.npz", "w") as archive,
        archive.open("transitions.npy", "w") as member,
    ):
        np.lib.format.write_array_header_1_0(
            member, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10, 10**6)}
        )
    with pytest.raises(InputError, match="80 TB"):
        jaxteach.load_problem(tmp_path / "a.npz")
    monkeypatch.setattr(problem_files, "JSON_LIMIT", 10)
    with pytest.raises(InputError, match="limit is 10 bytes"):
        load(tmp_path / "a.json", TEXT.encode())

import re
import subprocess
import sys

import h5py
import numpy as np
import pytest
import xarray as xr

from jaxteach import InputError, load_results
from jaxteach.host.files.results import save_results
from tests.helpers import ROOT

RELEASED = ROOT / "tests/release/format-1/results/results.nc"
RESULTS = load_results(RELEASED)


@pytest.fixture
def path(tmp_path):
    save_results(RESULTS, tmp_path / "results.nc")
    return tmp_path / "results.nc"


def refused(path, content, at, bits):
    """Whether a flip is refused. If it is not, it must have changed nothing."""
    path.write_bytes(content[:at] + bytes([content[at] ^ bits]) + content[at + 1 :])
    try:
        xr.testing.assert_identical(load_results(path), RESULTS)
    except InputError as error:
        return "results.nc: damaged" in str(error)
    return False


def test_any_flipped_bit_is_refused_or_harmless(path):
    content, rng = path.read_bytes(), np.random.default_rng(0)
    xr.testing.assert_identical(xr.load_dataset(path), RESULTS)
    mark = content.rindex(b"\njaxteach")
    for at in (*rng.choice(mark, 300), content.index(b"optimal"), len(content) - 1):
        assert refused(path, content, at, 1 << rng.integers(8))
    assert not refused(path, content, mark, 1)


def test_a_lost_end_is_refused(path):
    content = path.read_bytes()
    for kept in (0, 7, 100, len(content) // 2, len(content.rpartition(b"\njaxteach")[0]) - 1):
        path.write_bytes(content[:kept])
        with pytest.raises(InputError, match="not a whole results file"):
            load_results(path)
    for lost in (100, 1000, 4096):
        path.write_bytes(content[:-lost] + bytes(lost))
        try:
            xr.testing.assert_identical(load_results(path), RESULTS)
        except InputError:
            continue
        assert not any(content[-lost:].rpartition(b"\njaxteach")[0])


@pytest.mark.parametrize(
    ("offset", "bits"),
    [(6, 1), (28, 1), (28, 2), (28, 4), (32, 64), (44, 1)],
    ids=["count", "filter 0", "filter 1", "filter 2", "teacher", "instance"],
)
def test_a_released_files_chunk_index_is_checked(path, offset, bits):
    content = RELEASED.read_bytes()
    nodes = [node.start() for node in re.finditer(b"TREE\x01", content)]
    assert len(nodes) == len(RESULTS.data_vars)
    assert all(refused(path, content, node + offset, bits) for node in nodes)


def test_a_released_files_seeds_are_checked(path):
    source = ROOT / "tests/release/format-1/every-teacher/results.nc"
    with h5py.File(source) as root:
        start = root["seed"].id.get_offset()
    for at in (start, start + 9, start + 72):
        assert refused(path, source.read_bytes(), at, 1)


def test_damaged_text_does_not_hang_the_reader(path):
    content = bytearray(RELEASED.read_bytes())
    first = content.index(b"GCOL") + 16
    content[first : first + 16] = bytes(16)
    path.write_bytes(content)
    line = [sys.executable, "-m", "jaxteach", "plot", path]
    ran = subprocess.run(line, capture_output=True, text=True, timeout=120)
    assert (ran.returncode, ran.stderr.count("\n"), "damaged" in ran.stderr) == (2, 1, True)


@pytest.mark.parametrize(
    "change",
    [
        lambda results: results,
        lambda results: results.isel(teacher=0, seed=1),
        lambda results: results.isel(seed=[0, 1, 3]),
        lambda results: results.isel(seed=slice(None, None, -1)),
        lambda results: results.isel(seed=[]),
        lambda results: results.assign_coords(seed=results.seed + 1),
        lambda results: results.assign(cost=results.cost.where(results.steps > 5)),
        lambda results: results.where(results.kind == "optimal", drop=True),
        lambda results: results[["cost"]].assign_attrs(note="mine"),
        lambda results: xr.concat([results, results], "seed", data_vars="minimal"),
    ],
)
def test_what_a_user_saves_again_is_not_damaged(path, change):
    changed = change(load_results(path))
    changed.to_netcdf(path)
    xr.testing.assert_identical(load_results(path), changed)


def test_an_edit_in_place_is_not_damage(path):
    with h5py.File(path, "r+") as root:
        root["cost"][0] = 7
    assert (load_results(path).cost[0] == 7).all()

"""Many lessons in a row."""

import numpy as np
import pytest
import xarray as xr

import jaxteach
from jaxteach.core.engine import sizing
from tests.helpers import SMALL

RANDOM = jaxteach.RandomTeacher()


def test_a_pool_for_long_runs_gives_the_same_episodes_and_reports_within_a_run(monkeypatch):
    how, counts = {"seeds": 7, "repeats": 100, "devices": 2}, []
    expected = jaxteach.sweep(SMALL, RANDOM, **how)
    # Each device has seven runs, and room for five, so it takes four and then three.
    monkeypatch.setattr(sizing, "_LONG_RUN", 10)
    monkeypatch.setattr(sizing, "_LONGEST_QUEUE", 500)
    found = jaxteach.sweep(SMALL, RANDOM, **how, progress=lambda done, _: counts.append(done))
    xr.testing.assert_equal(found, expected)
    assert counts == sorted(counts)
    assert 0 < counts[0] < 100
    assert counts[-1] == np.count_nonzero(found.status) == 1400


def test_a_million_lessons_can_be_interrupted_before_any_run_ends():
    seen = []

    def interrupt(done, total):
        seen.append((done, total))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jaxteach.sweep(SMALL, RANDOM, seeds=1, repeats=10**6, progress=interrupt)
    ((done, total),) = seen
    assert 0 < done < 1000
    assert total == 2 * 10**6


@pytest.mark.parametrize(
    ("how", "message"),
    [({"repeats": 10**6 + 1}, "at most 1000000"), ({"repeats": 10**6, "seeds": 10**6}, "fewer")],
)
def test_too_many_are_refused(how, message):
    with pytest.raises(jaxteach.InputError, match=message):
        jaxteach.sweep(SMALL, RANDOM, **how)

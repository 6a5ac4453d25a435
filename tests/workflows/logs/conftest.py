import warnings

import pytest

import jaxteach


@pytest.fixture(autouse=True)
def _notes_are_expected():
    """Small logs draw notes. The tests that are about them read `notes`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", jaxteach.TeachingWarning)
        yield

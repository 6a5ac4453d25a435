"""Cut a log's cards into lanes of nearly equal length, with no padding between them."""

import numpy as np
from numpy.typing import NDArray

from jaxteach.workflows.logs.likelihoods.reviews import FIRST
from jaxteach.workflows.logs.reading.log import Integers


def gaps_of(card: Integers, day: Integers) -> Integers:
    """Return the days since each row's card was last seen, or `FIRST`."""
    return np.where(np.diff(card, prepend=-1) == 0, np.diff(day, prepend=0), FIRST)


def longest_first(gap: Integers, owner: Integers) -> Integers:
    """Return the rows that bear on a scored one, with each owner's cards from long to short."""
    starts = np.flatnonzero(gap == FIRST)
    ends = np.maximum.reduceat(np.where(gap > 0, np.arange(len(gap)) + 1, 0), starts)
    lengths = np.maximum(ends - starts, 0)
    cards = np.lexsort((-lengths, owner[starts]))
    starts, lengths = starts[cards], lengths[cards]
    return np.repeat(starts + lengths - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


def banded(gap: Integers, sizes: Integers, bands: Integers, lanes: int) -> NDArray[np.int32]:
    """Cut consecutive runs of `sizes` rows evenly between cards, each into its number of `bands`.

    Returns the edges of each band's lanes, `[bands, lanes + 1]`.
    """
    run = np.repeat(np.arange(len(sizes)), bands)[:, None]
    band = np.arange(len(run))[:, None] - (np.cumsum(bands) - bands)[run]
    even = (band * lanes + np.arange(lanes + 1)) * sizes[run] // (bands[run] * lanes)
    starts = np.append(np.flatnonzero(gap == FIRST), len(gap))
    nearest = np.searchsorted(
        (starts[1:] + starts[:-1]) / 2, even + (np.cumsum(sizes) - sizes)[run]
    )
    return np.asarray(starts[nearest], np.int32)


def rounded_up(size: int, least: int) -> int:
    """Return `least` times the first power of 2 that holds `size`, so that few shapes compile."""
    return least << (max(int(size) - 1, 0) // least).bit_length()

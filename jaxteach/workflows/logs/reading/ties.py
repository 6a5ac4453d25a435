"""Sorting each learner's or card's rows by time, when some of the times are equal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# In a log that is merely unsorted, a few ties are usual and do little harm.
_NOTABLE_SHARE = 0.1


def changes(group: NDArray[Any], column: NDArray[Any], places: NDArray[np.intp]) -> NDArray[Any]:
    """Return the changes in `column` between neighbouring rows of one group, in this order."""
    return np.asarray(np.diff(column[places])[np.diff(group[places]) == 0])


def refined(rank: NDArray[Any], finer: NDArray[np.intp]) -> NDArray[np.intp]:
    """Rank the rows by `rank`, and those that tie by the ranks in `finer`."""
    return np.asarray(np.unique(rank, return_inverse=True)[1] * (finer.max() + 1) + finer)


def sort_rows(
    group: NDArray[np.intp],
    moments: NDArray[Any],
    cells: Sequence[NDArray[Any]],
    progress: NDArray[Any],
    notes: list[str],
    *,
    rather_reversed: bool = False,
) -> tuple[NDArray[np.intp], str]:
    """Return the places that sort the rows by group and time, and the order of ties in words.

    A spreadsheet's descending sort keeps ties as they were, and a reversed list does not. In a
    log that is newest first, `progress`, which tends to rise with time, tells which this is.

    Args:
        group: Each row's learner or card.
        moments: Each row's time.
        cells: The columns in which two rows must differ for their order to matter.
        progress: A number for each row.
        notes: Added to if the order of the ties is in doubt.
        rather_reversed: Whether such ties are reversed unless `progress` rises. Otherwise they
            are reversed only if it falls by more than chance would make it.
    """
    places = np.lexsort((moments, group))
    tied = changes(group, moments, places) == 0
    if not tied.any():
        return places, "the order of the rows"
    steps = changes(group, moments, np.argsort(group, kind="stable"))
    if not steps.any() and np.all(np.diff(moments) <= 0):
        steps = np.diff(moments)
    backward = np.any(steps < 0)
    newest_first = backward and not np.any(steps > 0)
    doubtful = np.sum(tied & np.any([changes(group, one, places) for one in cells], axis=0))
    rises = np.sign(changes(group, progress, places)[tied])
    falls = rises.sum() <= 0 if rather_reversed else rises.sum() < -np.sqrt(abs(rises).sum())
    words = "the order of the rows"
    if newest_first and falls:
        places = np.lexsort((-np.arange(len(group)), moments, group))
        words = "the rows from last to first"
    share = f"{100 * tied.sum() / len(group):.3g}%"
    if backward and doubtful > (0 if newest_first else _NOTABLE_SHARE * len(group)):
        notes.append(
            f"the rows are {'newest first' if newest_first else 'not sorted'}, and "
            f"{doubtful:,} of them tie in time with a row that differs ({share} are ties in all); "
            f"ties follow {words}; to be sure, give each row its own time, or sort oldest first"
        )
    return places, f"{words} for the {share} that are ties"

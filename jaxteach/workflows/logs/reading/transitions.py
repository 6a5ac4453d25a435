"""A transition log that does not say where each instruction led."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from jaxteach.workflows.logs.reading.table import Column, Table


def lacks_next_states(table: Table) -> bool:
    """Say whether a table has states, and no next state in any row."""
    given = table.columns.get("next_state")
    return "state" in table.columns and (given is None or bool(given.blank().all()))


def with_next_states(table: Table, notes: list[str]) -> tuple[Table, NDArray[np.bool_]]:
    """Give each row of a sorted table the state of the next. Also marks each learner's last row.

    This comes before rows with a blank are dropped, so that no transition jumps over one.
    """
    state = table.columns["state"]
    last = np.diff(table.columns["learner"].codes, append=-1) != 0
    if lost := np.count_nonzero(last & ~table.columns["action"].blank()):
        notes.append(
            "the log has no next_state, so each comes from the learner's next row, and the "
            f"outcome of {lost:,} last instructions is unknown; to count them, end each learner "
            "with a row that has the final state and no instruction, or map next_state=NAME"
        )
    columns = table.columns | {"next_state": Column(np.roll(state.codes, -1), state.texts)}
    names = table.names | {"next_state": table.names["state"]}
    return replace(table, columns=columns, names=names), last

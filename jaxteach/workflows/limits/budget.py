"""What the search for a bound may spend: time, work and memory."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from jaxteach.host.runtime.limits import memory_limits

# A unit of work is one entry of a table read in a backup. A slow core does this many in a second.
_WORK_A_SECOND = 1e8
# The work of sorting an entry, or of a few passes over it; and that of Python round a few calls.
WORK_TO_ARRANGE, WORK_TO_CALL = 30, 2**14
_MOST_BYTES = 2**30


class SpentError(Exception):
    """The budget is spent. Whatever has been proved so far stands."""


def _room() -> float:
    return min(_MOST_BYTES, *((limit.size - limit.used()) / 2 for limit in memory_limits()))


@dataclass
class Budget:
    """Time and work only stop the search and never steer it, so more cannot give a lower bound.

    Attributes:
        deadline: When to stop, by `time.monotonic`.
        work: The work that is left, which stops a search at the same place on any machine.
        room: The bytes that tables may take.
        report: Called after each sweep.
    """

    deadline: float = math.inf
    work: float = math.inf
    room: float = field(default_factory=_room)
    report: Callable[[], None] = lambda: None

    def spend(self, work: float) -> None:
        """Pay for a step that cannot be interrupted, or raise if it might not end in time."""
        self.work -= (work := work + WORK_TO_CALL)
        if self.work < 0 or time.monotonic() + work / _WORK_A_SECOND > self.deadline:
            raise SpentError

"""What the search for a bound may spend: time, work and memory."""

import math
import time
from dataclasses import dataclass, field

from jaxteach.host.runtime import progress
from jaxteach.host.runtime.limits import memory_limits

# A unit of work is the reading of one entry of a table. A slow core does this many in a second.
_WORK_A_SECOND = 1e8
_MOST_BYTES = 2**30


class SpentError(Exception):
    """The budget is spent. Whatever has been proved so far stands."""


def _room() -> float:
    return min(_MOST_BYTES, *((limit.size - limit.used()) / 2 for limit in memory_limits()))


@dataclass
class Budget:
    """It only ever stops the search and never steers it, so more time cannot give less.

    Attributes:
        deadline: When to stop, by `time.monotonic`.
        work: The work that is left, which stops a search at the same place on any machine.
        room: The bytes that tables may take.
    """

    deadline: float = math.inf
    work: float = math.inf
    room: float = field(default_factory=_room)
    began: float = field(default_factory=time.monotonic)

    def spend(self, work: float) -> None:
        """Pay for a step that cannot be interrupted, or raise if it might not end in time."""
        self.work -= work
        if self.work < 0 or time.monotonic() + work / _WORK_A_SECOND > self.deadline:
            raise SpentError

    def report(self) -> None:
        """Show how many of the seconds have gone."""
        if math.isfinite(total := self.deadline - self.began):
            gone = min(time.monotonic() - self.began, total)
            progress.report("tightening the bound, seconds", int(gone), math.ceil(total))

"""The forgetful learner of Hunziker et al., who has many items to learn in a fixed time."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from jaxteach.core.learners.items import ForgetfulLearner
from jaxteach.core.problem.items import MOST_STEPS, Items
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.scenarios.task import TaskScenario

_LARGEST_WEIGHT = 1000


def forgetful(
    *,
    items: Annotated[int, Meta(ge=1, le=10**6)] = 15,
    steps: Annotated[int, Meta(ge=1, le=MOST_STEPS)] = 40,
    # With a `Meta` inside this union, msgspec crashes the process.
    theta: tuple[float | tuple[float, ...], ...] = ((6.0, 2.0, 0.0),),
) -> TaskScenario:
    """Forgets each of many items, with a half-life that depends on its right and wrong answers.

    Each of the `steps` shows one item. With θ = (a, b, c), its half-life is
    2^(a·right + b·wrong + c) steps, and until it is shown its recall is 0. `theta` is one θ, or a
    row for each of several equal runs of items. The cost is 1 less the mean recall, one step after
    each step.
    """
    rows = np.atleast_2d(values.finite("theta", theta))
    if rows.shape[1] != 3:
        raise InputError(
            f"theta must be three numbers, or rows of three, not {values.shown(theta)}"
        )
    if (beyond := rows[np.abs(rows) > _LARGEST_WEIGHT]).size:
        raise InputError(f"theta must lie within ±{_LARGEST_WEIGHT:,}, and it has {beyond[0]:g}")
    if items % len(rows):
        raise InputError(
            f"theta has {len(rows):,} rows, so items must be a multiple of that, not {items:,}"
        )
    arrays: Any = np.repeat(rows.T, items // len(rows), axis=1), np.int32(steps)
    task = Items(*arrays)
    return TaskScenario(task, ForgetfulLearner(task))

"""The problem that an answer log makes: a state is the run of right answers in each skill."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxteach.core.problem.features import SparseFeatures
from jaxteach.core.problem.problem import Problem


def run_states(skills: int, mastery: int) -> tuple[NDArray[np.intp], dict[str, Any]]:
    """Return the runs, `[S, skills]`, and what they fix of the arguments of `make_problem`.

    An instruction is a question on a skill. Its successors follow a wrong and a right answer.
    """
    size = mastery + 1
    strides = size ** np.arange(skills)[::-1]
    states = np.arange(size**skills)[:, None]
    runs = states // strides % size
    return runs, {
        "successors": np.stack([states - runs * strides, states + strides], axis=-1),
        "allowed": runs < mastery,
        "goal": [len(states) - 1],
        "states": tuple("-".join(map(str, row)) for row in runs.tolist()),
    }


def answer_moves(problem: Problem) -> NDArray[np.intp] | None:
    """Return where a wrong and a right answer lead, `[S, A, 2]`, if the states are such runs.

    The problem itself shows that, whichever file or function it came from.
    """
    size = round(problem.num_states ** (1 / problem.num_actions))
    if not isinstance(problem.features, SparseFeatures) or size < 2:
        return None
    if size**problem.num_actions != problem.num_states:
        return None
    _, layout = run_states(problem.num_actions, size - 1)
    moves, asked = layout["successors"], layout["allowed"]
    same = np.array_equal(np.asarray(problem.features.successors)[asked], moves[asked])
    return moves if same and problem.state_names == layout["states"] else None

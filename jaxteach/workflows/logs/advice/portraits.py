"""Each type in plain words, and each learner's likely type."""

import numpy as np
import pandas as pd

from jaxteach.host.checks.values import Floats
from jaxteach.workflows.logs.advice.choices import Choices
from jaxteach.workflows.logs.models.answer_cells import AnswerCells
from jaxteach.workflows.logs.models.cells import FEW_ROWS
from jaxteach.workflows.logs.models.model import Model
from jaxteach.workflows.logs.models.transition_cells import TransitionCells, commonest_start

# Shares of right answers that are nearer than this are not worth telling apart.
_ALIKE = 0.1


def types_table(model: Model, members: Floats, descriptions: list[str]) -> pd.DataFrame:
    """Return a row for each type. `members` is each learner's chance of each."""
    size = len(model.theta0)
    return pd.DataFrame(
        {
            "type": list(map(str, range(size))),
            "share": model.theta0,
            "learners": np.bincount(members.argmax(axis=1), minlength=size),
            "description": descriptions,
        }
    )


def learners_table(names: list[str], members: Floats) -> pd.DataFrame:
    """Return each learner's likeliest type, and its chance."""
    kinds = list(map(str, members.argmax(axis=1)))
    return pd.DataFrame({"learner": names, "type": kinds, "chance": members.max(axis=1)})


def of_transitions(cells: TransitionCells, group: Choices) -> str:
    """Say what works for a type, and how fast it then learns."""

    def forward(pairs: Floats) -> str:
        weights = group.rows * pairs
        return f"{group.chances @ weights / max(weights.sum(), 1e-300):.0%}"

    if not np.isfinite(cost := group.values[commonest_start(cells.log)]):
        return "The log shows no sure way for them to reach the goal."
    if leader := group.leader():
        own = group.action == leader.instruction
        works = (
            f"Does best with {cells.log.names['action'][leader.instruction]!r}, which moves them "
            f"forward {forward(own)} of the time, against {forward(~own)} for other instructions."
        )
    else:
        works = (
            f"Moves forward {forward(np.ones(len(group.rows)))} of the time, "
            "and no one instruction is clearly best over all states."
        )
    figure = f"{cost:,.0f}" if cost >= 100 else f"{cost:.3g}"
    amount = (
        f"in about {figure} instructions"
        if np.ndim(cells.cost) == 0
        else f"at a cost of about {figure}"
    )
    return f"{works} Taught as advised, they would reach the goal {amount}."


def of_answers(cells: AnswerCells, members: Floats) -> list[str]:
    """Say how often each type is right, and where it is weakest and strongest."""
    names = cells.log.names["skill"]
    counts = (cells.counts.T @ members).reshape(len(names), cells.mastery, 2, -1).sum(axis=1)
    answers = np.maximum(counts.sum(axis=1), 1e-300)
    overall, descriptions = counts[:, 1].sum() / answers.sum(), []
    for right, given in zip(counts[:, 1].T, answers.T, strict=True):
        against = f", against {overall:.0%} for all learners" * (members.shape[1] > 1)
        words = f"Right {right.sum() / given.sum():.0%} of the time{against}."
        shares, tried = right / given, np.flatnonzero(given >= FEW_ROWS)
        if len(tried) > 1:
            # Two standard errors keep a skill with few answers from being named by chance.
            reach = 1 / np.sqrt(given[tried])
            weak, strong = (
                tried[np.argmin(shares[tried] + reach)],
                tried[np.argmax(shares[tried] - reach)],
            )
            words += (
                f" Weakest at {names[weak]!r} ({shares[weak]:.0%}), and strongest at "
                f"{names[strong]!r} ({shares[strong]:.0%})."
                if shares[strong] - shares[weak] >= _ALIKE
                else " No skill stands out."
            )
        descriptions.append(words)
    return descriptions

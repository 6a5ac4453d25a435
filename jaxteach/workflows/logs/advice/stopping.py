"""Each skill's best rule for when to stop practising, in words that need no computer."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from jaxteach.errors import TeachingWarning
from jaxteach.workflows.logs.advice.wording import counted
from jaxteach.workflows.logs.models.tracing import FEW_ANSWERS, trace_knowledge

COLUMNS = ["skill", "rule", "doubt", "stop_at", "cost", "customary_cost", "answers"]
# In questions, as in the built-in `knowledge-tracing`.
PENALTY = 200.0
# Beyond these, what the fit calls mastery is not what an instructor would.
_MOST_GUESS, _MOST_SLIP = 0.5, 0.3
_LONGEST_RUN = 30
_MOST_SKILLS = 10


def stopping_table(log: Any, penalty: float, seed: int) -> pd.DataFrame:
    """Fit knowledge tracing to each skill of an answer log, and word its rule."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TeachingWarning)  # the table has each skill's doubt
        skills = trace_knowledge(log, penalty=penalty, seed=seed)
    right = np.bincount(log.codes["skill"], log.codes["correct"])
    rows = list(skills.assign(right=right).itertuples())
    worded = skills.assign(rule=list(map(rule, rows)), doubt=list(map(_doubt, rows)))
    return worded.reset_index()[COLUMNS]


def rule(skill: Any) -> str:
    """Put a row of `trace_knowledge`'s table as the runs of right answers that reach `stop_at`."""
    if skill.degenerate:
        return "No rule can be given."
    if skill.stop_at == 0:
        return "Skip practice, since it teaches too slowly to repay its cost."
    if skill.prior >= skill.stop_at:
        return "Skip practice, since enough learners know it already."
    first = _run(skill, skill.prior, right=True)
    if first is None:
        return f"No rule can be given: even {_LONGEST_RUN} right answers would not show mastery."
    if (most := _run(skill, skill.prior, right=False)) == first:
        return f"Stop after {counted(first, 'question')}, whatever the answers."
    start = (
        f"Stop if the first {first} answers are right"
        if first > 1
        else "Stop if the first answer is right"
    )
    if most is not None:
        return f"{start}, and after {most} questions at most."
    # Wrong answers take the belief towards one value, so the lower of the two is the worst case.
    lowest = skill.prior
    for _ in range(_LONGEST_RUN):
        lowest = _updated(skill, lowest, right=False)
    later = _run(skill, min(lowest, skill.prior), right=True)
    if later == first:
        return f"Stop after {counted(first, 'right answer')}{' in a row' * (first > 1)}."
    if later is None:
        return f"{start}; after mistakes it can take over {_LONGEST_RUN} in a row."
    return f"{start}, or else after {later} right in a row."


def recommendations(table: pd.DataFrame) -> list[str]:
    """Return the rules of the skills with most answers, those in no doubt first."""
    shown = table.assign(doubted=table["doubt"] != "").sort_values(
        ["doubted", "answers"], ascending=[True, False], kind="stable"
    )
    lines = [
        f"For {row['skill']!r}: {row['rule'][0].lower()}{row['rule'][1:]} {row['doubt']}".rstrip()
        for row in shown.head(_MOST_SKILLS).to_dict("records")
    ]
    if (more := len(table) - _MOST_SKILLS) > 0:
        lines.append(f"The table of stopping rules has {counted(more, 'more skill')}.")
    return lines


def assumptions(penalty: float) -> list[str]:
    """Return what the rules rest on."""
    return [
        f"The rules assume that leaving a skill unlearnt costs as much as {penalty:g} questions. "
        "A higher `penalty` asks for more practice.",
        "They also assume that a skill is either learnt or not, is never forgotten, and is learnt "
        "at one rate by everyone, whatever other skills they practise.",
    ]


def _doubt(skill: Any) -> str:
    if skill.answers < FEW_ANSWERS:
        return f"There are too few answers ({skill.answers}) to trust the fit."
    if skill.right in (0, skill.answers):
        return f"Every answer was {'right' if skill.right else 'wrong'}, so the fit says nothing."
    if skill.degenerate:
        return "The fit is degenerate: in it, a right answer is no sign of mastery."
    if skill.guess >= _MOST_GUESS or skill.slip >= _MOST_SLIP:
        return (
            f"The fit is doubtful: it has learners right {skill.guess:.0%} of the time before "
            f"mastery, and {1 - skill.slip:.0%} after."
        )
    return "" if skill.converged else "The fit had not settled, so the rule is rough."


def _updated(skill: Any, belief: float, right: bool) -> float:
    known = belief * (1 - skill.slip if right else skill.slip)
    unknown = (1 - belief) * (skill.guess if right else 1 - skill.guess)
    after = known / (known + unknown) if known + unknown else belief
    return float(after + (1 - after) * skill.learn)


def _run(skill: Any, belief: float, right: bool) -> int | None:
    """Return how many such answers in a row take `belief` to the threshold."""
    for count in range(1, _LONGEST_RUN + 1):
        if (belief := _updated(skill, belief, right)) >= skill.stop_at:
            return count
    return None

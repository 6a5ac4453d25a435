"""The table of advice in a few sentences, however many states there are."""

from collections.abc import Iterator

import pandas as pd

from jaxteach.workflows.logs.advice.choices import ALONE, CLEAR, THIN, UNCLEAR, Choices
from jaxteach.workflows.logs.advice.wording import audience, counted, listed

_MOST_INSTRUCTIONS, _MOST_STATES = 4, 4
_LACKS = {
    UNCLEAR: "There is no clear choice",
    THIN: "There are too few rows to choose",
    ALONE: "Only one instruction was tried",
}


def recommendations(
    advice: pd.DataFrame, groups: dict[str, Choices], instructions: list[str]
) -> list[str]:
    """Return a short paragraph for each type in `advice`, which is indexed by state."""
    if advice.empty:
        return ["No advice: the log shows no sure way to the goal."]
    paragraphs = []
    for name, rows in advice.groupby("type", sort=False):
        who = audience(str(name), len(groups) > 1)
        first, *rest = _sentences(rows, groups[str(name)], instructions)
        paragraphs.append(" ".join([f"{who}: {first[0].lower()}{first[1:]}", *rest]))
    return paragraphs


def favourite(advice: pd.DataFrame) -> str | None:
    """Return the instruction that the advice for all learners rests on most."""
    rows = advice[(advice["type"] == "all") & (advice["margin"] > 0)]
    weights = (rows["margin"] * rows["rows"]).groupby(rows["instruction"]).sum()
    return str(weights.idxmax()) if len(weights) else None


def _sentences(rows: pd.DataFrame, group: Choices, instructions: list[str]) -> Iterator[str]:
    clear = rows[rows["evidence"] == CLEAR]
    parts = sorted(clear.groupby("instruction", sort=False), key=lambda part: -len(part[1]))
    for instruction, part in parts[:_MOST_INSTRUCTIONS]:
        least = "at least " * bool(part["sure"].min() < part["sure"].max())
        sure = f"best in {least}{part['sure'].min():.0%} of resamples"
        yield f"Give {instruction!r} in {_states(part, len(rows))} ({sure})."
    if rest := parts[_MOST_INSTRUCTIONS:]:
        states = counted(sum(len(part) for _, part in rest), "more state")
        yield f"The table of advice has a clear choice for {states}."
    if leader := group.leader(rows.index[rows["evidence"].isin([UNCLEAR, THIN])]):
        yield (
            f"Prefer {instructions[leader.instruction]!r} where a state is undecided (over those "
            f"states together, best in {leader.sure:.0%} of resamples)."
        )
    for evidence, words in _LACKS.items():
        if len(part := rows[rows["evidence"] == evidence]):
            yield f"{words} in {_states(part, len(rows), 'every' if evidence == ALONE else 'any')}."


def _states(part: pd.DataFrame, total: int, each: str = "every") -> str:
    if len(part) == total > 1:
        return f"{each} state"
    if len(part) <= _MOST_STATES:
        return listed(map(repr, part["state"]))
    busiest = part.nlargest(_MOST_STATES - 1, "rows").sort_index()["state"]
    return f"{len(part):,} of the {total:,} states, such as {listed(map(repr, busiest))}"

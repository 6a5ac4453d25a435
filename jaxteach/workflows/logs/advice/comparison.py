"""What `compare` returns."""

from dataclasses import dataclass, field

import pandas as pd

from jaxteach.workflows.logs.models.model import Model


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` returns. Savings are shares of the baseline's cost.

    In every table a `type` is text: `"0"`, `"1"` and so on, or `"all"`. An answer log has rows in
    `stopping`, and none in `advice` or `checks`. Its `ceiling` and `savings` are 0 whatever the
    answers, so they are no finding and reports leave them out.

    Attributes:
        model: The fit to the whole log.
        ceiling: What knowing each learner's type would save over the better of random and pooled
            teaching, inside that model. It flatters adaptation. NaN if the goal is unreachable.
        savings: For each `baseline`, and each `type` and `"all"`: the `baseline_cost`, the adaptive
            `cost`, and the `saving` with its 95% interval, `low` to `high`.
        gain: Whether the interval against every baseline lies above 0.
        verdict: The same in words, with what it assumes and any check that failed.
        learning_curves: The log's own, by `type` and `step`.
        calibration: `predicted` and `observed` rates on held-out learners.
        notes: What was assumed in reading and fitting, and what the log was too small for.
        recommendations: What to do, in a few sentences that sum up `advice` or `stopping`.
        advice: For each `type` and `state`, the best `instruction`; the type `"all"` is a learner
            whose type is unknown. `sure` is the share of resamples of learners in which it is
            best. `evidence` is `"clear"`, `"no clear choice"`, `"too few rows"` or
            `"only one tried"`. Giving the `runner_up` once in its place costs `margin` more, and
            `rows` is how often the log shows the instruction there. With no runner-up, that name
            is empty, and `sure` and `margin` are NaN.
        types: Each `type`, its `share`, the number of `learners` likeliest to be of it, and a
            `description` in plain words.
        learners: Each `learner` by name, their likeliest `type`, and its `chance`. It names
            people, so reports hold it only on request.
        learners_needed: Roughly how many more learners would settle an open verdict, or None.
        outlook: The same in a sentence, or why there is no such number.
        assumptions: What the verdict and the advice rest on, in sentences.
        checks: Each `check` of those assumptions, whether the log `passed` it, its `p_value`, and
            the `finding` in words.
        stopping: For each `skill`, the best `rule` for when to stop practising, in words, and any
            `doubt` about its fit, or an empty text. Then `stop_at`, `cost`, `customary_cost` and
            `answers`, as from `trace_knowledge`.

    Example:
        >>> result = jaxteach.compare(log, types=3, goal=["level 8"], repeats=4)
        >>> result.verdict.split(":")[0]
        'Adaptive teaching would help'
        >>> result.advice.query("state == 'level 3' and type != 'all'").instruction.tolist()
        ['diagram', 'exercise', 'story']
    """

    model: Model
    ceiling: float
    savings: pd.DataFrame
    gain: bool
    verdict: str
    learning_curves: pd.DataFrame
    calibration: pd.DataFrame
    notes: list[str]
    recommendations: list[str] = field(default_factory=list)
    advice: pd.DataFrame = field(default_factory=pd.DataFrame)
    types: pd.DataFrame = field(default_factory=pd.DataFrame)
    learners: pd.DataFrame = field(default_factory=pd.DataFrame)
    learners_needed: int | None = None
    outlook: str = ""
    assumptions: list[str] = field(default_factory=list)
    checks: pd.DataFrame = field(default_factory=pd.DataFrame)
    stopping: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        return f"Comparison(gain={self.gain}, verdict={self.verdict!r})"

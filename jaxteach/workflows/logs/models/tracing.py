"""`trace_knowledge`: the skill learner's parameters, from an answer log."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.exact.stopping import LARGEST_PENALTY, Skill
from jaxteach.host.runtime.batching import map_on_devices
from jaxteach.host.runtime.machine import local_devices, require_memory
from jaxteach.host.runtime.progress import report, shown
from jaxteach.workflows.logs.likelihoods.tracing import PARAMETERS, Sequences, trace
from jaxteach.workflows.logs.notes import warn
from jaxteach.workflows.logs.reading.log import Log, about, read_log
from jaxteach.workflows.logs.reading.table import Source

FEW_ANSWERS = 50
_SHORTEST_LANE = 32
_BYTES_A_PLACE = 48
_CUSTOMARY = 0.95


def trace_knowledge(
    log: Source,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    threshold: float = 0.5,
    forgets: bool = False,
    restarts: int = 16,
    initial: Mapping[str, float] | None = None,
    max_iterations: int = 5000,
    seed: int = 0,
    progress: bool = False,
    penalty: float | None = None,
) -> pd.DataFrame:
    """Fit Bayesian knowledge tracing to each skill of an answer log, by EM.

    Args:
        log: As for `fit`.
        columns: Likewise.
        encoding: Likewise.
        threshold: Likewise.
        forgets: Whether a known skill can be lost.
        restarts: How many random starts; each skill keeps its most likely fit.
        initial: One start in their place: `prior`, `learn`, `guess`, `slip` and any `forget`.
        max_iterations: A cap on EM's steps. With 0, `initial` is only scored.
        seed: For the starts.
        progress: Whether to show a bar.
        penalty: What it costs, in questions, to stop practising a skill that is unlearnt. Give it
            to get each skill's best rule for stopping.

    Returns:
        A row for each skill: the five parameters, `log_likelihood`, `answers`, `converged`, and
        `degenerate` where guess + slip ≥ 1. `attrs` holds the `rows` and the `order` used.
        With a `penalty` there are three more columns: `stop_at`, the belief in mastery at which to
        stop; that rule's expected `cost`; and `customary_cost`, that of stopping at 0.95.

    Example:
        >>> answers = np.random.default_rng(0).random((200, 6)) < np.linspace(0.2, 0.9, 6)
        >>> sums = {"learner": np.arange(1200) // 6, "skill": "sums", "correct": answers.ravel()}
        >>> jaxteach.trace_knowledge(sums).answers.to_dict()
        {'sums': 1200}
    """
    forgets, cap = values.flag("forgets", forgets), values.whole("max_iterations", max_iterations)
    if penalty is not None:
        penalty = values.number("penalty", penalty, least=0, most=LARGEST_PENALTY)
    with about(log), shown(progress):
        report("reading")
        rows = read_log(log, columns, threshold, encoding)
        if not rows.of_answers:
            raise InputError("knowledge tracing needs an answer log, with skill and correct")
    names, data = rows.names["skill"], _packed(rows)
    starts = _starts(initial, forgets, restarts, seed)[..., None].repeat(len(names), axis=-1)
    devices = local_devices(None)
    width = max(
        (2**22 if devices[0].platform == "cpu" else 2**30) // (data.right.size * _BYTES_A_PLACE), 1
    )
    with jax.enable_x64(True), shown(progress):
        shared = data, np.int32(cap)
        runs = map_on_devices(trace, shared, starts, devices, width=width, phase="restarts")
    best, skills = np.argmax(runs.log_likelihood, axis=0), np.arange(len(names))
    found = runs.parameters[best, :, skills]
    if forgets and initial is None:
        # With forgetting, the two hidden states can trade names at no cost in likelihood.
        prior, learn, forget, guess, slip = found.T
        swapped = np.stack([1 - prior, forget, learn, 1 - slip, 1 - guess], axis=1)
        found = np.where((guess + slip > 1)[:, None], swapped, found)
    table = pd.DataFrame(found, pd.Index(names, name="skill"), list(PARAMETERS)).assign(
        log_likelihood=runs.log_likelihood[best, skills],
        answers=np.bincount(rows.codes["skill"]),
        converged=runs.converged[best, skills],
        degenerate=found[:, 3] + found[:, 4] >= 1,
    )
    if penalty is not None:
        rules = [_stopping(*row, penalty) for row in found.tolist()]
        table[["stop_at", "cost", "customary_cost"]] = rules
    table.attrs = {"rows": rows.rows, "order": rows.order}
    right = np.bincount(rows.codes["skill"], rows.codes["correct"])
    alerts = {
        "too little data": (table.answers < FEW_ANSWERS) | (right % table.answers == 0),
        "guess + slip ≥ 1, so that mastery falls after a right answer": table.degenerate,
        "EM had not settled at its cap": ~table.converged & (cap > 0),
    }
    notes = [
        f"{words}, in {marked.sum():,} of the skills, such as {marked.idxmax()!r}"
        for words, marked in alerts.items()
        if marked.any()
    ]
    warn(rows.notes + notes)
    return table


def _stopping(*parameters: float) -> tuple[float, float, float]:
    skill = Skill(*parameters)
    best = skill.best_threshold()
    return best, skill.cost(best), skill.cost(_CUSTOMARY)


def _starts(initial: Mapping[str, float] | None, forgets: bool, restarts: int, seed: int) -> Floats:
    if initial is None:
        shape = values.whole("restarts", restarts, least=1, most=10_000), len(PARAMETERS)
        draws = np.random.default_rng(values.whole("seed", seed)).uniform(0.02, 0.98, shape)
        # Most starts are sensible, and the rest may find a more likely, degenerate fit.
        draws[np.arange(len(draws)) % 4 < 3, 3:] /= 2
        return np.asarray(draws * [1, 1, forgets / 2, 1, 1])
    values.known_keys(initial, PARAMETERS, "parameter")
    # EM cannot leave 0.
    given = {"forget": 0.05 * forgets, **initial}
    open_ends: dict[str, Any] = {"above": 0, "below": 1}
    start = [
        values.number(
            name,
            given.get(name),
            **(open_ends if name in ("guess", "slip") else {"least": 0, "most": 1}),
        )
        for name in PARAMETERS
    ]
    return np.array([start])


def _packed(log: Log) -> Sequences:
    """Lay the distinct sequences of each skill end to end, in lanes of one length."""
    places, firsts = log.by_skill()
    skill, right = log.codes["skill"][places], log.codes["correct"][places]
    begins = np.flatnonzero(firsts)
    text, ends = right.astype(np.uint8).tobytes(), [*begins[1:].tolist(), len(places)]
    spans = zip(skill[begins].tolist(), begins.tolist(), ends, strict=True)
    distinct = Counter((code, text[begin:end]) for code, begin, end in spans)
    length = max(_SHORTEST_LANE, *(len(answers) for _, answers in distinct))
    lanes, offsets, filled = list[int](), [], length
    for code, answers in distinct:
        if filled + len(answers) > length or lanes[-1] != code:
            lanes.append(code)
            filled = 0
        offsets.append((len(lanes) - 1) * length + filled)
        filled += len(answers)
    size = len(lanes) * length
    require_memory(4 * _BYTES_A_PLACE * size, "knowledge tracing", "fit fewer skills at a time")
    grid = np.zeros((3, size))
    for offset, ((_, answers), count) in zip(offsets, distinct.items(), strict=True):
        span = slice(offset, offset + len(answers))
        grid[0, span], grid[1, offset], grid[2, span] = list(answers), 1, count
    parts: Any = grid.reshape(3, -1, length).swapaxes(1, 2)
    owners: Any = np.array(lanes)
    return Sequences(parts[0] > 0, parts[1] > 0, parts[2], owners)

"""The error from binning states: a random teacher's cost, against the learner without bins.

The unbinned learners are simulated here in NumPy, from their defaults, sharing no code with the
builders. The binned costs are exact.
"""

import numpy as np
import pandas as pd
from _common import report, sized

import jaxteach
from jaxteach.plots.style import series, styled

EPISODES = sized(200_000, 500)
random = np.random.default_rng(0)


def mean_steps(states, step):
    """Run `step` on the episodes that it says are unfinished, until none is."""
    counts, running = np.zeros(len(states)), np.arange(len(states))
    while len(running):
        counts[running] += 1
        states, unfinished = step(states, random.choice(3, len(states), p=THETA))
        states, running = states[unfinished], running[unfinished]
    return counts.mean(), counts.std() / len(counts) ** 0.5


def any_of(open_ones):
    """Pick one open item in each episode."""
    return np.arange(len(open_ones)), np.argmax(open_ones * random.random(open_ones.shape), axis=1)


def gradient_step(errors, kinds):
    """A gradient step on a random example."""
    angles = np.pi * (random.integers(4, size=len(errors)) + 0.25) / 4
    inputs = np.column_stack([np.cos(angles), np.sin(angles)]) * np.sqrt(
        random.choice([1, 3, 9], (len(errors), 1))
    )
    rates = np.array([0.1, 0.3, 0.9])[kinds, None]
    errors = np.clip(
        errors - rates * np.sum(errors * inputs, axis=1, keepdims=True) * inputs, -1, 1
    )
    return errors, np.linalg.norm(errors, axis=1) > 0.125


def skills_step(known, kinds):
    """Knowledge tracing on a random exercise."""
    place = any_of(known < 0.95)
    prior = known[place]
    right = random.random(len(known)) < 0.9 * prior + 0.2 * (1 - prior)
    odds = prior * np.where(right, 0.9, 0.1), (1 - prior) * np.where(right, 0.2, 0.8)
    posterior = odds[0] / (odds[0] + odds[1])
    known[place] = posterior + (1 - posterior) * np.where(
        random.integers(3, size=len(known)) == kinds, 0.3, 0.08
    )
    return known, (known < 0.95).any(axis=1)


def memory_step(states, kinds):
    """A random review, with lags of any length."""
    boxes, lags = states[:, 0], states[:, 1]
    place = any_of(boxes < 4)
    recalled = random.random(len(states)) < 2 ** (-lags[place] / 2 ** (1 + boxes[place]))
    gains = 1 + (random.integers(3, size=len(states)) == kinds)
    boxes[place], lags[place] = np.maximum(boxes[place] + np.where(recalled, gains, -1), 0), 0
    lags += 1
    return states, (boxes < 4).any(axis=1)


THETA = 0.9 * np.eye(3)[0] + 0.1 / 3
FAMILIES = {
    "gradient": ("grid", (21, 41, 61, 81), -np.ones(2), gradient_step),
    "skills": ("bins", (6, 10, 14, 20), np.zeros(3), skills_step),
    "memory": ("longest_lag", (2, 4, 6, 9), np.array([[0.0] * 3, [1.0] * 3]), memory_step),
}
rows = []
for family, (option, sizes, start, step) in FAMILIES.items():
    unbinned, error = mean_steps(np.repeat(start[None], EPISODES, axis=0), step)
    for size in sized(sizes, sizes[:1]):
        scenario = jaxteach.builtin(family, **{option: size})
        problem = scenario.problem
        binned = jaxteach.evaluate(
            problem, problem.allowed / problem.allowed.sum(axis=1, keepdims=True), THETA
        )[scenario.starts[0]]
        rows.append(
            (
                family,
                option,
                size,
                problem.num_states,
                binned,
                unbinned,
                100 * (binned / unbinned - 1),
                100 * error / unbinned,
            )
        )

table = pd.DataFrame(
    rows,
    columns=["family", "option", "size", "states", "binned", "unbinned", "error_percent", "stderr"],
)
with report(__file__, table, columns=3, size=(4, 3.2)) as axes:
    for index, (ax, (family, part)) in enumerate(
        zip(axes, table.groupby("family", sort=False), strict=True)
    ):
        styled(ax, xlabel=part.option.iloc[0], ylabel="error in cost, %", title=family).axhline(
            0, color="black"
        )
        error, reach = part.error_percent, 1.96 * part.stderr
        series(ax, index, family, part["size"], error, error - reach, error + reach)

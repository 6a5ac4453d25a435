"""Simulated logs of any size."""

import numpy as np
import pandas as pd

import jaxteach


def answers(rows, skills):
    """Learners of three abilities give 60 answers each, in ten of the skills, at dated times."""
    random, learner = np.random.default_rng(0), np.arange(rows) // 60
    skill = (random.integers(skills, size=rows)[learner] + random.integers(10, size=rows)) % skills
    ease = random.choice([-1, 0, 1], rows)[learner] + random.normal(size=skills)[skill]
    columns = {
        "learner": learner,
        "skill": np.char.add("skill ", skill.astype(str)),
        "correct": (random.logistic(size=rows) < ease).astype(int),
        "order": np.datetime64("2025-01-01") + random.integers(10**7, size=rows).astype("m8[s]"),
    }
    return pd.DataFrame(columns)


def transitions(rows):
    """The learners of `styles`, taught at random."""
    scenario, teacher = jaxteach.builtin("styles"), jaxteach.RandomTeacher()
    results = jaxteach.sweep(scenario, teacher, seeds=rows // 200, max_steps=600, trajectories=True)
    return jaxteach.transition_log(results).head(rows)


def save_styles(path):
    """Write `styles` as a problem file."""
    problem = jaxteach.builtin("styles").problem
    features = problem.features
    np.savez(
        path, components=features.components, successors=features.successors, goal=problem.goal
    )

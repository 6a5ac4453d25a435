"""The little that a sweep needs to know of a problem instance while it is not running."""

import json
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxteach.core.learners.function import FunctionLearner
from jaxteach.core.numerics.digests import digest
from jaxteach.core.numerics.pytree import parts, signature
from jaxteach.core.planning.pruning import LEAST_PAIRS
from jaxteach.core.problem.problem import Learner, Problem
from jaxteach.core.problem.task import Task
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.host.scenarios.scenario import Scenario, wrong_prior
from jaxteach.host.scenarios.task import AnyScenario
from jaxteach.host.units import doubts_about_units
from jaxteach.workflows.sweeps.fingerprints import plain, spelled_out


@dataclass(frozen=True)
class Outline:
    """A scenario without its large arrays.

    Attributes:
        starts: As in the scenario.
        theta: Its learners', `[L, d]`. Where they are not a table, d is 0.
        shares: As in the scenario.
        sampled: Likewise.
        options: Likewise, as JSON would hold them.
        components: The problem's d.
        description: Its part of the experiment's configuration.
        doubts: What it and its teachers assume in vain.
        family: See `family_of`. This and the next two are for tables.
        sizes: Its states, instructions, slots and learners.
        entries: The number of entries in the problem's features.
        own_code: Whether its learners are a user's functions.
    """

    starts: tuple[int, ...]
    theta: Any
    shares: Any
    sampled: bool
    options: dict[str, Any]
    components: int
    description: dict[str, Any]
    doubts: tuple[str, ...]
    family: Hashable = None
    sizes: tuple[int, ...] = ()
    entries: int = 0
    own_code: bool = False

    @classmethod
    def of(cls, scenario: AnyScenario, teachers: Sequence[Teacher], dtype: str) -> "Outline":
        """Outline a scenario, given the teachers that were configured for it."""
        shared: dict[str, Any] = {
            "starts": scenario.starts,
            "shares": scenario.shares,
            "sampled": scenario.sampled,
            "options": plain(scenario.options),
            "description": {"problem": _known(scenario.problem), "learner": _truth(scenario)},
            "doubts": tuple(filter(None, dict.fromkeys(_doubts(scenario, teachers, dtype)))),
        }
        if not isinstance(scenario, Scenario):
            theta = np.empty((scenario.learner.count, 0))
            own_code = isinstance(scenario.learner, FunctionLearner)
            return cls(**shared, theta=theta, components=0, own_code=own_code)
        problem, learner = scenario.problem, scenario.learner
        slots = max(one.components.shape[-1] for one in (problem.features, learner.features))
        return cls(
            **shared,
            theta=learner.theta,
            components=problem.num_components,
            family=family_of(problem, learner),
            sizes=(*problem.cost.shape, slots, len(learner.theta)),
            entries=problem.features.components.size,
        )


def family_of(problem: Problem, learner: Learner) -> Hashable:
    """Instances of one family can be given one signature, and are planned for in one way."""
    kinds = [
        (type(one), len(one.components), one.signed, getattr(one, "constant", None))
        for one in (problem.features, learner.features)
    ]
    pruned = problem.feasible.dimension > 1 and problem.cost.size >= LEAST_PAIRS
    return signature(problem.feasible), pruned, problem.features.gains_from_batching, *kinds


def _known(problem: Problem | Task) -> dict[str, Any]:
    if isinstance(problem, Task):
        return {"kind": problem.noun, "digest": _whole_digest(problem)}
    return {
        "states": problem.num_states,
        "actions": problem.num_actions,
        "components": problem.num_components,
        "discount": float(problem.discount),
        "digest": digest(problem),
    }


def _truth(scenario: AnyScenario) -> dict[str, Any]:
    if isinstance(scenario, Scenario):
        return {"theta": plain(scenario.learner.theta), "digest": digest(scenario.learner)}
    return {"count": scenario.learner.count, "digest": _whole_digest(scenario.learner)}


def _whole_digest(tree: Any) -> str:
    return digest(np.bytes_(json.dumps(plain(spelled_out(tree)))))


def _doubts(scenario: AnyScenario, teachers: Sequence[Teacher], dtype: str) -> Iterator[str]:
    yield from doubts_about_units(scenario.problem, teachers, dtype)
    if isinstance(scenario.problem, Problem) and scenario.problem.horizon is not None:
        yield "the problem's horizon is for `solve`; episodes run to the goal or to max_steps"
    if not isinstance(scenario, Scenario):
        return
    holders: list[Any] = [scenario, *teachers]
    for holder in holders:
        holders += parts(holder, Teacher)
        prior = getattr(holder, "theta0", None), getattr(holder, "delta0", None)
        yield wrong_prior(scenario, *prior)

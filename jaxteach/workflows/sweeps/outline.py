"""The little that a sweep needs to know of a problem instance while it is not running."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from jaxteach.core.numerics.digests import digest
from jaxteach.core.numerics.pytree import parts, signature
from jaxteach.core.planning.pruning import LEAST_PAIRS
from jaxteach.core.problem.problem import Learner, Problem
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.host.scenarios.scenario import Scenario, wrong_prior
from jaxteach.host.units import doubts_about_costs
from jaxteach.workflows.sweeps.fingerprints import plain


@dataclass(frozen=True)
class Outline:
    """A scenario without its large arrays.

    Attributes:
        starts: As in the scenario.
        theta: Its learners', `[L, d]`.
        shares: As in the scenario.
        sampled: Likewise.
        options: Likewise, as JSON would hold them.
        components: The problem's d.
        description: Its part of the experiment's configuration.
        doubts: What it and its teachers assume in vain.
        family: See `family_of`.
        sizes: Its states, instructions, slots and learners.
        entries: The number of entries in the problem's features.
    """

    starts: tuple[int, ...]
    theta: Any
    shares: Any
    sampled: bool
    options: dict[str, Any]
    components: int
    description: dict[str, Any]
    doubts: tuple[str, ...]
    family: Hashable
    sizes: tuple[int, ...]
    entries: int

    @classmethod
    def of(cls, scenario: Scenario, teachers: Sequence[Teacher], dtype: str) -> "Outline":
        """Outline a scenario, given the teachers that were configured for it."""
        problem, learner = scenario.problem, scenario.learner
        slots = max(one.components.shape[-1] for one in (problem.features, learner.features))
        return cls(
            starts=scenario.starts,
            theta=learner.theta,
            shares=scenario.shares,
            sampled=scenario.sampled,
            options=plain(scenario.options),
            components=problem.num_components,
            description=_description(problem, learner),
            doubts=tuple(filter(None, dict.fromkeys(_doubts(scenario, teachers, dtype)))),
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


def _description(problem: Problem, learner: Learner) -> dict[str, Any]:
    return {
        "problem": {
            "states": problem.num_states,
            "actions": problem.num_actions,
            "components": problem.num_components,
            "discount": float(problem.discount),
            "digest": digest(problem),
        },
        "learner": {"theta": plain(learner.theta), "digest": digest(learner)},
    }


def _doubts(scenario: Scenario, teachers: Sequence[Teacher], dtype: str) -> Iterator[str]:
    yield from doubts_about_costs(scenario.problem, teachers, dtype)
    if scenario.problem.horizon is not None:
        yield "the problem's horizon is for `solve`; episodes run to the goal or to max_steps"
    holders: list[Any] = [scenario, *teachers]
    for holder in holders:
        holders += parts(holder, Teacher)
        prior = getattr(holder, "theta0", None), getattr(holder, "delta0", None)
        yield wrong_prior(scenario, *prior)

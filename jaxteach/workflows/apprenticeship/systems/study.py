"""`apprentice`: run the second paper's loop, and the explorers, over many seeds."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any, get_args

import jax
import numpy as np
from jax import Array

from jaxteach.core.numerics.pytree import cast
from jaxteach.errors import InputError, TeachingWarning
from jaxteach.host.checks import values
from jaxteach.host.runtime.batching import map_on_devices
from jaxteach.host.runtime.machine import local_devices, memory, require_memory
from jaxteach.host.runtime.progress import shown as show_progress
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.workflows.apprenticeship.methods import loop
from jaxteach.workflows.apprenticeship.methods.continuous import ContinuousDynamics
from jaxteach.workflows.apprenticeship.methods.discrete import (
    DiscreteDynamics,
    TablePlanner,
    Unvisited,
)
from jaxteach.workflows.apprenticeship.methods.dynamics import Dynamics, Trials
from jaxteach.workflows.apprenticeship.methods.explorers import E3, RMax
from jaxteach.workflows.apprenticeship.methods.policy_search import KAPPA, PolicySearch
from jaxteach.workflows.apprenticeship.systems import units
from jaxteach.workflows.apprenticeship.systems.preparation import prepared
from jaxteach.workflows.apprenticeship.systems.results import Apprenticeship, alerts, gather
from jaxteach.workflows.apprenticeship.systems.survey import Survey
from jaxteach.workflows.apprenticeship.systems.system import System, demonstration_count

_EXPLORERS = {"r-max": RMax, "e3": E3}
_GPU_WIDTH = 1024
# Room for every trial up to the cap takes time, so a larger study keeps them only if asked.
_KEPT_SEEDS, _KEPT_BYTES = 100, 256e6
_KAPPA = units.Default(KAPPA)


def apprentice(
    system: System,
    *,
    seeds: int = 100,
    methods: str | Sequence[str] | None = None,
    alpha: float | None = None,
    demonstrations: int | None = None,
    tests: int | None = None,
    target: float | None = None,
    max_iterations: int = 30,
    unvisited: Unvisited = "self-loop",
    known_after: int = 5,
    max_trials: int | None = None,
    kappa: float = _KAPPA,
    estimate_noise: bool = False,
    planner_steps: int = 200,
    keep_trials: bool | None = None,
    root_seed: int = 0,
    dtype: str = "float32",
    devices: int | None = None,
    progress: bool = False,
) -> Apprenticeship:
    """Demonstrate, fit, plan and test, until a policy does about as well as the demonstrator.

    Args:
        system: The system and its demonstrator.
        seeds: How many independent runs.
        methods: Of `"apprentice"` and, on a discrete system, `"r-max"` and `"e3"`; by default all.
        alpha: α; by default the system's.
        demonstrations: N_T, likewise.
        tests: k1, likewise.
        target: The utility to match; by default the demonstrator's. With good and bad recordings
            mixed, give that of the good ones.
        max_iterations: The apprentice's cap.
        unvisited: Where the discrete model sends a pair that was never tried: `"self-loop"`,
            `"failure"` or `"uniform"`.
        known_after: The visits after which an explorer knows a pair.
        max_trials: An explorer's cap; by default 4·S·A·`known_after`, and at most 10,000.
        kappa: κ; the continuous model's ridge penalty is 1/κ². Left out, it applies to each
            feature in units of its spread in the demonstrations.
        estimate_noise: Whether that model's covariance is fitted too. For a system from
            `make_function_system` it always is.
        planner_steps: The gradient steps of each continuous plan.
        keep_trials: Whether to keep them for `Apprenticeship.trials`; by default, in a study of up
            to 100 seeds whose trials could not pass 256 MB.
        root_seed: Another value gives independent draws.
        dtype: `"float32"` or `"float64"`.
        devices: How many to use; by default all.
        progress: Whether to show a bar.

    Example:
        >>> study = jaxteach.apprentice(jaxteach.builtin_system("cliff"), methods="apprentice")
        >>> round(study.demonstrator_utility, 4), int(study.summary().converged[0])
        (12.2823, 100)
    """
    if not isinstance(system, System):
        raise InputError(f"expected a System, as from builtin_system, not {values.shown(system)}")
    changes: dict[str, Any] = {"alpha": alpha, "demonstrations": demonstrations, "tests": tests}
    system = dataclasses.replace(system, **{k: v for k, v in changes.items() if v is not None})
    if demonstrations is not None and isinstance(system.demonstrator, Trials):
        raise InputError("demonstrations cannot be set: the system's were recorded")
    watch, chosen = Stopwatch(), local_devices(devices)
    discrete = isinstance(system.dynamics, DiscreteDynamics)
    known_after = values.whole("known_after", known_after, least=1)
    seeds = values.whole("seeds", seeds, least=1)
    root = np.uint32(values.whole("root_seed", root_seed))
    dtype = values.float_type(dtype)
    target = None if target is None else values.number("target", target)
    given: Any = None if kappa is _KAPPA else values.number("kappa", kappa, above=0)
    planners: list[Any] = [
        PolicySearch(
            given,
            values.flag("estimate_noise", estimate_noise),
            values.whole("planner_steps", planner_steps, least=1),
        ),
        TablePlanner(values.choice("unvisited", unvisited, get_args(Unvisited))),  # type: ignore[arg-type]
    ]
    max_iterations = values.whole("max_iterations", max_iterations, least=1)
    max_trials = None if max_trials is None else values.whole("max_trials", max_trials, least=1)
    keep_trials = None if keep_trials is None else values.flag("keep_trials", keep_trials)
    names = _names(methods, discrete)
    with show_progress(progress):
        system = prepared(system, watch)
        survey = Survey.of(system, watch)
    dynamics, shown, alpha = system.dynamics, survey.utility, system.alpha
    if isinstance(alpha, units.Default):
        alpha *= units.reward_unit(survey.earnings)
    notes = [*survey.notes(given, dtype), *units.alpha_notes(alpha, shown, dtype)]

    def method(name: str) -> Any:
        if name == "apprentice":
            settings: Any = alpha, target, system.demonstrations, system.tests
            return loop.Apprentice(
                max_iterations, planners[discrete], system.demonstrator, *settings
            )
        assert isinstance(dynamics, DiscreteDynamics)
        cap = max_trials or min(4 * dynamics.allowed.size * known_after, 10_000)
        settings = shown if target is None else target, alpha, float(known_after)
        return _EXPLORERS[name](cap, *settings)

    ways, runs = {name: method(name) for name in names}, {}
    room = seeds * sum(_trial_bytes(system, way, dtype) for way in ways.values())
    if keep_trials is None:
        keep_trials = seeds <= _KEPT_SEEDS and room <= min(_KEPT_BYTES, memory() / 32)
    elif keep_trials:
        advice = "use fewer seeds or a lower cap, or leave keep_trials out"
        require_memory(3 * room, f"the trials of {seeds:,} seeds", advice)
    with jax.enable_x64(dtype == "float64"), show_progress(progress):
        for name, way in ways.items():
            shared = *cast((dynamics, way.replace(keeps_trials=keep_trials)), dtype), root
            width = _width(shared, system, seeds, chosen[0].platform)
            numbers = np.arange(seeds, dtype=np.uint32)
            runs[name] = map_on_devices(
                _one, shared, numbers, chosen, width=width, phase=f"{name}, seeds", watch=watch
            )
    study = gather(runs, system, shown, shown if target is None else target, alpha, watch)
    for message in alerts(study.runs, notes):
        warnings.warn(message, TeachingWarning, stacklevel=2)
    return study


def _one(shared: tuple[Dynamics, loop.Method, Array], seed: Array) -> loop.SeedResult:
    key = jax.random.fold_in(jax.random.key(shared[2], impl="threefry2x32"), seed)
    return loop.run(shared[:2], key)


def _names(methods: Any, discrete: bool) -> list[str]:
    offered = ["apprentice", *(_EXPLORERS if discrete else ())]
    given = offered if methods is None else values.one_or_several(methods)
    if not given:
        raise InputError("methods is empty")
    kind = "method" if discrete else "method for a continuous system"
    return list(dict.fromkeys(values.choice(kind, name, offered) for name in given))


def _trial_bytes(system: System, method: loop.Method, dtype: str) -> int:
    """Return the size of one seed's trials, were it to reach its cap."""
    dynamics, count, numbers = system.dynamics, method.cap * method.batch, 3
    if isinstance(method, loop.Apprentice):
        count += demonstration_count(system)
    if isinstance(dynamics, ContinuousDynamics):
        numbers = len(dynamics.start) + dynamics.inputs + 1
    return count * (dynamics.horizon + 1) * (numbers * np.dtype(dtype).itemsize + 1)


def _width(shared: Any, system: System, seeds: int, platform: str) -> int:
    """Return how many seeds run together, having checked that the results fit."""
    dynamics, method = shared[:2]
    policy, model = (
        sum(leaf.size for leaf in jax.tree.leaves(jax.eval_shape(blank)))
        for blank in (dynamics.idle, dynamics.unfitted)
    )
    tables = sum(np.size(leaf) for leaf in jax.tree.leaves(dynamics))
    steps = (system.demonstrations + system.tests) * dynamics.horizon
    working = 64 * (policy + tables + 8 * steps)
    needed = seeds * 24 * (policy + model + 5 * method.cap) + working
    require_memory(needed, f"{seeds:,} seeds", "use fewer seeds or trials, or a lower cap")
    return 1 if platform == "cpu" else int(np.clip(2**31 // working, 1, _GPU_WIDTH))

"""`sweep`: run an experiment, resuming where it can."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from functools import partial
from importlib.metadata import version
from platform import python_version
from typing import Any

import jax
import numpy as np
import xarray as xr

from jaxteach.core.engine.pool import PoolShape
from jaxteach.core.engine.sizing import pool_shape, step_bytes
from jaxteach.core.teachers.protocol import Teacher
from jaxteach.host.exact.solve import solve
from jaxteach.host.files.results import FORMAT
from jaxteach.host.files.text import PathLike
from jaxteach.host.runtime.machine import local_devices
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.host.scenarios.scenario import Scenario
from jaxteach.workflows.sweeps import alerts, hosts
from jaxteach.workflows.sweeps.device_scenario import School
from jaxteach.workflows.sweeps.experiment import Entry, Experiment, Run, fingerprint
from jaxteach.workflows.sweeps.results import Ledger
from jaxteach.workflows.sweeps.runner import Engine
from jaxteach.workflows.sweeps.store import Chunk, Store

Progress = Callable[[int, int], object]


def sweep(
    scenarios: Scenario | Sequence[Scenario],
    teachers: Teacher | Sequence[Teacher] | Mapping[str, Teacher],
    *,
    seeds: int = Run.seeds,
    max_steps: int = Run.max_steps,
    repeats: int = Run.repeats,
    root_seed: int = Run.root_seed,
    dtype: str = Run.dtype,
    trajectories: bool = Run.trajectories,
    out: PathLike | None = None,
    devices: int | None = None,
    progress: Progress | None = None,
) -> xr.Dataset:
    """Run each teacher with each learner, from each start, with each seed.

    All teachers meet the same noise. Teachers that differ only in numbers share one compilation.

    Args:
        scenarios: One, or several problem instances.
        teachers: One, several, or several by name.
        seeds: How many.
        max_steps: An episode that takes this many without reaching the goal is truncated.
        repeats: Teach each learner this many times in a row, keeping what the teacher has learnt.
        root_seed: Another value gives independent draws.
        dtype: `"float32"` or `"float64"`.
        trajectories: Whether to record every step.
        out: A folder to save in. The same call resumes there, as does one with more `seeds`.
        devices: How many of this process's devices to use; by default all. See `use_all_cores`.
        progress: Called now and then with the episodes done and their total.

    Returns:
        Each episode's `cost`, `adjusted_cost`, `steps`, `plans`, `cut_plans`, `empty_sets` and
        `status`, on the axes `teacher`, `instance`, `learner`, `start` and `seed`, and `repeat`
        if there are several.

    Example:
        >>> teachers = [jaxteach.OptimisticTeacher(lam=lam) for lam in (2, 10)]
        >>> results = jaxteach.sweep(scenario, teachers, seeds=100)
        >>> results.cost.sel(teacher="optimistic lam=2").sizes
        Frozen({'instance': 1, 'learner': 1, 'start': 2, 'seed': 100})
    """
    run = Run.checked(
        seeds=seeds,
        max_steps=max_steps,
        repeats=repeats,
        root_seed=root_seed,
        dtype=dtype,
        trajectories=trajectories,
    )
    if isinstance(teachers, Mapping):
        entries = [Entry(teacher, str(name)) for name, teacher in teachers.items()]
    else:
        entries = [Entry(teacher) for teacher in _listed(teachers)]
    return conduct(Experiment.of(_listed(scenarios), entries, run), out, devices, progress)


def conduct(
    experiment: Experiment, out: PathLike | None, devices: int | None, progress: Progress | None
) -> xr.Dataset:
    """Run the episodes of `experiment` that `out` lacks, and return them all."""
    ledger, configuration, watch = Ledger(experiment), experiment.configuration(), Stopwatch()
    name, chosen = fingerprint(configuration), local_devices(devices)
    hosts.agree(experiment, name)
    store = None if out is None else Store(out, name)
    alerts.before(experiment)
    for chunk in store.load() if store else ():
        ledger.put(*chunk)
    done = resumed = int(np.count_nonzero(ledger.totals["status"]))
    try:
        for chunk in _missing_episodes(ledger, Engine(chosen, watch)):
            alerts.during(experiment.rows[chunk[0]], chunk[3])
            ledger.put(*chunk)
            if store:
                store.add(chunk)
            done += chunk[3]["status"].size * jax.process_count()
            if progress:
                progress(min(done, ledger.episodes), ledger.episodes)
    finally:
        if store:
            store.flush()
    hosts.pool_results(ledger)
    results = ledger.dataset().assign_attrs(
        format=FORMAT,
        fingerprint=name,
        configuration=json.dumps(configuration),
        experiment_file=experiment.source or "",
        versions=json.dumps(versions()),
        device=f"{len(chosen) * jax.process_count()} × {chosen[0].device_kind}",
        episodes_resumed=resumed,
        seconds_compile=watch.compile,
        seconds_run=watch.run,
    )
    if store and jax.process_index() == 0:
        store.finish(results)
    alerts.after(results)
    return results


def versions() -> dict[str, str]:
    """Return the versions of what results depend on."""
    return {"python": python_version()} | {
        name: version(name) for name in ("jaxteach", "jax", "jaxlib", "numpy")
    }


def _missing_episodes(ledger: Ledger, engine: Engine) -> Iterator[Chunk]:
    experiment, watch = ledger.experiment, engine.watch
    for instance, scenario in enumerate(experiment.scenarios):
        with watch.running():
            solution = solve(scenario.problem.replace(horizon=None), scenario.learner)
        ledger.put_optimum(instance, np.asarray(solution.values))
        with jax.enable_x64(experiment.run.dtype == "float64"):
            school = School(scenario, solution, experiment.run, instance, watch)
            teachers = {
                number: school.enrol(row.teachers[instance])
                for number, row in enumerate(experiment.rows)
                if len(hosts.own(~ledger.done(number, instance)))
            }
            shapes = _compile_together(ledger, engine, school, teachers)
            for number, teacher in teachers.items():
                items = hosts.own(~ledger.done(number, instance))
                tickets = partial(ledger.tickets, instance)
                for ended, records in engine.run(
                    school.classroom(teacher), shapes[number], items, tickets
                ):
                    yield number, instance, ended, records


def _compile_together(
    ledger: Ledger, engine: Engine, school: School, teachers: dict[int, Teacher]
) -> dict[int, PoolShape]:
    """Compile every teacher's programs side by side, and return the shapes of their pools."""
    run, platform = ledger.experiment.run, engine.mesh.devices[0].platform
    shapes, programs = {}, []
    with engine.watch.compiling():
        for number, teacher in teachers.items():
            classroom, program = school.sketch(teacher)
            if run.trajectories:
                ledger.require_memory(
                    run.max_steps * step_bytes(classroom),
                    "lower max_steps, or record no trajectories",
                )
            shapes[number] = pool_shape(
                classroom, platform, run.repeats, run.max_steps * run.trajectories
            )
            programs += [program, *engine.start_compiling(classroom, shapes[number])]
        wait(programs)
    return shapes


def _listed(given: Any) -> list[Any]:
    return list(given) if hasattr(given, "__iter__") and not isinstance(given, str) else [given]

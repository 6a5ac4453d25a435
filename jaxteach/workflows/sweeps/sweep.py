"""`sweep`: run an experiment, resuming where it can."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
import xarray as xr

from jaxteach.core.engine.driver import Driver
from jaxteach.core.teachers.protocol import Teacher, is_built_in
from jaxteach.host.files.results import FORMAT
from jaxteach.host.files.text import PathLike
from jaxteach.host.runtime.machine import local_devices
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.host.scenarios.scenario import Scenario
from jaxteach.workflows.sweeps import alerts, hosts
from jaxteach.workflows.sweeps.device_scenario import DeviceScenario
from jaxteach.workflows.sweeps.experiment import Experiment, RunOptions, TeacherSpec
from jaxteach.workflows.sweeps.fingerprints import Stamp, fingerprint, versions
from jaxteach.workflows.sweeps.padding import padded_instances
from jaxteach.workflows.sweeps.results import ResultsBuilder
from jaxteach.workflows.sweeps.runner import PoolRunner
from jaxteach.workflows.sweeps.store import Chunk, Store

Progress = Callable[[int, int], object]

_REPLAYED = 2000


def sweep(
    scenarios: Scenario | Sequence[Scenario],
    teachers: Teacher | Sequence[Teacher] | Mapping[str, Teacher],
    *,
    seeds: int = RunOptions.seeds,
    max_steps: int = RunOptions.max_steps,
    repeats: int = RunOptions.repeats,
    root_seed: int = RunOptions.root_seed,
    dtype: str = RunOptions.dtype,
    trajectories: bool = RunOptions.trajectories,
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
    run = RunOptions.checked(
        seeds=seeds,
        max_steps=max_steps,
        repeats=repeats,
        root_seed=root_seed,
        dtype=dtype,
        trajectories=trajectories,
    )
    if isinstance(teachers, Mapping):
        specs = [TeacherSpec(teacher, str(name)) for name, teacher in teachers.items()]
    else:
        specs = [TeacherSpec(teacher) for teacher in _listed(teachers)]
    return run_sweep(Experiment.of(_listed(scenarios), specs, run), out, devices, progress)


def run_sweep(
    experiment: Experiment, out: PathLike | None, devices: int | None, progress: Progress | None
) -> xr.Dataset:
    """Run the episodes of `experiment` that `out` lacks, and return them all."""
    builder, watch = ResultsBuilder(experiment), Stopwatch()
    configuration = experiment.configuration()
    name, chosen = fingerprint(configuration), local_devices(devices)
    hosts.agree(experiment, name)
    store = None if out is None else Store(out, name)
    alerts.before(experiment)
    for chunk in store.load() if store else ():
        builder.put(*chunk)
    done = resumed = int(np.count_nonzero(builder.totals["status"]))
    runner = PoolRunner(chosen, watch, followed=store is not None or progress is not None)
    try:
        for chunk in _missing_episodes(builder, runner, store):
            alerts.during(experiment.rows[chunk[0]], chunk[3])
            builder.put(*chunk)
            if store:
                store.add(chunk)
            done += chunk[3]["status"].size * jax.process_count()
            if progress:
                progress(min(done, builder.episodes), builder.episodes)
    finally:
        if store:
            store.flush()
    hosts.pool_results(builder)
    results = builder.dataset().assign_attrs(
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


def _missing_episodes(
    builder: ResultsBuilder, runner: PoolRunner, store: Store | None
) -> Iterator[Chunk]:
    experiment, seen = builder.experiment, dict[Any, Any]()
    for instance, padded in enumerate(padded_instances(experiment)):
        teachers = dict(enumerate(row.teachers[instance] for row in experiment.rows))
        missing = [row for row in teachers if len(hosts.own(~builder.done(row, instance)))]
        doubted = [row for row in teachers if store and not is_built_in(teachers[row])]
        with jax.enable_x64(experiment.run.dtype == "float64"):
            on_device = DeviceScenario(builder, instance, padded, runner)
            builder.put_optimum(instance, np.asarray(on_device.solution.values))
            drivers = {row: on_device.bind(teachers[row], seen) for row in {*missing, *doubted}}
            for row in doubted:
                assert store is not None
                replay = partial(_replays_alike, on_device, row, drivers[row])
                stamp = Stamp.of(drivers[row])
                store.claim(row, instance, experiment.rows[row].label, stamp, replay)
            on_device.compile_together(drivers[row] for row in missing)
            for row in missing:
                items = hosts.own(~builder.done(row, instance))
                for ended, records in on_device.episodes(drivers[row], items):
                    yield row, instance, ended, records


def _replays_alike(on_device: DeviceScenario, row: int, driver: Driver) -> bool:
    """Return whether a teacher gives the first of the stored episodes again."""
    builder, instance = on_device.builder, on_device.instance
    items = np.flatnonzero(builder.done(row, instance))[:_REPLAYED]
    return all(
        np.allclose(records[name], stored, rtol=1e-4, atol=0)
        for ended, records in on_device.episodes(driver, items)
        for name, stored in builder.get(row, instance, ended).items()
    )


def _listed(given: Any) -> list[Any]:
    return list(given) if hasattr(given, "__iter__") and not isinstance(given, str) else [given]

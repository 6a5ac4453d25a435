"""`sweep`: run an experiment, resuming where it can."""

import json
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
import xarray as xr

from jaxteach.core.teachers.protocol import Teacher
from jaxteach.host.checks import values
from jaxteach.host.files.results import FORMAT, with_estimate
from jaxteach.host.files.text import PathLike
from jaxteach.host.runtime.machine import local_devices
from jaxteach.host.runtime.progress import Progress, followed, report, shown
from jaxteach.host.runtime.stopwatch import Stopwatch
from jaxteach.host.scenarios.task import AnyScenario
from jaxteach.workflows.sweeps import alerts, hosts
from jaxteach.workflows.sweeps.chunks import Chunk
from jaxteach.workflows.sweeps.device_scenario import DeviceScenario
from jaxteach.workflows.sweeps.experiment import Experiment, RunOptions
from jaxteach.workflows.sweeps.fingerprints import REVISION, Stamp, fingerprint, versions
from jaxteach.workflows.sweeps.labels import TeacherSpec
from jaxteach.workflows.sweeps.messages import another_failed, gather, together
from jaxteach.workflows.sweeps.padding import padded_instances
from jaxteach.workflows.sweeps.replays import outdated_blocks
from jaxteach.workflows.sweeps.results import ResultsBuilder
from jaxteach.workflows.sweeps.runner import PoolRunner
from jaxteach.workflows.sweeps.signatures import Signature
from jaxteach.workflows.sweeps.store import Store, holding
from jaxteach.workflows.sweeps.stored import Stored


def sweep(
    scenarios: AnyScenario | Sequence[AnyScenario] | Mapping[str, AnyScenario],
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
    progress: Progress = None,
) -> xr.Dataset:
    """Run each teacher with each learner, from each start, with each seed.

    All teachers meet the same noise. Teachers that differ only in numbers share one compilation.

    Args:
        scenarios: One, several problem instances, or several by name. A `Sequence` may build each
            when it is indexed, the same every time.
        teachers: One, several, or several by name.
        seeds: How many.
        max_steps: An episode that takes this many without reaching the goal is truncated.
        repeats: Teach each learner this many times in a row, up to a million, keeping what the
            teacher has learnt.
        root_seed: Another value gives independent draws.
        dtype: `"float32"` or `"float64"`.
        trajectories: Whether to record every step.
        out: A folder to save in. The same call resumes there, as does one with other `seeds`.
        devices: How many of this process's devices to use; by default all. See `use_all_cores`.
        progress: True for a bar, or a function to call with the episodes done and their total.

    Returns:
        Each episode's `cost`, `adjusted_cost`, `steps`, `plans`, `cut_plans`, `empty_sets` and
        `status`, on the axes `teacher`, `instance`, `learner`, `start` and `seed`, and `repeat`
        if there are several. The scenarios' names, as `scenario`, and the options that vary between
        them are coordinates on `instance`.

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
        specs = [TeacherSpec(teacher) for teacher in values.one_or_several(teachers)]
    return run_sweep(Experiment.of(scenarios, specs, run), out, devices, progress)


def run_sweep(
    experiment: Experiment,
    out: PathLike | None,
    devices: int | None,
    progress: Progress,
    draw: Callable[[xr.Dataset, Path], object] | None = None,
) -> xr.Dataset:
    """Run the episodes of `experiment` that `out` lacks, and return them all.

    `draw` is given the folder's results while the folder is still held.
    """
    seeds, watch = experiment.run.seeds, Stopwatch()
    # The folder is released only when no host can still write to it.
    with ExitStack() as held, together(), shown(progress):
        builder, chosen = ResultsBuilder(experiment), local_devices(devices)
        if out is not None:
            held.enter_context(holding(Path(out)))
        configuration = experiment.configuration()
        own_name = fingerprint(configuration)
        name, store = _open(experiment, configuration, own_name, out)
        alerts.before(experiment)
        runner = PoolRunner(chosen, watch, followed=store is not None or followed())
        builder = _resumed(builder, runner, store, own_name)
        resumed = int(np.count_nonzero(builder.totals["status"][..., :seeds, :]))
        with closing(_missing_episodes(builder, runner, store, own_name)) as chunks:
            _run(builder, runner, chunks, store)
        hosts.pool_results(builder)
        results = builder.dataset().assign_attrs(
            format=FORMAT,
            fingerprint=name,
            revision=REVISION,
            **({"signature": store.signature} if store else {}),
            **_described(builder.experiment, configuration),
            versions=json.dumps(versions()),
            device=hosts.all_devices(chosen),
            episodes_resumed=resumed,
            seconds_compile=watch.compile,
            seconds_run=watch.run,
        )
        if store and jax.process_index() == 0:
            report("saving")
            saved = store.finish(results, seeds)
            if draw:
                draw(saved, store.folder)
    if seeds < results.sizes["seed"]:
        results = _first_seeds(results, seeds).assign_attrs(_described(experiment, configuration))
    alerts.after(results)
    return with_estimate(results)


def _open(
    experiment: Experiment, configuration: dict[str, Any], name: str, out: PathLike | None
) -> tuple[str, Store | None]:
    """Return the name that the experiment has on all hosts and in its folder, and that folder."""
    if out is None and jax.process_count() == 1:
        return name, None
    signature = Signature.of(experiment)
    name = hosts.agreed_name(experiment.run, name, signature)
    if out is None:
        return name, None
    stored = Stored(Path(out), name, signature, configuration)
    return stored.name, Store(stored, signature.text)


def _resumed(
    builder: ResultsBuilder, runner: PoolRunner, store: Store | None, name: str
) -> ResultsBuilder:
    """Return a builder with the stored episodes. It has all their seeds, so that none is lost."""
    experiment = builder.experiment
    seeds = max(gather(store.stored.seeds(builder) if store else 0))
    if seeds > experiment.run.seeds:
        before = store.stored.results if store else None
        source = None if before is None else before.attrs["experiment_file"]
        builder = ResultsBuilder(
            replace(experiment, run=replace(experiment.run, seeds=seeds), source=source)
        )
    # Every host has read the folder, and none has refused it, before any changes it.
    found = gather(outdated_blocks(builder, runner, store, name) if store else [])
    outdated = {(row, instance) for blocks in found for row, instance in blocks}
    for chunk in store.take(outdated, [row.label for row in experiment.rows]) if store else ():
        builder.put(*chunk.block, chunk.items, chunk.records)
    return builder


def _run(
    builder: ResultsBuilder, runner: PoolRunner, chunks: Iterable[Chunk], store: Store | None
) -> None:
    done, total = int(np.count_nonzero(builder.totals["status"])), builder.episodes
    try:
        for chunk in chunks:
            alerts.during(builder.experiment.rows[chunk.block[0]], chunk.records)
            builder.put(*chunk.block, chunk.items, chunk.records)
            if store:
                store.add(chunk)
            done += chunk.records["status"].size * jax.process_count()
            report("episodes", min(done + runner.held * jax.process_count(), total), total)
            if another_failed():
                break
    finally:
        if store:
            store.flush()


def _missing_episodes(
    builder: ResultsBuilder, runner: PoolRunner, store: Store | None, name: str
) -> Generator[Chunk, None, None]:
    experiment, seen = builder.experiment, dict[Any, Any]()
    for instance, padded in enumerate(padded_instances(experiment)):
        teachers = dict(enumerate(row.teachers[instance] for row in experiment.rows))
        missing = [row for row in teachers if len(hosts.own(~builder.done(row, instance)))]
        stamped = [row for row in teachers if store and experiment.has_own_code(row, instance)]
        with jax.enable_x64(experiment.run.dtype == "float64"):
            on_device = DeviceScenario(builder, instance, padded, runner)
            on_device.put_optimum()
            drivers = {row: on_device.bind(teachers[row], seen) for row in {*missing, *stamped}}
            for row in stamped:
                assert store is not None
                store.leave_stamp((row, instance), Stamp.of(drivers[row], on_device.learners, name))
            on_device.compile_together(drivers[row] for row in missing)
            for row in missing:
                items = hosts.own(~builder.done(row, instance))
                for ended, records in on_device.episodes(drivers[row], items):
                    yield Chunk((row, instance), ended, records)


def _described(experiment: Experiment, configuration: dict[str, Any]) -> dict[str, str]:
    text = json.dumps(configuration | {"run": asdict(experiment.run)})
    return {"configuration": text, "experiment_file": experiment.source or ""}


def _first_seeds(results: xr.Dataset, seeds: int) -> xr.Dataset:
    results = results.isel(seed=slice(seeds))
    longest = max(int(results["steps"].max()), 1)
    return results.isel(step=slice(longest), missing_dims="ignore").copy(deep=True)

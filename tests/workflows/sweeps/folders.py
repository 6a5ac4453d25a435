"""A small sweep, and ways to leave its folder as another release or processor would."""

import shutil

import numpy as np

import jaxteach
from jaxteach.host.files.results import save_results
from jaxteach.workflows.sweeps.fingerprints import REVISION
from tests.helpers import chain

SCENARIO = jaxteach.make_scenario(chain(12), [[0.9, 0.1], [0.2, 0.8]])
EPISODES_A_SEED = 2 * 2 * 11


def run(out, seeds=4, scenario=SCENARIO, **options):
    return jaxteach.sweep(
        scenario,
        [jaxteach.OptimalTeacher(), jaxteach.RandomTeacher()],
        seeds=seeds,
        out=out,
        **options,
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def as_released(folder, wrong_row=None, wrong_from=0):
    """Leave a folder as revision 1 did, with one teacher's later seeds costing 1 too much."""
    results = jaxteach.load_results(folder)
    items_a_seed = results.sizes["learner"] * results.sizes["start"]
    for path in list(folder.glob("chunks/*")):
        with np.load(path) as file:
            arrays = {name: file[name] for name in file if name != "signature"}
        if arrays["block"][0] == wrong_row:
            arrays["cost"][arrays["items"] >= wrong_from * items_a_seed] += 1
        path.unlink()
        np.savez(path.with_name(path.name.replace(f"-r{REVISION}-", "-")), **arrays)
    if wrong_row is not None:
        results["cost"][wrong_row, ..., wrong_from:] += 1
    del results.attrs["revision"], results.attrs["signature"]
    save_results(results, folder / "results.nc")
    shutil.rmtree(folder / "teachers", ignore_errors=True)


def rounded(array):
    return array * (1 + 1e-13 * np.random.default_rng(0).uniform(-1, 1, np.shape(array)))


def with_components(scenario, change):
    features = scenario.problem.features
    changed = features.replace(components=change(np.array(features.components)))
    return scenario.replace(
        problem=scenario.problem.replace(features=changed), learner=scenario.learner.theta
    )

"""The random draws and the fingerprints. The release ran these same functions to store them."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr

import jaxteach

STORED = Path(__file__).parent / "format-1"
STYLES = jaxteach.builtin("styles", levels=4, types=2, discount=0.95)

pytestmark = pytest.mark.filterwarnings("ignore:.*confidence set that missed B")


class EveryStream(jaxteach.Teacher):
    """Its instructions depend on the key of each method."""

    fold: Callable = jaxteach.static()
    theta0: list | None = None

    def prepare(self, key, problem):
        return jax.random.bits(key, dtype=jnp.uint32)

    def init(self, key, shared, previous):
        return shared ^ jax.random.key_data(key)[0]

    def plan(self, key, shared, state):
        return state ^ jax.random.key_data(key)[0], jaxteach.PlanInfo()

    def act(self, key, shared, state, position):
        return self.fold(state ^ jax.random.key_data(key)[0]), state

    def observe(self, key, shared, state, transition):
        return state ^ jax.random.key_data(key)[0], transition.action == 0


class Splitting(jaxteach.Teacher):
    """Hands a key of its own to the teacher inside."""

    inner: jaxteach.Teacher

    def prepare(self, key, problem):
        return problem, self.inner.prepare(key, problem)

    def init(self, key, shared, previous):
        return self.inner.init(key, shared[1], previous)

    def act(self, key, shared, state, position):
        return self.inner.act(jax.random.split(key)[1], shared[1], state, position)


def parity(bits):
    return (bits % 2).astype(jnp.int32)


def every_teacher(out=None):
    teachers = {
        "information-directed": jaxteach.InformationDirectedTeacher(),
        "thompson": jaxteach.ThompsonTeacher(),
        "certainty-equivalent": jaxteach.CertaintyEquivalentTeacher(),
        "optimistic": jaxteach.OptimisticTeacher(radius_scale=0.02),
        "prior": jaxteach.PriorTeacher(),
        "random": jaxteach.RandomTeacher(),
        "optimal": jaxteach.OptimalTeacher(),
        "every stream": EveryStream(parity),
        "splitting": Splitting(jaxteach.ThompsonTeacher(particles=[[1, 0], [0, 1]])),
    }
    instances = [
        STYLES,
        STYLES.replace(starts=[0, 2], theta0=[0.75, 0.25], delta0=1, pure_types=True),
    ]
    return jaxteach.sweep(instances, teachers, seeds=10, repeats=2, root_seed=7, out=out)


def simulated():
    learner, starts = jaxteach.make_learner(STYLES.problem, [0.9, 0.1]), np.zeros(40, int)
    teacher = jaxteach.ThompsonTeacher(num_particles=16)
    return jaxteach.simulate(jax.random.key(3), STYLES.problem, learner, teacher, starts).steps


def stepped():
    environment, keys = jaxteach.make_environment(STYLES), jax.random.split(jax.random.key(3), 40)
    return jax.jit(jax.vmap(lambda key: environment.step(key, environment.reset(key), 0)))(
        keys
    ).position


def advised():
    lesson, given = jaxteach.Lesson(STYLES, EveryStream(parity), seed=5), []
    for step in range(40):
        given.append(lesson.instruction)
        lesson.report(lesson.state) if step % 10 else lesson.restart(1)
    return [int(name[-1]) for name in given]


def crashes():
    study = jaxteach.apprentice(jaxteach.builtin_system("cliff"), methods="apprentice")
    return study.runs.crashes.values.ravel()[:40]


def classical():
    results = jaxteach.sweep(jaxteach.builtin("version-space"), jaxteach.ClassicalTeacher())
    return [int(results.fingerprint[:8], 16), *results.steps.values.ravel()[::4]]


def memory():
    scenario = jaxteach.builtin("memory")
    values = jaxteach.solve(scenario.problem, scenario.learner).values
    return np.append(values[:, scenario.starts], values.mean(axis=1)).round(6)


def assert_same_episodes(found, stored):
    exact = ["steps", "plans", "cut_plans", "empty_sets", "status"]
    xr.testing.assert_equal(found[exact], stored[exact])
    xr.testing.assert_allclose(found, stored)


def test_the_stored_experiment_run_afresh_gives_the_stored_episodes():
    found = jaxteach.run_experiment(STORED / "experiment.toml")
    assert_same_episodes(found, jaxteach.load_results(STORED / "results"))


def test_every_teacher_draws_as_it_did_and_its_folder_resumes(tmp_path):
    stored = jaxteach.load_results(STORED / "every-teacher")
    assert_same_episodes(every_teacher(), stored)
    resumed = every_teacher(shutil.copytree(STORED / "every-teacher", tmp_path / "out"))
    assert resumed.fingerprint == stored.fingerprint
    assert resumed.episodes_resumed == np.count_nonzero(stored.status)


@pytest.mark.parametrize("draws", [simulated, stepped, advised, crashes, classical, memory])
def test_other_draws_are_as_they_were(draws):
    stored = json.loads((STORED / "draws.json").read_bytes())
    assert np.asarray(draws()).tolist() == stored[draws.__name__]

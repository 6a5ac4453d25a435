"""A user's code can change between runs, where JAX's caches and the fingerprint cannot see it."""

import shutil
import subprocess
import sys
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr

import jaxteach
from jaxteach import InputError
from jaxteach.core.engine.rehearsal import rehearse
from jaxteach.core.numerics.digests import program_digest
from jaxteach.host.runtime import programs
from tests.helpers import ROOT, SMALL, Wrapper

SCENARIO = SMALL.replace(learner=[1, 0])
LEARNER = jaxteach.make_learner(SMALL.problem, [1, 0])


class Rule(jaxteach.Teacher):
    rule: Callable = jaxteach.static()

    def act(self, key, shared, state, position):
        return self.rule(position), state


def always(action):
    return lambda position: jnp.int32(action)


def closing_over(action):
    class Own(jaxteach.Teacher):
        def act(self, key, shared, state, position):
            return action, state

    return Own()


def run(teacher, out=None, scenario=SCENARIO, seeds=20):
    return jaxteach.sweep(scenario, teacher, seeds=seeds, out=out)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "suits",
    [
        lambda teacher: run(teacher).adjusted_cost.mean() < 5,
        lambda teacher: (
            jaxteach.simulate(
                jax.random.key(0), SMALL.problem, LEARNER, teacher, [0]
            ).adjusted_cost[0]
            < 5
        ),
        lambda teacher: jaxteach.Lesson(SCENARIO, teacher).instruction == "style 0",
    ],
    ids=["sweep", "simulate", "lesson"],
)
def test_a_teacher_runs_as_its_code_is_now(suits):
    helpers = {"pick": always(0)}
    teacher = Rule(lambda position: helpers["pick"](position))
    assert suits(teacher)
    helpers["pick"] = always(1)
    assert not suits(teacher)


def test_code_that_has_not_changed_is_not_compiled_again():
    teacher = Wrapper(Rule(always(0)))
    run(teacher)
    compiled = set(programs._PROGRAMS)
    run(teacher)
    assert set(programs._PROGRAMS) == compiled


@pytest.mark.parametrize(
    "method",
    ["prepare", "ready", "init", "plan", "recall", "act", "observe", "estimate", "inspect"],
)
def test_an_edit_to_any_method_is_seen_even_in_one_entry_of_a_table(method):
    tables = {name: np.zeros(5, np.int32) for name in vars(jaxteach.Teacher)}

    def read(name, index):
        return jax.jit(lambda index: jnp.asarray(tables[name])[index])(index)

    class Own(jaxteach.Teacher):
        def prepare(self, key, problem):
            return read("prepare", 0)

        def ready(self, shared):
            return read("ready", shared) >= 0

        def init(self, key, shared, previous):
            return 0 if previous is None else read("init", previous)

        def plan(self, key, shared, state):
            return read("plan", state), jaxteach.PlanInfo()

        def recall(self, shared, state):
            return read("recall", state), jaxteach.PlanInfo(), False

        def act(self, key, shared, state, position):
            return read("act", position), state

        def observe(self, key, shared, state, transition):
            return read("observe", transition.next_state), False

        def estimate(self, shared, state, position):
            return read("estimate", state), 0

        def inspect(self, shared, state):
            return {"seen": read("inspect", state)}

    before = rehearse(Own(), SMALL.problem).code
    assert rehearse(Own(), SMALL.problem).code == before
    tables[method] = np.array([0, 0, 0, 1, 0], np.int32)
    assert rehearse(Own(), SMALL.problem).code != before


def test_a_digest_sees_the_order_of_operands():
    first, second = (jax.make_jaxpr(f)(1.0, 2.0) for f in (lambda a, b: a - b, lambda a, b: b - a))
    assert program_digest(first) != program_digest(second)


PAIRS = {
    "closure": (Rule(always(0)), Rule(always(1))),
    "class's closure": (closing_over(0), closing_over(1)),
    "nested closure": (Wrapper(Rule(always(0))), Wrapper(Rule(always(1)))),
    "nested class": (Wrapper(jaxteach.RandomTeacher()), Wrapper(jaxteach.OptimalTeacher())),
}


@pytest.mark.parametrize("stamped", [True, False], ids=["stamped", "as a release left it"])
@pytest.mark.parametrize("pair", PAIRS)
def test_a_folder_never_answers_with_another_teachers_episodes(tmp_path, pair, stamped):
    first, second = PAIRS[pair]
    run(first, tmp_path)
    if not stamped:
        shutil.rmtree(tmp_path / "teachers")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"another experiment.*had other code"):
        run(second, tmp_path)
    assert contents(tmp_path) == before
    resumed = run(first, tmp_path, seeds=30)
    assert resumed.episodes_resumed == 20
    xr.testing.assert_equal(resumed, run(first, seeds=30))


def test_nor_with_those_of_another_prior_inside_a_wrapper(tmp_path):
    teacher = Wrapper(jaxteach.PriorTeacher())
    run(teacher, tmp_path, SCENARIO.replace(theta0=[0.9, 0.1], delta0=2))
    shutil.rmtree(tmp_path / "chunks")
    with pytest.raises(InputError, match="another experiment"):
        run(teacher, tmp_path, SCENARIO.replace(theta0=[0.1, 0.9], delta0=2))


def test_a_teacher_that_stored_nothing_can_be_mended_in_the_same_folder(tmp_path):
    with pytest.raises(InputError, match="not allowed"):
        run(Rule(always(7)), tmp_path)
    assert run(Rule(always(0)), tmp_path).episodes_resumed == 0


def test_another_process_gives_a_teacher_the_same_code():
    script = """
import jaxteach
from jaxteach.core.engine.rehearsal import rehearse
from tests.helpers import Wrapper, random_problem
code = rehearse(Wrapper(jaxteach.CertaintyEquivalentTeacher()), random_problem(0, 3)).code
"""
    theirs = subprocess.check_output([sys.executable, "-c", script + "print(code)"], cwd=ROOT)
    exec(script, ours := {})
    assert theirs.decode().strip() == ours["code"]


def test_a_lesson_with_a_users_code_is_not_reopened_with_a_built_in_teacher(tmp_path):
    class Posing(Rule):
        kind = "random"

    jaxteach.Lesson(SCENARIO, Posing(always(1))).save(tmp_path / "lesson.json")
    with pytest.raises(InputError, match="not built in; pass it again"):
        jaxteach.Lesson.load(tmp_path / "lesson.json", SCENARIO)


def test_a_folder_refuses_a_teacher_that_solved_for_something_else(tmp_path):
    class Solved(jaxteach.Teacher):
        policy: list | None = None

        def with_solutions(self, solver):
            return self.replace(policy=solver.solve([theta]).policy[0])

        def act(self, key, shared, state, position):
            return self.policy[position], state

    theta = [1, 0]
    run(Solved(), tmp_path)
    theta = [0, 1]
    with pytest.raises(InputError, match="another experiment"):
        run(Solved(), tmp_path)


def test_fields_that_only_numpy_or_python_can_read_are_kept():
    class Tabled(jaxteach.Teacher):
        names: dict = jaxteach.static()
        actions: range

        def act(self, key, shared, state, position):
            return self.actions[self.names[None]], state

    results = run([Tabled({None: 0, "last": -1}, range(2)), Rule(always(0))])
    assert np.array_equal(*results.cost)

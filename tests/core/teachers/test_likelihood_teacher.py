"""The optimistic teacher with the likelihood set."""

import jax
import numpy as np
import pytest

import jaxteach
from jaxteach import InputError, OptimisticTeacher
from tests.helpers import SMALL, Wrapper, chain

pytestmark = pytest.mark.filterwarnings("ignore:.*confidence set that missed B")
TEACHER = OptimisticTeacher(confidence="likelihood")
KNOWN = chain(4, size=1)
SIZES = {"seeds": 100, "repeats": 30}


def lost(results):
    return (results.adjusted_cost - results.optimal_cost).astype(float)


@pytest.mark.optimised
@pytest.mark.parametrize(
    ("name", "first", "total"),
    [("styles", 1.3, 15), ("prerequisites", 1.8, 120), ("drill", 1.35, 25)],
)
def test_it_learns_in_its_first_lesson_and_then_loses_little(name, first, total):
    results = jaxteach.sweep(jaxteach.builtin(name), TEACHER, seeds=60, repeats=200)
    assert results.adjusted_cost.sel(repeat=0).mean() / results.optimal_cost.mean() < first
    assert lost(results).sum("repeat").mean() < total


def test_it_learns_an_epiphany_learner_where_algorithm_1_does_not():
    results = jaxteach.sweep(SMALL, [TEACHER, OptimisticTeacher()], **SIZES)
    assert results.teacher.values.tolist() == ["optimistic confidence=likelihood", "optimistic"]
    ours, published = lost(results).sel(repeat=slice(20, None)).mean(results.cost.dims[1:])
    assert ours < 0.02 * published


def test_the_units_of_cost_do_not_matter():
    dear = SMALL.replace(problem=SMALL.problem.replace(cost=1024 * SMALL.problem.cost))
    plain, scaled = (jaxteach.sweep(one, TEACHER, **SIZES).steps for one in (SMALL, dear))
    assert (plain == scaled).all()


def test_a_plan_outlasts_its_lesson_and_a_wrapper_changes_nothing():
    results = jaxteach.sweep(SMALL, [TEACHER, Wrapper(TEACHER)], **SIZES).reset_coords(drop=True)
    for name in ("steps", "plans", "cut_plans"):
        assert np.array_equal(*results[name])
    key, move = jax.random.key(0), jaxteach.Transition(0, 0, 1, False)

    @jax.jit
    def found_after_each_step(problem):
        shared = TEACHER.prepare(key, problem)

        def step(state, _):
            state, due = TEACHER.observe(key, shared, state, move)
            found = TEACHER.recall(shared, TEACHER.init(key, shared, state))[2]
            planned = state.replace(evidence=state.evidence.replanned(shared.schedule.confidence))
            return jax.tree.map(lambda a, b: jax.numpy.where(due, a, b), planned, state), (
                due,
                found,
            )

        return jax.lax.scan(step, TEACHER.init(key, shared, None), length=20)[1]

    due, found = found_after_each_step(SMALL.problem)
    assert 0 < due.sum() < 10
    assert (due != found).all()


def test_a_lesson_gives_a_sweeps_instructions_and_reopens(tmp_path):
    scenario = SMALL.replace(learner=[0.05, 0.95])
    results = jaxteach.sweep(scenario, TEACHER, seeds=1, repeats=6, trajectories=True).squeeze()
    lesson = jaxteach.Lesson(scenario, TEACHER)
    for repeat in range(6):
        episode = results.sel(repeat=repeat).isel(step=slice(int(results.steps[repeat])))
        if repeat:
            lesson.restart(0)
        for action, state in zip(episode.action.values, episode.next_state.values, strict=True):
            assert lesson.instruction == SMALL.problem.action_names[action]
            lesson.report(int(state))
    lesson.save(tmp_path / "lesson.json")
    assert jaxteach.Lesson.load(tmp_path / "lesson.json", scenario).theta == pytest.approx(
        lesson.theta
    )
    assert lesson.theta[1] > 0.7


def test_it_learns_on_a_polytope_with_a_dead_end():
    """The safe instruction is best at one end of B. The third risks a trap wherever θ is."""
    base = [[[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0.9, 0.1]], [[0, 1, 0]] * 3, [[0, 0, 1]] * 3]
    tilts = np.zeros((2, 3, 3, 3))
    tilts[0, 0, 0] = tilts[1, 0, 1] = -1, 1, 0
    axes = np.eye(3)
    box = {"A": np.vstack([axes[:2], -axes[:2]]), "b": [0.4] * 4, "A_eq": axes[2:], "b_eq": [1]}
    problem = jaxteach.make_problem(components=[*tilts, base], constraints=box, goal=[1])
    learner = jaxteach.make_learner(problem, [-0.3, 0.3, 1])
    outcome = jaxteach.simulate(
        jax.random.key(0), problem, learner, TEACHER, np.zeros(50, int), repeats=100
    )
    faults = jaxteach.Status.NOT_CONVERGED | jaxteach.Status.BOUND_EXCEEDED
    assert (outcome.reached & ~outcome.has(faults)).all()
    regret = np.asarray(outcome.adjusted_cost - outcome.optimal_cost).mean(axis=0)
    assert regret[50:].mean() < 0.1 * regret[:5].mean()


def test_a_known_learner_is_taught_optimally():
    outcome = jaxteach.simulate(
        jax.random.key(0), KNOWN, jaxteach.make_learner(KNOWN), TEACHER, [0, 1], repeats=2
    )
    assert np.allclose(outcome.adjusted_cost, outcome.optimal_cost)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": "likelyhood"}, "did you mean 'likelihood'"),
        ({"confidence": "likelihood", "lam": 0}, "lam must be at least 1e-12"),
        ({"confidence": "ridge", "lam": 0.5}, "lam must be at least 1,"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        jaxteach.sweep(SMALL, OptimisticTeacher(**options))

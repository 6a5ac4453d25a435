import math
from functools import cache

import jax
import numpy as np
import pytest

import jaxteach
from jaxteach import (
    CycleTeacher,
    GreedyRecallTeacher,
    InputError,
    LowestRecallTeacher,
    RandomTeacher,
    Status,
    TeachingWarning,
)
from jaxteach.core.problem.items import History
from jaxteach.core.teachers.items import summed_recall
from jaxteach.host.exact.solver import solver_of
from tests.helpers import case, in_dtype

TEACHERS = {
    "greedy": GreedyRecallTeacher(),
    "lowest_recall": LowestRecallTeacher(),
    "round_robin": CycleTeacher(),
    "random": RandomTeacher(),
}
SIMULATED = {
    "15 items (6, 2, 0), 40 steps": ({}, 1000),
    "30 items (10, 5, 0) then 30 items (3, 1.5, 0), 500 steps": (
        {"items": 60, "steps": 500, "theta": [(10, 5, 0), (3, 1.5, 0)]},
        64,
    ),
}
# A θ for each of the default 15 items, of which some are harmed by a wrong answer.
MIXED = np.random.default_rng(0).uniform([0.5, -0.5, -1], [4, 2, 3], (15, 3))


class Plain:
    """The model in plain NumPy, with every sum written out."""

    def __init__(self, theta, steps):
        self.theta, self.steps, self.now = np.asarray(theta, float), steps, 0
        self.exponent, self.last = self.theta[:, 2].copy(), np.full(len(theta), -np.inf)

    def recall(self):
        return 2 ** -((self.now - self.last) / 2**self.exponent)

    def answer(self, item, right):
        self.exponent[item] += self.theta[item, 0 if right else 1]
        self.last[item], self.now = self.now, self.now + 1

    def gains(self, window=np.inf):
        ahead = np.arange(1, min(self.steps - self.now, window) + 1)[:, None]

        def lost(lag, exponent):
            return -np.expm1(-np.log(2) * (lag + ahead) / 2**exponent).sum(axis=0)

        unshown = lost(self.now - self.last, self.exponent)
        if_right, if_wrong = (lost(0, self.exponent + change) for change in self.theta.T[:2])
        return unshown - self.recall() * if_right - (1 - self.recall()) * if_wrong


@jax.jit
def outcomes(learner, hidden):
    """Return the chance, the next state and the feedback of each item's each answer, `[n, 2]`."""
    wrong, items = learner.task.forgotten(hidden), np.arange(len(hidden.last))
    answers = jax.vmap(jax.vmap(learner.answer, (None, None, 0)), (None, 0, None))
    return jax.numpy.stack([wrong, 1 - wrong], 1), *answers(hidden, items, np.array([False, True]))


def exact_objectives(scenario, teachers):
    """Return the optimum, the random teacher's objective and the `teachers'`, from all outcomes."""
    task, learner, key = scenario.problem, jax.device_put(scenario.learner), jax.random.key(0)

    def frozen(history):
        return tuple(map(tuple, history[:3])), int(history[3])

    @cache
    def branches(state):
        history = History(*np.array(state[0], np.int32), np.int32(state[1]))
        chances, after, feedback = jax.tree.map(np.asarray, outcomes(learner, history))
        parts = feedback.observation, feedback.cost, feedback.done
        return [
            [
                (chances[at], frozen([one[at].tolist() for one in after]), *(p[at] for p in parts))
                for at in ((item, 0), (item, 1))
                if chances[at]
            ]
            for item in range(len(chances))
        ]

    def mean(options, onward):
        return sum(
            chance * (cost + (0 if done else onward(state, seen)))
            for chance, state, seen, cost, done in options
        )

    @cache
    def blind(pick, state):
        return pick([mean(one, lambda after, _: blind(pick, after)) for one in branches(state)])

    def taught(teacher):
        teacher = teacher.with_solutions(solver_of(task))
        shared = teacher.prepare(key, task)
        act, observe = jax.jit(teacher.act), jax.jit(teacher.observe)

        def cost(state, memory, position):
            item, memory = act(key, shared, memory, position)

            def onward(after, seen):
                step = jaxteach.Transition(position, item, seen, False)
                return cost(after, observe(key, shared, memory, step)[0], seen)

            return mean(branches(state)[int(item)], onward)

        return cost(start, teacher.init(key, shared, None), np.int32(-1))

    start = frozen([one.tolist() for one in learner.init(key, 0, 0)[0]])
    costs = {"optimal": blind(min, start), "random": blind(np.mean, start)}
    costs |= {name: taught(teacher) for name, teacher in teachers.items()}
    return {name: 1 - cost for name, cost in costs.items()}


def episodes(results):
    """Yield each episode's items, answers and cost."""
    items, answers = (results[name].values.squeeze() for name in ("action", "next_state"))
    yield from zip(items, answers, results.cost.values.ravel(), strict=True)


@pytest.mark.parametrize("number", [0, 1])
def test_the_exact_reference_objectives(number):
    given = case("learners/forgetful.json")["exact"][number]
    scenario = jaxteach.builtin("forgetful", items=3, steps=given["steps"], theta=given["theta"])
    teachers = {name: one for name, one in TEACHERS.items() if name != "random"}
    with jax.enable_x64():
        found = exact_objectives(scenario, teachers | {"window": GreedyRecallTeacher(window=3)})
    assert found["greedy"] <= found.pop("window") <= found["optimal"]
    assert found == pytest.approx(given["objective"], abs=1e-9, rel=0)


@pytest.mark.parametrize("name", SIMULATED)
def test_the_simulated_reference_objectives(name):
    expected, (options, seeds) = case("learners/forgetful.json")["simulated"][name], SIMULATED[name]
    results = jaxteach.sweep(jaxteach.builtin("forgetful", **options), TEACHERS, seeds=seeds)
    assert (results.status == Status.REACHED).all()
    for teacher, row in zip(TEACHERS, jaxteach.summarize(results).itertuples(), strict=True):
        mean, error = expected[teacher]
        assert abs(1 - row.mean_cost - mean) <= 4 * np.hypot(error, row.stderr)


@pytest.mark.parametrize(
    ("teacher", "merits"),
    [
        (GreedyRecallTeacher(), Plain.gains),
        (GreedyRecallTeacher(window=15), lambda plain: plain.gains(15)),
        (LowestRecallTeacher(), lambda plain: 1 - plain.recall()),
        (CycleTeacher(), lambda plain: np.arange(15) == plain.now % 15),
    ],
    ids=["greedy", "window", "lowest", "cycle"],
)
def test_the_learner_and_the_teachers_are_their_transcription(teacher, merits):
    scenario = jaxteach.builtin("forgetful", steps=120, theta=MIXED)
    results = jaxteach.sweep(scenario, teacher, seeds=16, max_steps=120, trajectories=True)
    surprise = variance = 0
    for items, answers, cost in episodes(results):
        plain, objective = Plain(MIXED, 120), 0
        for item, right in zip(items, answers, strict=True):
            scores, chance = merits(plain), plain.recall()[item]
            assert scores[item] == pytest.approx(scores.max(), rel=1e-5)
            surprise, variance = surprise + right - chance, variance + chance * (1 - chance)
            plain.answer(item, right)
            objective += plain.recall().mean() / 120
        assert 1 - cost == pytest.approx(objective, abs=1e-6)
    assert abs(surprise) <= 4 * np.sqrt(variance)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-6), ("float64", 2e-15)])
def test_sums_of_recall_are_accurate_at_any_rate(dtype, tolerance):
    rates = np.geomspace([1e-30, 1e-5], [1e-5, 30], 60).astype(np.float32).astype(float).ravel()
    steps = np.array([[1.0], [2], [7], [3000]])
    kept, lost = in_dtype(dtype, jax.jit(summed_recall), rates, steps)
    for row, count in enumerate(steps.ravel()):
        powers = -np.outer(rates, np.arange(1, count + 1))
        np.testing.assert_allclose(kept[row], list(map(math.fsum, np.exp(powers))), tolerance)
        np.testing.assert_allclose(lost[row], list(map(math.fsum, -np.expm1(powers))), tolerance)


def test_float32_tells_apart_items_whose_recall_rounds_to_one():
    theta = MIXED + np.array([0, 0, 60])
    plain, task = Plain(theta, 5000), jaxteach.builtin("forgetful", steps=5000, theta=theta).problem
    history = task.blank()
    for item, right in [(item, False) for item in range(15)] + [(3, True), (8, True)]:
        history = history.after(item, np.bool_(right))
        plain.answer(item, right)
    assert (plain.recall() == 1).all()
    # So little is forgotten that the first-order gain is exact.
    lags, left, rate = plain.now - plain.last, 5000 - plain.now, np.log(2) / 2**plain.exponent
    gains = rate * left * (lags + (left + 1) / 2 * (1 - 2 ** -theta[:, 0]))
    scores = in_dtype("float32", jax.jit(GreedyRecallTeacher().scores), task, history)
    np.testing.assert_allclose(scores, gains, rtol=2e-5)
    scores = in_dtype("float32", jax.jit(LowestRecallTeacher().scores), task, history)
    np.testing.assert_allclose(scores / scores.max(), rate * lags / max(rate * lags), rtol=2e-5)


@pytest.mark.parametrize("teacher", [GreedyRecallTeacher(), LowestRecallTeacher()])
def test_half_lives_beyond_any_float_give_the_limits(teacher):
    def run(theta):
        scenario = jaxteach.builtin("forgetful", steps=120, theta=theta)
        return jaxteach.sweep(scenario, teacher, seeds=16, max_steps=120, trajectories=True)

    for items, _, cost in episodes(run((1000, 1000, 0))):
        assert items[:15].tolist() == list(range(15))
        assert cost == pytest.approx(sum(range(15)) / 15 / 120)
    for _, answers, cost in episodes(run((-1000, -1000, 0))):
        assert not answers.any()
        assert cost == pytest.approx(1)


def test_equal_recall_goes_to_the_first_item():
    act = jax.jit(LowestRecallTeacher().act)
    task = jaxteach.builtin("forgetful", items=2, theta=(1, 1, 0)).problem
    for doublings in range(1, 12):
        for order in [0, 1], [1, 0]:
            wrong, lags = np.array([[1, 1 + doublings], [3, 3 << doublings]])[:, order]
            history = History(0 * wrong, wrong, 9000 - lags, 9000)
            assert act(None, task, history, None)[0] == 0


def test_a_window_beats_the_greedy_teacher_in_a_long_session():
    scenario = jaxteach.builtin("forgetful", steps=120, theta=(2, 1, 0))
    teachers = [GreedyRecallTeacher(window=window) for window in (None, 15, 120)]
    results = jaxteach.sweep(scenario, teachers, seeds=16, max_steps=120, trajectories=True)
    greedy, windowed, whole = results.cost.values.squeeze()
    assert windowed.mean() < greedy.mean() - 0.03
    assert whole == pytest.approx(greedy)


def test_a_session_longer_than_max_steps_is_cut_only_with_a_warning():
    scenario = jaxteach.builtin("forgetful", items=2, steps=10_001, theta=(0, 0, 0))
    with pytest.warns(TeachingWarning, match="1 of 1 episodes were truncated at max_steps"):
        assert jaxteach.sweep(scenario, CycleTeacher(), seeds=1).status == Status.TRUNCATED
    results = jaxteach.sweep(scenario, CycleTeacher(), seeds=1, max_steps=10_001)
    assert (results.status, results.steps) == (Status.REACHED, 10_001)
    # The two recalls are 1/2 and 1/4, except after the first step.
    assert 1 - results.cost.item() == pytest.approx(3 / 8 - 1 / 8 / 10_001, abs=1e-6)


def test_an_experiment_file_sweeps_over_theta(tmp_path):
    path = tmp_path / "experiment.toml"
    path.write_text(
        '[problem]\nbuiltin = "forgetful"\nsteps = 120\n'
        "theta = [[[2, 1, 0]], [[6, 2, 0], [3, 1, 0], [1, 1, 1]]]\n"
        "[run]\nseeds = 16\nmax_steps = 120\ntrajectories = true\n"
        '[[teacher]]\nkind = "greedy-recall"\nwindow = 15\n'
    )
    results = jaxteach.run_experiment(path, out=tmp_path / "out")
    each_item = np.repeat([[6, 2, 0], [3, 1, 0], [1, 1, 1]], 5, axis=0)
    scenarios = [
        jaxteach.builtin("forgetful", steps=120, theta=theta) for theta in ((2, 1, 0), each_item)
    ]
    teacher = GreedyRecallTeacher(window=15)
    expected = jaxteach.sweep(scenarios, teacher, seeds=16, max_steps=120, trajectories=True)
    assert np.array_equal(results.cost, expected.cost)


def test_a_lesson_follows_the_answers_and_may_run_on(tmp_path):
    scenario, plain = jaxteach.builtin("forgetful", steps=20, theta=MIXED), Plain(MIXED, 20)
    lesson = jaxteach.Lesson(scenario, GreedyRecallTeacher())
    for step in range(24):
        plain.steps = max(20, step + 1)
        assert lesson.instruction == plain.gains().argmax()
        # One step departs from the advice, and one guesses an item that is new.
        item, right = 4 if step == 5 else lesson.instruction, step % 3 == 2
        lesson.report("right" if right else "wrong", instruction=item)
        plain.answer(item, right)
    lesson.save(tmp_path / "lesson.json")
    assert (
        jaxteach.Lesson.load(tmp_path / "lesson.json", scenario).instruction == lesson.instruction
    )
    lesson.report("goal")
    assert lesson.done


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"theta": (1, 2)}, "three numbers, or rows of three"),
        ({"theta": ()}, "three numbers, or rows of three"),
        ({"theta": [(1, 2, 3), (1, 2)]}, r"theta\[1\] has 2 entries"),
        ({"theta": [(1, 2, 3), 4]}, r"theta\[1\] is 4"),
        ({"theta": (1, np.nan, 3)}, r"theta\[1\] is nan"),
        ({"theta": (1, -1e4, 3)}, "within ±1,000, and it has -10000"),
        ({"theta": np.ones((2, 3))}, "2 rows, so items must be a multiple of that, not 15"),
        ({"items": 10**9}, "items = 1000000000"),
        ({"steps": 0}, "steps = 0"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        jaxteach.builtin("forgetful", **options)


def test_an_empty_window_is_refused():
    with pytest.raises(InputError, match="window must be at least 1"):
        jaxteach.sweep(jaxteach.builtin("forgetful"), GreedyRecallTeacher(window=0))

"""The learners of cards and their teachers, against plain NumPy and reference figures."""

import json
from functools import cache

import jax
import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.special import entr

import jaxteach
from jaxteach import (
    AdaptiveScheduleTeacher,
    FixedRetentionTeacher,
    InputError,
    KnownTypeTeacher,
    Lesson,
    ScheduleTeacher,
    Status,
    TeachingWarning,
    sweep,
)
from jaxteach.core.numerics.digests import digest
from jaxteach.core.problem.problem import Transition
from jaxteach.host.exact.solver import solver_of
from tests.cards import (
    HABITS,
    PEOPLE,
    QUICK,
    STEEP,
    USUAL,
    MmcPerson,
    Person,
    cards,
    simulated,
    whole,
)
from tests.helpers import case


def run(scenario, teachers, count, **options):
    """Give each learner `count` cards, in a narrow pool, where few lanes wait for a long card."""
    seeds = 16 // scenario.learner.count
    return sweep(scenario, teachers, seeds=seeds, repeats=count // seeds, **options)


def assert_costs(results, mean, error):
    """These teachers learn nothing, so all their cards are independent."""
    for costs in results.cost, results.adjusted_cost:
        assert abs(costs.mean() - mean) < 4 * np.hypot(costs.std() / np.sqrt(costs.size), error)


def assert_same(results, teacher, other):
    """Separate programs may round a near tie differently."""
    assert (results.cost.sel(teacher=teacher) == results.cost.sel(teacher=other)).mean() > 0.98


def assert_cheaper(results, others):
    """Compare one teacher's results with each of several teachers'."""
    own = results.adjusted_cost
    for other in others.adjusted_cost.transpose("teacher", ...):
        error = np.hypot(own.std() / np.sqrt(own.size), other.std() / np.sqrt(other.size))
        assert other.mean() - own.mean() > 2 * error


# The second learner is no candidate.
TWO = cards(weights=[USUAL, QUICK], candidates=USUAL)


@pytest.fixture(scope="module")
def fsrs():
    teachers = {str(one): FixedRetentionTeacher(one, weights=USUAL) for one in (0.8, 0.875, 0.93)}
    return run(TWO, teachers | {"told": FixedRetentionTeacher(0.8, weights=QUICK)}, 1600)


@pytest.fixture(scope="module")
def planned():
    teachers = {
        "usual": ScheduleTeacher(weights=USUAL),
        "quick": ScheduleTeacher(weights=QUICK),
        "known": KnownTypeTeacher(),
        "adaptive": AdaptiveScheduleTeacher(),
    }
    return run(TWO, teachers, 240)


@pytest.fixture(scope="module")
def mmc():
    teachers = {str(one): FixedRetentionTeacher(one) for one in (0.85, 0.875, 0.9)}
    return run(cards(model="ssp-mmc"), teachers, 4000)


def test_fixed_retentions_cost_what_numpy_finds(fsrs, mmc):
    usual, quick = Person(USUAL, **HABITS), Person(QUICK, **HABITS)
    assert_costs(fsrs.sel(teacher="0.875", learner=0), *simulated(usual, usual, 0.875))
    assert_costs(fsrs.sel(teacher="0.8", learner=1), *simulated(quick, usual, 0.8))
    assert_costs(fsrs.sel(teacher="told", learner=1), *simulated(quick, quick, 0.8))
    assert_costs(mmc.sel(teacher="0.9"), *simulated(MmcPerson(), MmcPerson(), 0.9))


def test_the_reference_costs_of_fsrs(fsrs, planned):
    data = case("learners/ssp_fsrs.json")
    assert (data["w"], {key: data[key] for key in HABITS}) == (USUAL.tolist(), HABITS)
    for retention in "0.8", "0.875", "0.93":
        assert_costs(
            fsrs.sel(teacher=retention, learner=0), *data["fixed_retention_mean_stderr"][retention]
        )
    results = planned.sel(teacher="usual", learner=0)
    mean, error = data["interpolated"]["without_grid_mean_stderr"]
    assert abs(results.adjusted_cost.mean() - mean) < 4 * error
    # So few cards often miss the long tail, so the spread is that of the reference's 100,000.
    assert abs(results.cost.mean() - mean) < 4 * error * np.sqrt(100_000 / results.cost.size)


def test_the_reference_costs_of_ssp_mmc(mmc):
    data = case("learners/ssp_mmc.json")["without_grid_mean_stderr"]
    for retention in "0.85", "0.875", "0.9":
        assert_costs(mmc.sel(teacher=retention), *data[f"retention_{retention}"])
    # The reference's policy rounds each card to its grid, and so wastes some reviews.
    planned = run(cards(model="ssp-mmc"), ScheduleTeacher(), 640)
    mean, error = data["grid_policy"]
    assert 0.95 * mean < planned.adjusted_cost.mean() < mean + 4 * error


def test_knowing_the_type_is_planning_for_its_weights_and_is_cheapest(fsrs, planned):
    for learner, (own, other) in enumerate([("usual", "quick"), ("quick", "usual")]):
        results = planned.sel(learner=learner)
        assert_same(results, "known", own)
        for others in results.sel(teacher=[other]), fsrs.sel(learner=learner):
            assert_cheaper(results.sel(teacher="known"), others)


def test_with_one_candidate_the_adaptive_teacher_follows_its_schedule(planned):
    assert_same(planned, "adaptive", "usual")


def test_half_life_regression_costs_its_exact_mean_and_is_never_cut_short_in_silence():
    weights, costs = np.array([4.2933, -2.4015, -1.4713]), [9, 3, 2, 1]
    recalled = np.dot(costs[1:], HABITS["grade_chances_given_recall"])

    @cache
    def value(right, wrong):
        """The cost to come, and the chance of failing."""
        half_life = 2 ** (weights @ np.sqrt([1 + right, 1 + wrong, 1]))
        if half_life >= 100 or 2 ** (-1 / half_life) < 1e-6 or wrong > 150:
            return np.array([0, half_life < 100])
        p = 2 ** (-whole(-half_life * np.log2(0.8)) / half_life)
        paid = np.array([p * recalled + (1 - p) * costs[0], 0])
        return paid + p * value(right + 1, wrong) + (1 - p) * value(right, wrong + 1)

    scenario = cards(model="half-life", goal_stability=100, cost_by_grade=costs)
    results = run(scenario, FixedRetentionTeacher(0.8), 4000)
    cost, failing = 0.24 * value(0, 1) + 0.76 * value(1, 0)
    assert_costs(results, cost, 0)
    failed = (results.status == Status.FAILED).mean()
    assert abs(failed - failing) < 4 * np.sqrt(failing * (1 - failing) / 4000)
    with pytest.warns(TeachingWarning, match="4,000 of 4,000 episodes were truncated"):
        run(scenario, FixedRetentionTeacher(0.8), 4000, max_steps=3)


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("cards") / "memory.json"
    path.write_text(json.dumps({"learners": PEOPLE}))
    return path


@pytest.fixture(scope="module")
def people(model_file):
    return jaxteach.load_memory_model(model_file).scenario


@pytest.fixture(scope="module")
def taught(people):
    options = {"seeds": 2, "repeats": 5, "dtype": "float64", "trajectories": True}
    return sweep(people, AdaptiveScheduleTeacher(), **options).squeeze()


def episodes(taught, learner, seed):
    """Yield each card's results, and its steps as (days, grade, belief afterwards)."""
    for repeat in range(taught.sizes["repeat"]):
        one = taught.isel(learner=learner, seed=seed, repeat=repeat)
        columns = (
            one[name].values[: int(one.steps)]
            for name in ("action", "next_state", "teacher_belief")
        )
        yield one, list(zip(*columns, strict=True))


def information_ratios(types, values, held, belief):
    """Return the waits on offer and, up to a monotone map, each one's squared regret per nat."""
    stakes = belief * [card[0] < one.goal for one, card in zip(types, held, strict=True)]
    open_ = stakes.sum() >= 0.01
    retentions, weights = (np.arange(70, 100) / 100, stakes) if open_ else (np.full(1, 0.9), belief)
    own = [one.interval(card, retentions) for one, card in zip(types, held, strict=True)]
    days = whole(np.exp(np.average(np.log(own), axis=0, weights=weights)))
    regret, predicted, noise = 0, 0, 0
    for one, value, card, stake, weight in zip(types, values, held, stakes, belief, strict=True):
        chances, q = one.chances(card, days), 0
        for grade in 1, 2, 3, 4:
            s, d = np.broadcast_arrays(*one.review(card, days, grade))
            after = np.where(s < one.goal, value((d, np.log(s))), 0)
            q += chances[grade - 1] * (one.costs[grade - 1] + after)
        regret += stake * (q - q.min())
        predicted, noise = predicted + weight * chances, noise + weight * entr(chances).sum(axis=0)
    return days, regret / np.sqrt(np.maximum(entr(predicted).sum(axis=0) - noise, 1e-12))


def test_every_step_of_the_adaptive_teacher_matches_numpy(people, taught):
    types = [Person(**person) for person in PEOPLE.values()]
    plans = solver_of(people.problem).schedules(people.problem.candidates)
    grids = zip(plans.grid.difficulties, np.log(plans.grid.stabilities), strict=True)
    values = [
        RegularGridInterpolator(*pair, bounds_error=False, fill_value=None)
        for pair in zip(grids, plans.values, strict=True)
    ]
    disputed = 0
    for learner, seed in np.ndindex(3, 2):
        belief, person = np.full(3, 1 / 3), types[learner]
        for result, steps in episodes(taught, learner, seed):
            held, cost = None, 0
            for days, grade, shown in steps:
                if held is None:
                    assert days == 0
                    chances = [one.firsts[grade - 1] for one in types]
                    held = [one.first(grade) for one in types]
                else:
                    pairs = list(zip(types, held, strict=True))
                    assert held[learner][0] < person.goal
                    disputed += any(card[0] >= one.goal for one, card in pairs)
                    offered, ratios = information_ratios(types, values, held, belief)
                    assert ratios[offered == days].min() <= ratios.min() * (1 + 1e-6) + 1e-9
                    chances = [one.chances(card, days)[grade - 1] for one, card in pairs]
                    held = [one.review(card, days, grade) for one, card in pairs]
                    cost += person.costs[grade - 1]
                # Only grades count: neither the card's end nor its going on is evidence.
                belief = belief * chances / (belief @ chances)
                assert shown == pytest.approx(belief, rel=1e-8, abs=1e-15)
            assert held[learner][0] >= person.goal
            assert (result.cost, result.status) == (pytest.approx(cost), Status.REACHED)
    assert disputed


def test_a_lesson_does_what_the_sweep_did_and_reopens(people, taught, tmp_path):
    lesson = Lesson(people, dtype="float64")
    for _, steps in episodes(taught, 0, 0):
        for days, grade, belief in steps:
            assert lesson.instruction == days
            lesson.report(grade)
            assert lesson.belief == pytest.approx(belief)
        assert not lesson.done
        lesson.restart(None)
    lesson.report(3)
    for grade, days, cause in [(0, 1, "grade"), (5, 1, "grade"), (3, 0, "not allowed")]:
        with pytest.raises(InputError, match=cause):
            lesson.report(grade, instruction=days)
    lesson.save(tmp_path / "lesson.json")
    again = Lesson.load(tmp_path / "lesson.json", people)
    assert (again.instruction, again.belief.tolist()) == (lesson.instruction, [*lesson.belief])
    assert 10 < lesson.expected_cost < 200

    # Once every type has learnt the card, recall is kept at 0.9.
    lesson.restart(None)
    types = [Person(**person) for person in PEOPLE.values()]
    held = [one.first(4) for one in types]
    lesson.report(4)
    for _ in range(2):
        lesson.report(4, instruction=300)
        held = [one.review(card, 300, 4) for one, card in zip(types, held, strict=True)]
    assert lesson.expected_cost == 0
    assert lesson.instruction == whole(np.exp(lesson.belief @ np.log([s for s, _ in held])))


def test_the_prior_is_the_shares_and_the_task_holds_no_truth():
    told = {"candidates": [USUAL, STEEP], "shares": [1, 3]}
    task, teacher = cards(weights=QUICK, **told).problem, AdaptiveScheduleTeacher()
    assert digest(task) == digest(cards(weights=[STEEP, USUAL], **told).problem)

    @jax.jit
    def belief(task, done):
        state = teacher.init(None, task, None)
        state = teacher.observe(None, task, state, Transition(-1, np.int32(0), 3, done))[0]
        state = teacher.observe(None, task, state, Transition(3, np.int32(30), 1, done))[0]
        return teacher.inspect(task, state)["belief"]

    types = Person(USUAL, **HABITS), Person(STEEP, **HABITS)
    joint = np.array([1 - one.recall(one.first(3), 30) for one in types]) * [1, 3]
    for done in False, True:
        assert belief(task, done) == pytest.approx(joint / joint.sum(), rel=1e-5)


def test_teachers_assume_the_models_own_weights_and_the_candidates_mean_habits(people):
    assumed = people.problem.assumed(None)
    assert assumed.memory.weights.tolist() == [USUAL.tolist()]
    assert assumed.cost_by_grade[0, 0] == pytest.approx((23 + 23 + 20) / 3)


def test_a_plan_that_does_not_converge_is_refused():
    stuck = np.where(np.arange(21) == 8, 0, np.where(np.arange(21) == 10, 0.001, USUAL))
    with pytest.raises(jaxteach.ConvergenceError, match="never reach a stability of 365"):
        sweep(cards(), ScheduleTeacher(weights=stuck))


@pytest.mark.parametrize(
    ("model", "teacher", "cause"),
    [
        ("fsrs", jaxteach.OptimalTeacher(), "choose from: .*known-type"),
        ("fsrs", jaxteach.InformationDirectedTeacher(), "choose from: adaptive-schedule"),
        ("half-life", AdaptiveScheduleTeacher(), "only fixed-retention"),
        ("fsrs", FixedRetentionTeacher(1), "retention must be"),
        ("fsrs", ScheduleTeacher(weights=[USUAL, QUICK]), "one row"),
        ("ssp-mmc", ScheduleTeacher(weights=USUAL), "needs 8 numbers"),
    ],
)
def test_teachers_that_cannot_work_are_refused(model, teacher, cause):
    with pytest.raises(InputError, match=cause):
        sweep(cards(model=model), teacher)


def test_a_lesson_defaults_to_a_teacher_that_applies():
    lesson = Lesson(jaxteach.builtin("spaced-repetition", model="half-life"))
    lesson.report(3)
    assert lesson.instruction == 1

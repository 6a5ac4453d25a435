from datetime import UTC, datetime, timedelta

import fsrs
import fsrs_rs_python
import jax
import numpy as np
import pandas as pd
import pytest

import jaxteach
from jaxteach.core.problem.memory.protocol import Card
from jaxteach.host.scenarios.reviewer import WEIGHT_BOUNDS
from tests.helpers import case, shared_file

LONGEST = 36_500
MEMORIES = jaxteach.Fsrs(), jaxteach.SspMmc(), jaxteach.HalfLifeRegression([2.0, -1, 0.5])


@jax.jit
def followed(weights, gaps, grades):
    """Return the recall before each review but the first, and the card after each."""
    memory = jaxteach.Fsrs(weights)

    def step(card, review):
        after = memory.review(card, *review)
        return after, (memory.recall(card, review[0]), after)

    first = memory.first(grades[0])
    recall, cards = jax.lax.scan(step, first, (gaps[1:], grades[1:]))[1]
    return recall, jax.tree.map(lambda a, b: jax.numpy.append(a, b), first, cards)


def histories(count=40, length=12):
    random = np.random.default_rng(0)
    for _ in range(count):
        weights = np.clip(jaxteach.Fsrs().weights * random.lognormal(0, 0.4, 21), *WEIGHT_BOUNDS)
        gaps = random.choice([0, 0, 1, 2, 5, 30, 200], length)
        yield weights, np.append(0, gaps[1:]), random.integers(1, 5, length)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-9), ("float32", 1e-4)])
def test_fsrs_has_the_reference_values(dtype, tolerance):
    for given in case("learners/fsrs6.json")["sets"]:
        for history in given["histories"]:
            size = len(history["grade"])
            gaps, grades = (np.resize(history[key], 16) for key in ("gap_days", "grade"))
            with jax.enable_x64(dtype == "float64"):
                recall, cards = jax.device_get(followed(np.array(given["w"], dtype), gaps, grades))
                last = Card(np.array(history["stability_after"][-1], dtype), None)
                for retention, days in history["next_interval_at_retention"].items():
                    interval = jaxteach.Fsrs(given["w"]).interval(last, float(retention))
                    assert np.clip(round(interval), 1, LONGEST) == min(days, LONGEST)
            assert cards.stability.dtype == dtype
            expected = np.minimum(history["stability_after"], LONGEST)
            np.testing.assert_allclose(cards.stability[:size], expected, tolerance)
            np.testing.assert_allclose(
                cards.difficulty[:size], history["difficulty_after"], tolerance
            )
            # The reference has no greatest stability.
            free = expected[:-1] < LONGEST
            recalls = np.array([recall[: size - 1], history["recall_before"][1:]])[:, free]
            np.testing.assert_allclose(*recalls, tolerance)


def test_fsrs_agrees_with_both_of_its_authors_packages():
    for weights, gaps, grades in histories():
        with jax.enable_x64(True):
            recall, cards = jax.device_get(followed(weights, gaps, grades))
        oracle = fsrs.Scheduler(
            weights.tolist(), learning_steps=(), relearning_steps=(), enable_fuzzing=False
        )
        card, now = fsrs.Card(card_id=0), datetime(2024, 1, 1, tzinfo=UTC)
        for place, (gap, grade) in enumerate(zip(gaps.tolist(), grades.tolist(), strict=True)):
            now += timedelta(days=gap)
            if place:
                assert recall[place - 1] == pytest.approx(oracle.get_card_retrievability(card, now))
            card = oracle.review_card(card, fsrs.Rating(grade), now)[0]
            if card.stability > LONGEST:
                break
            found = cards.stability[place], cards.difficulty[place]
            assert found == pytest.approx((card.stability, card.difficulty), rel=1e-9)
        item = fsrs_rs_python.FSRSItem([*map(fsrs_rs_python.FSRSReview, grades, gaps)])
        state = fsrs_rs_python.FSRS(weights.tolist()).memory_state(item)
        found = cards.stability[-1], cards.difficulty[-1]
        assert found == pytest.approx((state.stability, state.difficulty), rel=1e-4)


def test_fsrs_and_its_derivatives_stay_finite_at_the_corners_of_its_weights():
    random = np.random.default_rng(0)
    corners = np.where(random.random((300, 21)) < 0.5, *WEIGHT_BOUNDS)
    gaps, grades = random.choice([0, 1, 20_000], (300, 30)), random.integers(1, 5, (300, 30))

    def last_recall(*arguments):
        recall, cards = followed(*arguments)
        return recall[-1], cards

    slopes, cards = jax.jit(jax.vmap(jax.grad(last_recall, has_aux=True)))(corners, gaps, grades)
    assert np.isfinite(slopes).all()
    assert (cards.stability.min(), cards.stability.max()) == pytest.approx((0.001, LONGEST))


@pytest.mark.parametrize("memory", MEMORIES)
def test_recall_after_an_interval_is_its_retention(memory):
    card, retention = memory.first(np.arange(1, 5)), np.array([[0.7], [0.9], [0.99]])
    found = memory.recall(card, memory.interval(card, retention))
    np.testing.assert_allclose(found, retention * np.ones(4), 1e-5)


def test_half_life_regression_counts_answers_whatever_the_gaps():
    memory = jaxteach.HalfLifeRegression([2.0, -1.0, 0.5])
    card = memory.first(1)
    for days, grade in (9, 2), (0, 4), (3, 1), (70, 3):
        card = memory.review(card, days, grade)
    half_life = 2 ** (2 * 4**0.5 - 3**0.5 + 0.5)
    assert memory.recall(card, 3) == pytest.approx(2 ** (-3 / half_life), 1e-5)
    extremes = [
        jaxteach.HalfLifeRegression([0, 0, bias]).stability(card) for bias in (-300.0, 300.0)
    ]
    assert extremes == pytest.approx([15 / 1440, 274], 1e-5)


def test_half_life_regression_scores_the_real_log_as_in_the_reference():
    known, log = (
        case("learners/reviews.json"),
        pd.read_csv(shared_file("cases/learners/reviews.csv")),
    )
    memory, lapsed = jaxteach.HalfLifeRegression(known["half_life_weights"]), log["grade"] == 1
    right, wrong = (one.groupby(log["card"]).cumsum() - one for one in (~lapsed, lapsed))
    gap = log.groupby("card")["day"].diff()
    card = type(memory.first(1))(right.to_numpy(float), wrong.to_numpy(float))
    recall = np.clip(memory.recall(card, gap.to_numpy()), 1e-4, 1 - 1e-4)
    # The reference has no greatest half-life. In these early days, few cards reach ours.
    losses = -np.log(np.where(lapsed, 1 - recall, recall))[(gap >= 1) & (log["day"] < 170)]
    expected = known["log_loss"]["half_life_regression"]["train"]
    assert losses.mean() == pytest.approx(expected, abs=1e-5)


def test_ssp_mmc_follows_its_formulas():
    h, d, days = np.array([0.5, 20.0]), np.array([3.0, 17.0]), np.array([1, 30])
    memory, p = jaxteach.SspMmc(), 2 ** (-days / h)
    recalled = h * (1 + np.exp(3.81) * d**-0.534 * h**-0.127 * (1 - p) ** 0.97), d
    lapsed = np.exp(-0.041) * d**-0.041 * h**0.377 * (1 - p) ** -0.227, [5, 18]
    for grade, expected in (2, recalled), (1, lapsed):
        np.testing.assert_allclose(memory.review(Card(h, d), days, grade), expected, 1e-5)
    starts = -1 / np.log2([0.875, 0.025])
    np.testing.assert_allclose(memory.first(np.array([1, 18])).stability, starts, 1e-5)


@pytest.mark.parametrize("memory", MEMORIES)
def test_lists_and_small_integers_are_taken_as_arrays(memory):
    def results(form):
        card = memory.first(form([1, 3]))
        later = memory.review(card, form([2, 9]), form([1, 2]))
        return [*later, memory.recall(later, form([1, 5])), memory.interval(later, [0.9, 0.8])]

    for form in list, np.uint8:
        np.testing.assert_allclose(results(form), results(np.array), 1e-6)


@pytest.mark.parametrize("memory", MEMORIES)
def test_weights_of_another_shape_are_refused(memory):
    for weights in np.array(memory.weights)[..., 1:], [memory.weights] * 5:
        with pytest.raises(jaxteach.InputError, match="needs weights of shape"):
            memory.replace(weights=weights).first(1)
